FROM debian:trixie-slim AS httpd
RUN apt-get update \
 && apt-get install -y --no-install-recommends apache2-bin libapache2-mod-jk openssl \
 && rm -rf /var/lib/apt/lists/*

FROM httpd AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends apache2-dev gcc \
 && rm -rf /var/lib/apt/lists/*
COPY mod_pool.c /src/
RUN cd /src && apxs -c -Wc,-Wall -Wc,-Werror mod_pool.c

FROM httpd
COPY --from=build /src/.libs/mod_pool.so /usr/lib/apache2/modules/
COPY httpd.conf site.conf error-pages.conf workers.properties entrypoint.sh /etc/watchdog/
RUN chmod -R a+rX /etc/watchdog && mkdir /var/empty
ENV STATUS_HOST=balancer
USER www-data
# httpd's graceful stop, which lets the requests in flight finish.
STOPSIGNAL SIGWINCH
ENTRYPOINT ["sh", "/etc/watchdog/entrypoint.sh"]
