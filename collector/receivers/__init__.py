"""The OTLP receivers, which read requests from HTTP and gRPC and pass them to the ingest pipeline."""

# Bounds how long a client that stalls in the middle of a request keeps its admission reservation.
BODY_TIMEOUT_SECONDS = 60
