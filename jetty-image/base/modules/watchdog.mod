[description]
Makes this server a jetty-watchdog worker: the request clock, the dead flag, the probe, stored sessions and the drain.

[depend]
ajp
json
sessions

[lib]
lib/worker.jar
lib/HikariCP.jar
lib/*-tlds.jar

[xml]
etc/watchdog.xml

[ini]
jetty.server.stopAtShutdown=false
jetty.webapp.addHiddenClasses+=,jettywatchdog.ajp.,jettywatchdog.worker.,${jetty.base.uri}/lib/HikariCP.jar
