# A second application, blog.war in WEBAPPS, with a pool of its own. See docs/pools.md.

services:
  blog:
    extends: {file: docker-compose.yml, service: jetty}
    build: !reset null # jetty builds the image.
    deploy: {replicas: 2}
    environment:
      REQUEST_TIME_LIMIT: 5s
    volumes: [blog-data:/data, blog-secrets:/run/secrets:ro]

  init:
    environment:
      ROUTE_BLOG: /blog # Or blog.example.com, or example.com/blog.
    volumes: [blog-secrets:/secrets/blog]

volumes:
  blog-data:
  blog-secrets:
