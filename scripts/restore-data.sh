#!/bin/sh
# Unpacks a backup of a pool's /data. See docs/backup.md.
#
#   scripts/restore-data.sh [POOL] < data.tar
set -eu

# Docker creates mount points and new volumes as root, so only root can give them their owners back.
# A mounted file cannot be unlinked, and a read-only mount cannot be written at all.
exec docker compose run --rm --no-deps -T --entrypoint bash --user 0 \
    --cap-add CHOWN --cap-add DAC_OVERRIDE --cap-add FOWNER --cap-add FSETID "${1:-jetty}" -c '
    tar -xC /data --numeric-owner --overwrite --anchored --no-wildcards \
        --exclude-from <(findmnt -lno TARGET -O ro | sed -n "s|^/data/|./|p")'
