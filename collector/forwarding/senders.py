"""Clients that send one OTLP request to a backend, over HTTP or gRPC."""

import gzip
from contextlib import suppress
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

import grpc
import httpx
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tracesieve.collector.otlp.protocol import PROTOBUF_CONTENT_TYPE, SERVICE_NAMES, Signal
from tracesieve.common.backoff import MAX_RETRY_AFTER_SECONDS, parse_retry_after
from tracesieve.common.secrets import read_secret_headers
from tracesieve.schemas.config.forward import DestinationConfig

TIMEOUT_SECONDS = 8
_MAX_RECONNECT_BACKOFF_MS = 5000
_GZIP_LEVEL = 1
_UNSUPPORTED_SIGNAL_STATUS_CODES = (404, 405, 501)
_INVALID_REQUEST_STATUS_CODES = (400, 413, 422)


class SendResult(Enum):
    """A backend's response to a request. A failure that should be retried raises `BackendUnavailableError` instead."""

    ACCEPTED = auto()
    INVALID = auto()  # Retrying the same request cannot succeed.
    SERVER_ERROR = auto()  # The cause may be one record or an outage.
    UNSUPPORTED_SIGNAL = auto()


class SendResponse(NamedTuple):
    """`rejected_count` is the number of records that an accepted request's partial success reports."""

    result: SendResult
    rejected_count: int = 0


class BackendUnavailableError(Exception):
    """The request should be retried. This includes a wrong token or URL, so that nothing is lost until it is fixed.

    Args:
        reason: The message. It must not contain the response body.
        retry_after_seconds: The delay that the backend requested, or 0.
    """

    def __init__(self, reason: str, retry_after_seconds: float = 0) -> None:
        super().__init__(reason)
        self.retry_after_seconds = retry_after_seconds


class Sender(Protocol):
    """A connection to one backend."""

    def send(self, signal: Signal, request: bytes) -> SendResponse:
        """Send a serialized protobuf export request, or raise `BackendUnavailableError`."""

    def close(self) -> None:
        """Close the connection."""


def build_sender(destination: DestinationConfig) -> Sender:
    """Build a sender for `destination.protocol` that adds the headers in `destination.headers_env` to every request."""
    headers = read_secret_headers(destination.headers_env, f"forward: '{destination.name}'")
    if destination.protocol == "grpc":
        return _GrpcSender(destination, headers)
    return _HttpSender(destination, headers)


class _HttpSender:
    def __init__(self, destination: DestinationConfig, headers: dict[str, str]) -> None:
        self._base_url = destination.url.removesuffix("/v1/traces")
        self._uses_gzip = destination.compression == "gzip"
        headers = {**headers, "content-type": PROTOBUF_CONTENT_TYPE}
        if self._uses_gzip:
            headers["content-encoding"] = "gzip"
        self._client = httpx.Client(headers=headers, timeout=TIMEOUT_SECONDS)

    def send(self, signal: Signal, request: bytes) -> SendResponse:
        body = gzip.compress(request, _GZIP_LEVEL) if self._uses_gzip else request
        try:
            response = self._client.post(f"{self._base_url}/v1/{signal}", content=body)
        except httpx.HTTPError as error:
            raise BackendUnavailableError(type(error).__name__) from None
        # A backend with a single-page application may serve its HTML page for every unknown path.
        is_html_page = response.is_success and "html" in response.headers.get("content-type", "")
        if is_html_page or response.status_code in _UNSUPPORTED_SIGNAL_STATUS_CODES:
            return SendResponse(SendResult.UNSUPPORTED_SIGNAL)
        if response.status_code in _INVALID_REQUEST_STATUS_CODES:
            return SendResponse(SendResult.INVALID)
        retry_after_seconds = parse_retry_after(response.headers.get("retry-after"))
        if response.status_code == httpx.codes.INTERNAL_SERVER_ERROR and not retry_after_seconds:
            return SendResponse(SendResult.SERVER_ERROR)
        if not response.is_success:
            raise BackendUnavailableError(f"HTTP {response.status_code}", retry_after_seconds)
        return SendResponse(SendResult.ACCEPTED, _parse_rejected_count(response.content))

    def close(self) -> None:
        self._client.close()


class _GrpcSender:
    def __init__(self, destination: DestinationConfig, headers: dict[str, str]) -> None:
        url = urlsplit(destination.url)
        options = [("grpc.max_reconnect_backoff_ms", _MAX_RECONNECT_BACKOFF_MS)]
        compression = grpc.Compression.Gzip if destination.compression == "gzip" else None
        if url.scheme == "https":
            self._channel = grpc.secure_channel(url.netloc, grpc.ssl_channel_credentials(), options, compression)
        else:
            self._channel = grpc.insecure_channel(url.netloc, options, compression)
        self._metadata = tuple(headers.items())

    def send(self, signal: Signal, request: bytes) -> SendResponse:
        method_path = f"/{SERVICE_NAMES[signal]}/Export"
        export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(method_path)
        try:
            response = export(request, TIMEOUT_SECONDS, self._metadata)
        except grpc.RpcError as error:
            code = error.code()
            if code == grpc.StatusCode.UNIMPLEMENTED:
                return SendResponse(SendResult.UNSUPPORTED_SIGNAL)
            is_too_large = code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than" in (error.details() or "")
            if is_too_large or code == grpc.StatusCode.INVALID_ARGUMENT:
                return SendResponse(SendResult.INVALID)
            retry_after_seconds = _parse_retry_info(error)
            if code in (grpc.StatusCode.INTERNAL, grpc.StatusCode.UNKNOWN) and not retry_after_seconds:
                return SendResponse(SendResult.SERVER_ERROR)
            raise BackendUnavailableError(code.name, retry_after_seconds) from None
        return SendResponse(SendResult.ACCEPTED, _parse_rejected_count(response))

    def close(self) -> None:
        self._channel.close()


def _parse_retry_info(error: grpc.RpcError) -> float:
    """Return the delay in seconds that the error's `RetryInfo` requests, or 0."""
    metadata: Any = error.trailing_metadata() or ()
    retry_info = error_details_pb2.RetryInfo()
    with suppress(DecodeError):
        for detail in status_pb2.Status.FromString(dict(metadata).get("grpc-status-details-bin", b"")).details:
            detail.Unpack(retry_info)
    return min(float(retry_info.retry_delay.seconds + retry_info.retry_delay.nanos / 1e9), MAX_RETRY_AFTER_SECONDS)


def _parse_rejected_count(response_body: bytes) -> int:
    try:
        # The responses for logs and traces have the same wire format.
        return ExportTraceServiceResponse.FromString(response_body).partial_success.rejected_spans
    except DecodeError:  # Some backends respond with JSON.
        return 0
