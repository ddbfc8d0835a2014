"""A fake OTLP/HTTP backend that records the requests it receives."""

import gzip
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

SHUTDOWN_POLL_SECONDS = 0.1


class OtlpBackend(ThreadingHTTPServer):
    """An HTTP server on a free loopback port.

    Attributes:
        choose_status: Called with a request's path and body; returns the HTTP status to respond with.
        accepted_requests: `(path, headers, body)` of each request that got status 200.
        rejected_requests: The same for every other status.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.choose_status = lambda path, body: 200
        self.response_body = b""
        self.response_headers = {}
        self.accepted_requests = []
        self.rejected_requests = []

    def get_requests(self, path):
        """Return `(headers, body)` of each accepted request to `path`."""
        return [(headers, body) for request_path, headers, body in list(self.accepted_requests) if request_path == path]

    def get_spans(self, prefix=""):
        """Return the spans accepted at `prefix` + `/v1/traces`."""
        groups = TracesData.FromString(self._join_bodies(f"{prefix}/v1/traces")).resource_spans
        return [span for group in groups for scope in group.scope_spans for span in scope.spans]

    def get_logs(self):
        """Return the log records accepted at `/v1/logs`."""
        groups = LogsData.FromString(self._join_bodies("/v1/logs")).resource_logs
        return [log for group in groups for scope in group.scope_logs for log in scope.log_records]

    def _join_bodies(self, path):
        """Concatenate the request bodies, which protobuf parses as one merged message."""
        return b"".join(body for _, body in self.get_requests(path))


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.headers["content-encoding"] == "gzip":
            body = gzip.decompress(body)
        status = self.server.choose_status(self.path, body)
        requests = self.server.accepted_requests if status == 200 else self.server.rejected_requests
        requests.append((self.path, self.headers, body))
        self.send_response(status)
        for name, value in self.server.response_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(self.server.response_body)

    def log_message(self, *_):
        pass


@contextmanager
def run_otlp_backend():
    """Serve an `OtlpBackend` in a background thread for the duration of the context."""
    with OtlpBackend() as server:
        threading.Thread(target=server.serve_forever, args=(SHUTDOWN_POLL_SECONDS,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
