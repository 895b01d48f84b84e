# HTTPS, and Apache directives of your own. See docs/front-and-back.md.

services:
  apache:
    ports:
      - ${HTTP_BIND:-127.0.0.1}:${HTTPS_PORT:-8443}:8443
    volumes: # Under SELinux, z labels the folders for containers.
      - ${CERTIFICATES:-./certificates}:/certificates:ro,z
      - ${DIRECTIVES:-./apache}:/site:ro,z
