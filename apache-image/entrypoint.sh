#!/bin/sh
# Starts httpd, and has it take up a changed route, directive or certificate once that is sound.
set -eu

watched() { cat /run/secrets/pools.conf /site/*.conf /certificates/*.pem 2>&1 | cksum; }

# httpd's own check leaves certificates out, and a reload with a half-renewed pair would end it.
prepare() {
    if [ -d /certificates ]; then
        if cat /certificates/fullchain.pem /certificates/privkey.pem >/tmp/new.pem &&
            key=$(openssl pkey -passin pass: -pubout -in /tmp/new.pem) &&
            [ "$key" = "$(openssl x509 -pubkey -noout -in /tmp/new.pem)" ]; then
            mv /tmp/new.pem /tmp/tls.pem
        else
            echo 'jetty-watchdog: /certificates needs fullchain.pem and its own privkey.pem, without a passphrase and readable for group 33.'
            [ -f /tmp/tls.pem ] || return 1
        fi
    fi
    apache2 -f /etc/watchdog/httpd.conf -t 2>&1
}

# Each request takes two descriptors, and engines give a soft limit as low as 1024.
# shellcheck disable=SC3045 # Debian's sh has these options.
ulimit -n "$(ulimit -Hn)"

# Swarm gives a task its name only once it has started.
until getent hosts "$STATUS_HOST" >/dev/null; do sleep 0.1; done
known=$(watched)
prepare
while sleep 1; do
    [ "$known" != "$(watched)" ] || continue
    known=$(watched)
    if prepare; then kill -USR1 $$; else echo 'jetty-watchdog: Apache serves on without that change.'; fi
done &
exec apache2 -f /etc/watchdog/httpd.conf -DFOREGROUND
