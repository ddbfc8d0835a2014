# One container, with the embedded store: docker compose -f deploy/compose/single.yaml up
name: tracesieve
services:
  tracesieve:
    image: tracesieve
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    stop_grace_period: 45s
    environment:
      TRACESIEVE_ADMIN_TOKEN: ${TRACESIEVE_ADMIN_TOKEN:?generate one with openssl rand -hex 32}
      TRACESIEVE_INGEST_TOKEN: ${TRACESIEVE_INGEST_TOKEN:-}
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes: ["data:/data"]
volumes:
  data:
