# The alternatives, on the product's own base image, JVM and Jetty version.

FROM debian:trixie-slim AS haproxy
RUN apt-get update && apt-get install -y --no-install-recommends haproxy
CMD ["haproxy", "-db", "-f", "/haproxy.cfg"]

FROM debian:trixie-slim AS wrk
RUN apt-get update && apt-get install -y --no-install-recommends wrk
CMD ["sleep", "1h"]

FROM jetty-watchdog/jetty-build AS jetty
WORKDIR /base
RUN mkdir -p webapps resources lib/ext && cp /src/target/dependency/postgresql.jar lib/ext/
COPY jdbc.ini ./
ENV EE=ee10
CMD ["sh", "-c", "exec java -XX:MaxRAMPercentage=60 -jar /opt/jetty/start.jar --modules=http,graceful,$EE-deploy,$EE-annotations,$EE-jsp,$EE-jstl $(cat ${MORE:-/dev/null})"]

FROM jetty AS healthy-jetty
COPY Overdue.java /tmp/
RUN javac -cp /opt/jetty/lib/jakarta.servlet-api-6.0.0.jar -d /base/health /tmp/Overdue.java \
 && mkdir environments \
 && echo '<!DOCTYPE Configure PUBLIC "-//Jetty//Configure//EN" "https://jetty.org/configure_10_0.dtd"> \
      <Configure><Set name="extraClasspath">/base/health/</Set></Configure>' > environments/ee10.xml

FROM jetty-watchdog/jetty-build AS tomcat
RUN apt-get update && apt-get install -y --no-install-recommends tomcat10-common
WORKDIR /base
RUN mkdir -p conf logs temp webapps \
 && apt-get download tomcat10 && dpkg -x tomcat10_*.deb /tmp/tomcat \
 && cp /tmp/tomcat/usr/share/tomcat10/etc/* conf/
COPY server.xml conf/
ENV CATALINA_BASE=/base \
    CATALINA_OPTS="-XX:MaxRAMPercentage=60 -XX:+UnlockDiagnosticVMOptions -XX:ArchiveRelocationMode=0 -XX:TrimNativeHeapInterval=10000"
CMD ["/usr/share/tomcat10/bin/catalina.sh", "run"]
