#!/bin/bash
set -eu

webapps=/opt/demo
if [[ ${WEBAPPS:-} =~ [^[:space:]] ]]; then
    release=$(readlink -e /releases/current) || {
        echo 'jetty-watchdog: There is no release of WEBAPPS. Run: docker compose up -d' >&2
        exit 78
    }
    # Java inherits this lock, and no release is deleted while a worker holds it.
    exec 9<"$release"
    flock --shared 9
    webapps=$release/webapps
fi
ln -sfn "$webapps" /tmp/webapps

# In an argument file, Java's own rules for quotes and white space apply.
printf '%s\n' "${JAVA_OPTIONS:-}" >/tmp/java.options
exec java @/opt/watchdog/jvm.options @/tmp/java.options @/opt/watchdog/jetty.args "$@"
