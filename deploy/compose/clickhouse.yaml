# A ClickHouse server and the three roles: docker compose -f deploy/compose/clickhouse.yaml up
name: tracesieve-clickhouse

x-tracesieve: &tracesieve
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    clickhouse: {condition: service_healthy}
  environment:
    TRACESIEVE_ADMIN_TOKEN: ${TRACESIEVE_ADMIN_TOKEN:?generate one with openssl rand -hex 32}
    TRACESIEVE_INGEST_TOKEN: ${TRACESIEVE_INGEST_TOKEN:-}
    TRACESIEVE_PSEUDONYM_KEY: ${TRACESIEVE_PSEUDONYM_KEY:?generate one with openssl rand -hex 32, and keep it}
    TRACESIEVE_STORAGE_PASSWORD: ${TRACESIEVE_STORAGE_PASSWORD:?generate one with openssl rand -hex 32}
  volumes: ["./tracesieve.yaml:/etc/tracesieve/tracesieve.yaml:ro"]

services:
  collector:
    <<: *tracesieve
    command: [serve, --role, collector]
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
  worker:
    <<: *tracesieve
    command: [serve, --role, worker]
  web:
    <<: *tracesieve
    command: [serve, --role, web]
    ports: ["127.0.0.1:8080:4318"]
  clickhouse:
    image: clickhouse/clickhouse-server:${CLICKHOUSE_VERSION:-26.12}
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: tracesieve
      CLICKHOUSE_PASSWORD: ${TRACESIEVE_STORAGE_PASSWORD}
    ulimits:
      nofile: 262144
    healthcheck:
      # Use the host name, because during initialization the image listens only on loopback.
      test: [CMD, wget, --quiet, --spider, "http://clickhouse:8123/ping"]
      interval: 5s
      retries: 24
    volumes: ["clickhouse:/var/lib/clickhouse"]

volumes:
  clickhouse:
