#!/bin/sh
# `docker compose build`, except that an image whose content has not changed keeps its id, so that
# nothing is recreated for it. Compose's labels and BuildKit's provenance would give it a new one.
set -eu
export BUILDX_NO_DEFAULT_ATTESTATIONS=1
kept=jetty-watchdog/kept:build

id_of() { docker image inspect --format '{{slice .Id 7 19}}' "$1" 2>/dev/null; }
content_of() {
    docker image inspect --format '{{.RootFS.Layers}}{{json .Config}}' "$1" |
        sed -E 's/"(Image|com\.docker\.compose\.[a-z.]*)":"[^"]*",?//g; s/"Labels":(\{\}|null),?//; s/,\}/}/g'
}

# The containerd store deletes an image with its last tag, even under running workers.
before=
for image in $(docker compose config --images | sort -u); do
    if old=$(id_of "$image"); then docker tag "$image" "$kept.$old" && before="$before $image=$old"; fi
done
docker compose build "$@"
for each in $before; do
    image=${each%=*} old=${each#*=} new=$(id_of "${each%=*}")
    if [ "$new" != "$old" ]; then
        # An image that was replaced keeps its second tag, until a sidecar finds that nothing needs it.
        [ "$(content_of "$image")" = "$(content_of "$old")" ] || continue
        docker tag "$old" "$image"
        docker rmi "$new" >/dev/null 2>&1 || true
    fi
    docker rmi "$kept.$old" >/dev/null 2>&1 || true
done
