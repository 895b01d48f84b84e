#!/bin/bash
# Part of the image's build. Jetty's launcher costs half a second at each start, so it runs only here,
# to print its commands. Then the demo runs once, for an archive of the classes that a start loads.
set -eu

mkdir webapps resources
for environments in ee8 ee10 ee11 ee8,ee10,ee11; do
    modules=()
    for each in ${environments//,/ }; do
        modules+=("--modules=$each-deploy,$each-annotations,$each-jsp,$each-jstl")
        install -Dt $environments.d "environments/$each.xml" # Jetty warns of any other in the folder.
    done
    java -jar /opt/jetty/start.jar jetty.deploy.environmentsDir=$environments.d "${modules[@]}" \
        --dry-run=opts,path,main,args,envs >$environments.args
done

mkdir -p /run/secrets
printf 8009 | tee /run/secrets/{ajp,port,probe,quarantine,sessions,shelf}
HOSTNAME=000000000000 JAVA_OPTIONS='-XX:SharedArchiveFile= -XX:ArchiveClassesAtExit=/opt/watchdog/classes.jsa -Xlog:cds=off' \
    bash entrypoint.sh &
until (: </dev/tcp/127.0.0.1/8009) 2>/dev/null; do
    kill -0 $!
    sleep 0.2
done
kill $!
wait $!
test -s classes.jsa
rm -r /run/secrets/* /tmp/*
