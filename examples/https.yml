# HTTPS, and Apache directives of your own. See docs/front-and-back.md.

services:
  apache:
    ports:
      - ${HTTP_BIND:-127.0.0.1}:${HTTPS_PORT:-8443}:8443
    volumes:
      - ${CERTIFICATES:-./certificates}:/certificates:ro
      - ${DIRECTIVES:-./apache}:/site:ro
