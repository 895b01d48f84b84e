#!/bin/bash
# Starts Java on the worker's release. The layout of /releases is in the sidecar's releases/links.py.
set -eu

refuse() {
    echo "jetty-watchdog: $1" >&2
    exit 78
}

[[ -f /run/secrets/shelf ]] || refuse 'This pool has no secrets. Mount its secrets volume in the init service too, at /secrets/POOL.'
pool=/releases/$(</run/secrets/shelf)
delay=$pool/pauses/${WORKER_NAME:-$HOSTNAME}
[[ ! -f $delay ]] || sleep "$(<"$delay")"

# A baked image has its release. For all others, the sidecar's package has set a link.
release=/opt/release
[[ -d $release ]] || release=$(cd /releases && readlink -e "${RELEASE:-$pool/current}") ||
    refuse 'WEBAPPS holds no application for this pool. A pool NAME serves NAME.war, and jetty serves all others.'
# Java inherits this lock, and no release is deleted while a worker holds it.
exec 9<"$release"
flock --shared 9
ln -sfn "$release" /tmp/release

# What a release ships in DATA_DIRS is copied once, and replaces no file.
if [[ -d $release/seeds ]] && seeded=/data/webapps/.seeded-$(<"$release/seeds.id") && [[ ! -e $seeded ]]; then
    flock /data cp --recursive --update=none "$release/seeds/." /data/webapps
    touch "$seeded"
fi

# shellcheck source=jetty-image/java-options.sh
source /opt/watchdog/java-options.sh
print_java_options >/tmp/java.options
rehearsed=/opt/watchdog/$(<"$release/environments") # See rehearse.sh.
exec java @/opt/watchdog/jvm.options "-XX:SharedArchiveFile=$rehearsed.jsa" "-Djetty.ajp.port=$(</run/secrets/port)" \
    @/tmp/java.options "@$rehearsed.args" "$@"
