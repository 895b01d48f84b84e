ARG JAVA_VERSION=21

FROM debian:trixie-slim AS java
ARG JAVA_VERSION
# The slim image lacks the manual folder that the JRE's package links into.
RUN mkdir -p /usr/share/man/man1 \
 && apt-get update \
 && apt-get install -y --no-install-recommends "openjdk-${JAVA_VERSION}-jre-headless" \
 && rm -rf /var/lib/apt/lists/*

FROM java AS build
ARG JAVA_VERSION
RUN apt-get update \
 && apt-get install -y --no-install-recommends "openjdk-${JAVA_VERSION}-jdk-headless" maven \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /src
# A build without sources puts every download in a layer that a change of code leaves alone.
COPY pom.xml ./
COPY ajp/pom.xml ajp/
COPY worker/pom.xml worker/
COPY demo/pom.xml demo/
RUN mvn --batch-mode --quiet package \
 && mkdir /opt/jetty \
 && tar -xzf target/dependency/jetty-home.tar.gz -C /opt/jetty --strip-components=1
# To find the descriptors in JSTL's own jars, Jetty would read all their classes at each start.
RUN for each in ee8 ee10 ee11; do \
      mkdir -p /tlds/$each/META-INF/$each && cd /tlds/$each \
      && for jar in /opt/jetty/lib/$each-glassfish-jstl/*.jar; do jar -xf $jar META-INF; done \
      && mv META-INF/*.tld META-INF/$each && jar -cf /tlds/$each-tlds.jar META-INF/$each || exit; \
    done
COPY ajp ajp
COPY worker worker
COPY demo demo
RUN mvn --batch-mode --quiet --offline -Dmaven.test.skip package

FROM java
RUN useradd --uid 10001 --home-dir /data worker && install -d -o worker -g worker /data
COPY --from=build /opt/jetty /opt/jetty
COPY --from=build /src/target/dependency/postgresql.jar /opt/watchdog/
COPY --from=build /src/ajp/target/ajp.jar /src/worker/target/worker.jar /src/target/dependency/HikariCP.jar /tlds/*.jar /opt/watchdog/lib/
COPY demo/release /opt/demo
COPY --from=build /src/demo/target/classes /opt/demo/webapps/ROOT/WEB-INF/classes
COPY base jvm.options entrypoint.sh java-options.sh rehearse.sh /opt/watchdog/
RUN cd /opt/watchdog && bash rehearse.sh && chmod -R a+rX /opt/watchdog /opt/demo
ENV LANG=C.UTF-8
USER worker
WORKDIR /data
HEALTHCHECK --interval=5s --start-period=1h CMD ["bash", "-c", ": </dev/tcp/127.0.0.1/$(</run/secrets/port)"]
ENTRYPOINT ["bash", "/opt/watchdog/entrypoint.sh"]
