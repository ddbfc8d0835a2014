# From the repository's root: docker build -f deploy/Dockerfile -t tracesieve .
FROM python:3.11-slim AS build
ENV TRACESIEVE_CACHE_DIR=/opt/tracesieve/cache HF_HOME=/tmp/models
COPY . /source
RUN python -m venv /opt/tracesieve && /opt/tracesieve/bin/pip install --no-cache-dir /source
RUN /opt/tracesieve/bin/tracesieve fetch-model

FROM python:3.11-slim
COPY --from=build /opt/tracesieve /opt/tracesieve
RUN useradd --uid 10001 --home-dir /data --no-create-home tracesieve && install -d -o tracesieve -m 700 /data
ENV PATH=/opt/tracesieve/bin:$PATH \
    TRACESIEVE_CACHE_DIR=/opt/tracesieve/cache \
    TRACESIEVE_DATA_DIR=/data \
    TRACESIEVE_HOST=0.0.0.0 \
    TRACESIEVE_LOG_FORMAT=json
# Mount tracesieve.yaml and custom scorer modules in this directory.
WORKDIR /etc/tracesieve
USER 10001
VOLUME /data
EXPOSE 4317 4318
# Both ports open only once the server can ingest. A plain TCP connection works with and without TLS.
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import socket; socket.create_connection(('127.0.0.1', 4318), 5)"]
ENTRYPOINT ["tracesieve"]
CMD ["serve"]
