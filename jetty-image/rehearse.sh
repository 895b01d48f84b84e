#!/bin/bash
# Part of the image's build. Jetty's launcher costs half a second at each start, so it runs only here,
# to print its commands. Then a worker lives one short life in each environment, for an archive of
# the classes that a start, a first page and an overrun load.
set -eu

get() { # Over AJP, for a path of six characters.
    exec 3<>/dev/tcp/127.0.0.1/8009
    printf '\x12\x34\0\x37\2\2\0\10HTTP/1.1\0\0\6%s\0\0\011127.0.0.1\0\0\0\0\0\1h\0\0\x50\0\0\0\x0c\0\0048009\0\xff' "$1" >&3
    [[ $(head -c 7 <&3 | od -An -j5 -tu2 --endian=big) -eq $2 ]]
}

mkdir -p webapps resources /run/secrets
printf 8009 | tee /run/secrets/{ajp,port,probe,quarantine,sessions,shelf,db-role,db-password}
printf jdbc:postgresql://127.0.0.1:1/none >/run/secrets/db-url
mv rehearsal /opt/release

for environments in ee8 ee10 ee11 ee8,ee10,ee11; do
    modules=()
    for each in ${environments//,/ }; do
        modules+=("--modules=$each-deploy,$each-annotations,$each-jsp,$each-jstl")
        install -Dt $environments.d "environments/$each.xml" # Jetty warns of any other in the folder.
        echo "jetty.deploy.containerScanJarPattern=.*(servlet-api-[^/]*|/$each-tlds)[.]jar\$" >"$environments.d/$each.properties"
    done
    java -jar /opt/jetty/start.jar jetty.deploy.environmentsDir=$environments.d "${modules[@]}" \
        --dry-run=opts,path,main,args,envs >$environments.args
    [[ $environments != *,* ]] || continue

    echo $environments >/opt/release/environments
    # On a large host Java would pick a heap too big for compressed pointers, and workers would ignore the archive.
    HOSTNAME=000000000000 TIME_LIMITS=/b.jsp=1s \
        JAVA_OPTIONS="-Xmx512m -XX:SharedArchiveFile= -XX:ArchiveClassesAtExit=$PWD/$environments.jsa -Xlog:cds=off" bash entrypoint.sh &
    until (: </dev/tcp/127.0.0.1/8009) 2>/dev/null; do
        kill -0 $!
        sleep 0.2
    done
    exec 4<>/dev/tcp/127.0.0.1/8008 && printf 8009 >&4
    get /a.jsp 200
    get /b.jsp 504
    sleep 1 # Until the runaway has ended, or the exit would not wait for the archive.
    kill $!
    wait $!
    test -s $environments.jsa
done
ln -s ee10.jsa ee8,ee10,ee11.jsa
rm -r /opt/release /run/secrets/* /tmp/*
