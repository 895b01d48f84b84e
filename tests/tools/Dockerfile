FROM debian:trixie-slim AS promtool
RUN apt-get update && apt-get install -y --no-install-recommends promtool
ENTRYPOINT ["promtool"]

FROM debian:trixie-slim AS browser
RUN apt-get update && apt-get install -y --no-install-recommends chromium fonts-inter fonts-dejavu-core
USER nobody
ENV HOME=/tmp
ENTRYPOINT ["chromium", "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking"]

FROM debian:trixie-slim AS podman
RUN apt-get update && apt-get install -y --no-install-recommends podman
