# The settings come from the shell or from .env: see .env.example.
# Put changes of your own in docker-compose.override.yml.

x-locked-down: &locked-down
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges=true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

# No service waits for another but init: each copes with the others being away.
x-service: &service
  <<: *locked-down
  restart: unless-stopped
  tmpfs: [/tmp]
  depends_on:
    init: {condition: service_completed_successfully}

x-webapps: &webapps
  type: bind
  source: ${WEBAPPS:-/dev/null}
  target: /webapps
  read_only: true
  bind: {create_host_path: true}

services:
  apache:
    <<: *service
    image: jetty-watchdog/apache
    build: apache-image
    ports:
      - ${HTTP_BIND:-127.0.0.1}:${HTTP_PORT:-8080}:8080
    networks:
      public:
      pool:
      control: {aliases: [balancer]}
    volumes:
      - apache-secrets:/run/secrets:ro
      - balancer:/run/balancer:ro
    stop_grace_period: ${DRAIN_LIMIT:-2m}
    # A killed worker's network can vanish before its connections have closed.
    sysctls:
      net.ipv4.tcp_keepalive_time: 10
      net.ipv4.tcp_keepalive_intvl: 5
      net.ipv4.tcp_keepalive_probes: 6

  jetty:
    <<: *service
    image: jetty-watchdog/jetty
    build: jetty-image
    init: true
    deploy:
      replicas: ${POOL_SIZE:-3}
    environment:
      WEBAPPS: ${WEBAPPS:-}
      REQUEST_TIME_LIMIT: ${REQUEST_TIME_LIMIT:-}
      QUARANTINE: ${QUARANTINE:-}
      JAVA_OPTIONS: ${JAVA_OPTIONS:-}
    networks: [pool, default]
    volumes:
      - jetty-secrets:/run/secrets:ro
      - releases:/releases:ro
      - data:/data
    # Some libraries unpack native code here and load it.
    tmpfs: ["/tmp:exec,size=256m"]
    mem_limit: ${WORKER_MEMORY:-1g}
    memswap_limit: ${WORKER_MEMORY:-1g}
    stop_grace_period: ${DRAIN_LIMIT:-2m}

  db:
    <<: *service
    image: jetty-watchdog/db
    build: db-image
    networks: [pool]
    volumes:
      - db-secrets:/run/secrets:ro
      - db:/var/lib/postgresql

  sidecar:
    <<: *service
    image: jetty-watchdog/sidecar
    build: .
    # The health check can kill a stalled sidecar only if that is not the first process.
    init: true
    networks: [pool, control]
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - sidecar-secrets:/run/secrets:ro
      - balancer:/run/balancer
      - releases:/releases
      - *webapps

  # Runs first and exits: it generates the secrets and takes the release from WEBAPPS.
  init:
    <<: *locked-down
    image: jetty-watchdog/sidecar
    command: [jetty-watchdog, init]
    healthcheck: {disable: true}
    cap_add: [DAC_OVERRIDE] # To read WEBAPPS, whoever owns it.
    network_mode: none
    environment:
      WEBAPPS: ${WEBAPPS:-}
    volumes:
      - apache-secrets:/secrets/apache
      - db-secrets:/secrets/db
      - jetty-secrets:/secrets/jetty
      - sidecar-secrets:/secrets/sidecar
      - releases:/releases
      - *webapps

networks:
  public: # Apache's way in.
  default: # The workers' way out. Services that you add join this one.
  pool: {internal: true}
  control: {internal: true}

volumes:
  data: # The application's working and home directory.
  db:
  releases:
  balancer:
  apache-secrets:
  db-secrets:
  jetty-secrets:
  sidecar-secrets:
