#!/bin/sh
# Deploys the project, with its settings and override files, as a Swarm stack. See docs/swarm.md.
set -eu
export COMPOSE_PROJECT_NAME="${1:?Name the stack, as in: make swarm-up STACK=shop}"

docker compose config --help | grep -q -- --environment || {
    echo "swarm-up needs Docker Compose 2.27.2 or later, and this is $(docker compose version --short). Nothing was changed." >&2
    exit 1
}
typed=$(docker compose config --environment)
setting() { printf '%s\n' "$typed" | sed -n "s/^$1=//p" | grep . || echo "$2"; }

model=$(HTTP_BIND=$(setting HTTP_BIND 0.0.0.0) docker compose config --format json)
socket=$(setting DOCKER_SOCKET /var/run/docker.sock)
stack=$(printf %s "$model" | docker compose --progress quiet run --rm --no-deps -T \
    --volume "$socket:/var/run/docker.sock" init jetty-watchdog swarm)
printf %s "$stack" | docker stack deploy --prune --resolve-image never --with-registry-auth --compose-file - "$1"
