#!/bin/sh
set -eu

# Were this unset, mod_jk would take the literal text "$(AJP_SECRET)" for the secret.
AJP_SECRET=$(cat /run/secrets/ajp)
export AJP_SECRET
exec apache2 -f /etc/watchdog/httpd.conf -DFOREGROUND
