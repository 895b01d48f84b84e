FROM debian:trixie-slim
RUN mkdir -p /etc/postgresql-common /usr/share/man/man1 /usr/share/man/man7 \
 && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf \
 && apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-confold postgresql-17 \
 && rm -rf /var/lib/apt/lists/*
COPY entrypoint.sh pg_hba.conf postgresql.conf roles.sql /etc/watchdog/
RUN chmod -R a+rX /etc/watchdog
ENV PATH=/usr/lib/postgresql/17/bin:$PATH \
    LANG=C.UTF-8 \
    PGDATA=/var/lib/postgresql/17 \
    PGHOST=/tmp \
    PGDATABASE=watchdog
USER postgres
# PostgreSQL's fast shutdown. On SIGTERM it would wait for every client to leave.
STOPSIGNAL SIGINT
HEALTHCHECK --interval=5s --start-period=5m CMD ["pg_isready", "--quiet"]
ENTRYPOINT ["sh", "/etc/watchdog/entrypoint.sh"]
