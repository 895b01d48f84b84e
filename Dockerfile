# The sidecar.
FROM debian:trixie-slim AS python
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python3 \
 && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends python3-venv \
 && rm -rf /var/lib/apt/lists/*
COPY requirements.txt /src/
RUN python3 -m venv /opt/watchdog \
 && /opt/watchdog/bin/pip install --no-cache-dir --require-hashes -r /src/requirements.txt
COPY pyproject.toml /src/
COPY sidecar /src/sidecar
# The package's metadata names a README. A blank one keeps edits to the docs from causing a rebuild.
RUN touch /src/README.md && /opt/watchdog/bin/pip install --no-cache-dir --no-deps /src

FROM python
COPY --from=build /opt/watchdog /opt/watchdog
ENV PATH=/opt/watchdog/bin:$PATH
COPY sidecar/healthcheck.sh /opt/watchdog/
HEALTHCHECK --interval=3s --retries=2 --start-period=1h CMD ["sh", "/opt/watchdog/healthcheck.sh"]
CMD ["jetty-watchdog", "run"]
