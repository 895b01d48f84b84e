#!/bin/bash
# Part of the image's build: runs the demo once, and archives the classes that a start loads.
set -eu

mkdir -p /run/secrets
echo rehearsal | tee /run/secrets/{ajp,probe,quarantine}
HOSTNAME=000000000000 JAVA_OPTIONS='-XX:SharedArchiveFile= -XX:ArchiveClassesAtExit=/opt/watchdog/classes.jsa -Xlog:cds=off' \
    bash /opt/watchdog/entrypoint.sh &
until (: </dev/tcp/127.0.0.1/8009) 2>/dev/null; do
    kill -0 $!
    sleep 0.2
done
kill $!
wait $!
test -s /opt/watchdog/classes.jsa
rm -r /run/secrets/* /tmp/*
