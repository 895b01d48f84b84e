#!/bin/sh
set -eu

sql() { postgres --single -j -D "$1" -c exit_on_error=on "$2" >/dev/null; }

if [ ! -d "$PGDATA" ]; then
    # Built aside and then moved, so that a first start which was interrupted simply begins again.
    rm -rf "$PGDATA.new"
    initdb --pgdata="$PGDATA.new" --locale=C.UTF-8 --auth=reject --data-checksums --no-instructions
    echo 'create database watchdog' | sql "$PGDATA.new" postgres
    mv "$PGDATA.new" "$PGDATA"
fi
sql "$PGDATA" watchdog </etc/watchdog/roles.sql
exec postgres -c config_file=/etc/watchdog/postgresql.conf
