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

# SELinux would deny these services the Docker socket and WEBAPPS.
x-unconfined: &unconfined ["no-new-privileges=true", "label=disable"]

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
    # The threads of httpd.conf's eight processes. Left unset, systemd gives a small host too few.
    pids_limit: 10000
    # A killed worker's network can vanish before its connections have closed.
    sysctls:
      net.ipv4.tcp_keepalive_time: 10
      net.ipv4.tcp_keepalive_intvl: 5
      net.ipv4.tcp_keepalive_probes: 6
      net.ipv4.tcp_retries2: 8 # About 100 s, in place of 15 minutes.

  jetty:
    <<: *service
    image: jetty-watchdog/jetty
    build: jetty-image
    init: true
    deploy:
      replicas: ${POOL_SIZE:-3}
    environment:
      WEBAPPS: ${WEBAPPS:-} # init reads this and DATA_DIRS. Here they make `up` recreate the workers.
      REQUEST_TIME_LIMIT: ${REQUEST_TIME_LIMIT:-}
      QUARANTINE: ${QUARANTINE:-}
      TIME_LIMITS: ${TIME_LIMITS:-}
      SLOW_REQUEST: ${SLOW_REQUEST:-}
      START_LIMIT: ${START_LIMIT:-}
      DRAIN_LIMIT: ${DRAIN_LIMIT:-2m}
      SESSIONS: ${SESSIONS:-}
      DATA_DIRS: ${DATA_DIRS:-}
      RECYCLE_AGE: ${RECYCLE_AGE:-}
      RECYCLE_REQUESTS: ${RECYCLE_REQUESTS:-}
      RECYCLE_MEMORY: ${RECYCLE_MEMORY:-}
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
    pids_limit: 4096 # Threads count too, and Jetty may have 1040.
    stop_grace_period: ${DRAIN_LIMIT:-2m}

  db:
    <<: *service
    image: jetty-watchdog/db
    build: db-image
    networks: [pool, records]
    volumes:
      - db-secrets:/run/secrets:ro
      - db:/var/lib/postgresql

  sidecar:
    <<: *service
    image: jetty-watchdog/sidecar
    build: .
    security_opt: *unconfined
    # The health check can kill a stalled sidecar only if that is not the first process.
    init: true
    environment:
      WEBHOOK_URL: ${WEBHOOK_URL:-}
      LOG_FORMAT: ${LOG_FORMAT:-}
    networks: [pool, control, default]
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - sidecar-secrets:/run/secrets:ro
      - balancer:/run/balancer
      - releases:/releases
      - *webapps

  dashboard:
    <<: *service
    image: jetty-watchdog/sidecar
    command: [jetty-watchdog, dashboard]
    user: nobody
    init: true
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8081"]
      interval: 5s
    environment:
      DASHBOARD_HOSTS: ${DASHBOARD_HOSTS:-}
    ports:
      - 127.0.0.1:${DASHBOARD_PORT:-8081}:8081
    networks: [public, records]
    volumes:
      - dashboard-secrets:/run/secrets:ro

  # Runs first and exits: it generates the secrets and routes, and takes releases from WEBAPPS.
  init:
    <<: *locked-down
    image: jetty-watchdog/sidecar
    command: [jetty-watchdog, init]
    healthcheck: {disable: true}
    cap_add: [DAC_OVERRIDE] # To read WEBAPPS, whoever owns it.
    security_opt: *unconfined
    network_mode: none
    tmpfs: [/tmp]
    environment:
      WEBAPPS: ${WEBAPPS:-}
      DATA_DIRS: ${DATA_DIRS:-}
      POOL_SIZE: ${POOL_SIZE:-3}
      TRUSTED_PROXIES: ${TRUSTED_PROXIES:-}
      DATABASE_URL: ${DATABASE_URL:-}
      SWARM_ENCRYPTION: ${SWARM_ENCRYPTION:-}
      LOG_FORMAT: ${LOG_FORMAT:-}
    volumes:
      - apache-secrets:/secrets/apache
      - dashboard-secrets:/secrets/dashboard
      - db-secrets:/secrets/db
      - jetty-secrets:/secrets/jetty
      - sidecar-secrets:/secrets/sidecar
      - releases:/releases
      - *webapps

networks:
  public: # The way in, to Apache and the dashboard.
  default: # The way out, for the workers and the sidecar. Services that you add join this one.
  pool: {internal: true}
  control: {internal: true}
  records: {internal: true}

volumes:
  data: # The application's working and home directory.
  db:
  releases:
  balancer:
  apache-secrets:
  dashboard-secrets:
  db-secrets:
  jetty-secrets:
  sidecar-secrets:
