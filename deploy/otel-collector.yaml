# An OpenTelemetry Collector in front of tracesieve. Set TRACESIEVE_URL and TRACESIEVE_INGEST_TOKEN.
# It handles unredacted spans, so it has no persistent queue and no debug exporter.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "127.0.0.1:4317", max_recv_msg_size_mib: 64}
      http: {endpoint: "127.0.0.1:4318", max_request_body_size: 67108864}  # 64 MiB, as tracesieve accepts

processors:
  memory_limiter: {check_interval: 1s, limit_mib: 1024}

exporters:
  otlp_http/tracesieve:  # older Collectors call it otlphttp
    endpoint: ${env:TRACESIEVE_URL}
    compression: gzip
    headers:
      Authorization: Bearer ${env:TRACESIEVE_INGEST_TOKEN}
    retry_on_failure: {max_elapsed_time: 0s}  # retry indefinitely
    sending_queue:
      num_consumers: 4
      sizer: bytes
      queue_size: 268435456  # 256 MiB
      # During a long outage, senders wait instead of having data dropped after it was acknowledged.
      block_on_overflow: true
      # The Collector drops a single span that is larger than max_size, so this is tracesieve's request limit.
      batch: {min_size: 1048576, max_size: 67108864, flush_timeout: 500ms}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/tracesieve]
    # Some instrumentations send their messages and evaluations as log events.
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/tracesieve]
