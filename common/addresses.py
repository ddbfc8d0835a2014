"""The default addresses of a server."""

DEFAULT_HTTP_PORT = 4318
DEFAULT_GRPC_PORT = 4317
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_HTTP_PORT}"
