# One more copy of the application, for its scheduled jobs. It shares the release and /data with the
# pool, but is no worker and gets no requests. See docs/your-war.md.

services:
  jobs:
    extends: {file: docker-compose.yml, service: jetty}
    build: !reset null # jetty builds the image.
    deploy:
      replicas: 1
      update_config: {order: stop-first} # On Swarm.
      rollback_config: {order: stop-first}
    environment:
      JAVA_OPTIONS: ${JAVA_OPTIONS:-} -Dscheduler.enabled=true # Your application's own switch.
