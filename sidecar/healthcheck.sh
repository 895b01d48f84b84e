#!/bin/sh
# Reads what jetty_watchdog/common/health.py writes. Docker restarts no container for being unhealthy,
# so a sidecar whose loop has stood still for too long is killed here.
set -eu

read -r process last_pass ready </tmp/jetty-watchdog.health
read -r now _ </proc/uptime
age=$((${now%.*} - last_pass))
[ "$age" -lt 35 ] || kill -KILL "$process"
# Swarm ends an unhealthy task, so there it is enough to be alive.
[ "$age" -lt 15 ] && { [ "$ready" = True ] || [ -n "${SWARM_STACK:-}" ]; }
