"""Sends OTLP requests with an exporter's retry behaviour, and measures the receiver's resource use."""

import http.client
import threading
import time
from concurrent import futures
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import grpc

from tests.support.otlp import GRPC_EXPORT_METHOD

RETRYABLE_STATUS_CODES = (429, 502, 503, 504)
MAX_SEND_ATTEMPTS = 200
MAX_RETRY_DELAY_SECONDS = 5
REQUEST_TIMEOUT_SECONDS = 300
PROCESSING_TIMEOUT_SECONDS = 1800


class HttpSender:
    """Sends requests over OTLP/HTTP, with one connection per thread."""

    def __init__(self, product, content_type="application/x-protobuf"):
        self._address = urlsplit(product.url).netloc
        self._headers = {"content-type": content_type, **dict(product.headers)}
        self._thread_state = threading.local()

    def __call__(self, body):
        """Send `body` once. Return None if it is acknowledged, or else the retry delay in seconds."""
        if not hasattr(self._thread_state, "connection"):
            self._thread_state.connection = http.client.HTTPConnection(self._address, timeout=REQUEST_TIMEOUT_SECONDS)
        connection = self._thread_state.connection
        try:
            connection.request("POST", "/v1/traces", body, self._headers)
            response = connection.getresponse()
            response_body = response.read()
        except ConnectionError:
            connection.close()
            return 0.1
        if response.status in RETRYABLE_STATUS_CODES:
            return min(float(response.getheader("retry-after", 1)), MAX_RETRY_DELAY_SECONDS)
        assert response.status == 200, response_body
        return None


class GrpcSender:
    """Sends requests over OTLP/gRPC, with one connection per thread."""

    def __init__(self, product):
        self._address = product.server.grpc_address
        self._thread_state = threading.local()

    def __call__(self, body):
        """Send `body` once. Return None if it is acknowledged, or else the retry delay in seconds."""
        if not hasattr(self._thread_state, "export"):
            channel = grpc.insecure_channel(self._address, [("grpc.use_local_subchannel_pool", 1)])
            self._thread_state.export = channel.unary_unary(GRPC_EXPORT_METHOD)
        try:
            self._thread_state.export(body, timeout=REQUEST_TIMEOUT_SECONDS)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            return 2
        return None


@dataclass
class Measurement:
    span_count: int
    cpu_seconds: float = 0
    sending_seconds: float = 0
    processing_seconds: float = 0
    retry_count: int = 0
    ack_latencies_seconds: list = field(default_factory=list)
    memory_samples_mb: list = field(default_factory=list)

    def to_row(self):
        return {
            "spans": self.span_count,
            "CPU-s": round(self.cpu_seconds, 1),
            "spans/CPU-s": round(self.span_count / self.cpu_seconds),
            "spans/s": round(self.span_count / self.sending_seconds),
            "ack p99 ms": round(1000 * compute_percentile(self.ack_latencies_seconds, 0.99)),
            "peak MB": round(max(self.memory_samples_mb)),
            "retries": self.retry_count,
        }


def measure_ingestion(
    product,
    bodies,
    span_count,
    *,
    send=None,
    sender_count=4,
    requests_per_second=None,
    initial_span_count=0,
    on_poll=None,
):
    """Send `bodies` to `product` and return a `Measurement`.

    CPU time is counted until every span is queryable (and, for tracesieve, scored) and the product is idle.

    Args:
        product: A started `Product`.
        bodies: The encoded requests.
        span_count: The total number of spans in `bodies`.
        send: An `HttpSender` or `GrpcSender`. Defaults to protobuf over HTTP.
        sender_count: The number of sender threads.
        requests_per_second: If set, requests are sent on a fixed schedule, and latency is measured from each
            request's scheduled time.
        initial_span_count: The number of spans that the product already stores.
        on_poll: Called repeatedly while requests are being sent.
    """
    send = send or HttpSender(product)
    result = Measurement(span_count)
    stop_event = threading.Event()

    def sample_memory():
        while not stop_event.is_set():
            result.memory_samples_mb.append(product.get_memory_mb())
            stop_event.wait(0.25)

    def send_with_retries(index, body):
        scheduled_time = start_time + index / requests_per_second if requests_per_second else time.monotonic()
        time.sleep(max(0, scheduled_time - time.monotonic()))
        for _ in range(MAX_SEND_ATTEMPTS):
            retry_delay_seconds = send(body)
            if retry_delay_seconds is None:
                return time.monotonic() - scheduled_time
            result.retry_count += 1
            time.sleep(retry_delay_seconds)
        raise RuntimeError(f"request {index} was not acknowledged in MAX_SEND_ATTEMPTS={MAX_SEND_ATTEMPTS} attempts")

    product.has_processed(0)  # Warm up the progress query, so that its first call is not counted as ingestion.
    product.wait_until_idle()
    threading.Thread(target=sample_memory, daemon=True).start()
    start_cpu_seconds, start_time = product.get_cpu_seconds(), time.monotonic()
    try:
        with futures.ThreadPoolExecutor(sender_count) as pool:
            deliveries = [pool.submit(send_with_retries, index, body) for index, body in enumerate(bodies)]
            while on_poll and futures.wait(deliveries, timeout=0.2).not_done:
                on_poll()
            result.ack_latencies_seconds = [delivery.result() for delivery in deliveries]
        result.sending_seconds = time.monotonic() - start_time
        deadline = time.monotonic() + PROCESSING_TIMEOUT_SECONDS
        while not product.has_processed(initial_span_count + span_count):
            assert time.monotonic() < deadline, f"spans were not queryable within {PROCESSING_TIMEOUT_SECONDS} s"
            time.sleep(0.5)
        result.processing_seconds = time.monotonic() - start_time
        product.wait_until_idle()
        result.cpu_seconds = product.get_cpu_seconds() - start_cpu_seconds
    finally:
        stop_event.set()
    return result


def compute_percentile(values, fraction):
    """Return the nearest-rank percentile of `values`. `fraction` is between 0 and 1."""
    return sorted(values)[min(len(values) - 1, int(len(values) * fraction))]


def print_row(label, row):
    print(f"{label:44}" + "  ".join(f"{key} {value:,}" for key, value in row.items()), flush=True)
