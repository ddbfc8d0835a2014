"""The OTLP/HTTP receiver."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from tracesieve.collector.ingest import IngestPipeline
from tracesieve.collector.ingest.admission import Reservation
from tracesieve.collector.otlp.errors import (
    RETRY_AFTER_SECONDS,
    RequestRejectedError,
    RetryableRequestError,
    UnsupportedRequestError,
)
from tracesieve.collector.otlp.protocol import JSON_CONTENT_TYPE, PROTOBUF_CONTENT_TYPE, Encoding, Signal
from tracesieve.collector.receivers import BODY_TIMEOUT_SECONDS
from tracesieve.collector.receivers.responses import METRICS_DISCARDED_RESPONSE, build_export_response

# The Langfuse and LangSmith SDKs append their own prefix to the configured base URL.
PATH_PREFIXES = ("", "/api/public/otel", "/otel")
# Methods other than POST are routed too, so that they get an error in OTLP's format.
_ROUTED_METHODS = ["POST", "GET", "PUT", "PATCH", "DELETE"]
_ENCODINGS_BY_CONTENT_TYPE: dict[str, Encoding] = {
    PROTOBUF_CONTENT_TYPE: "protobuf",
    "application/protobuf": "protobuf",
    JSON_CONTENT_TYPE: "json",
}

_Handler = Callable[[Request], Awaitable[Response]]


def build_routes(pipeline: IngestPipeline) -> list[Route]:
    """Build the `/v1/traces`, `/v1/logs` and `/v1/metrics` routes under each of `PATH_PREFIXES`."""
    handlers: dict[str, _Handler] = {
        "traces": partial(_handle_export, pipeline, "traces"),
        "logs": partial(_handle_export, pipeline, "logs"),
        "metrics": _discard_metrics,
    }
    return [
        Route(f"{prefix}/v1/{signal}", partial(_require_post, handler), methods=_ROUTED_METHODS, name=f"otlp_{signal}")
        for prefix in PATH_PREFIXES
        for signal, handler in handlers.items()
    ]


def build_error_response(request: Request, error: RequestRejectedError) -> Response:
    """Build an OTLP error response in the encoding of `request`."""
    response = _build_response(request, error.to_rpc_status(), error.http_status)
    if isinstance(error, RetryableRequestError):
        response.headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return response


async def _require_post(handler: _Handler, request: Request) -> Response:
    if request.method == "POST":
        return await handler(request)
    response = _build_response(request, UnsupportedRequestError("OTLP requests use POST").to_rpc_status(), 405)
    response.headers["Allow"] = "POST"
    return response


async def _handle_export(pipeline: IngestPipeline, signal: Signal, request: Request) -> Response:
    try:
        encoding = _get_encoding(request)
        if encoding is None:
            raise UnsupportedRequestError(f"Content-Type must be {PROTOBUF_CONTENT_TYPE} or {JSON_CONTENT_TYPE}")
        compression = request.headers.get("content-encoding", "").strip().lower()
        with pipeline.admission.admit_request() as reservation:
            body = await _read_body(request, reservation)
            result = await pipeline.process_request(signal, body, encoding, compression)
    except RequestRejectedError as error:
        pipeline.record_rejection(signal, error)
        return build_error_response(request, error)
    return _build_response(request, build_export_response(signal, result))


async def _read_body(request: Request, reservation: Reservation) -> bytes:
    content_length = int(request.headers.get("content-length", 0))
    reservation.resize(content_length)
    chunks, received_bytes = [], 0
    try:
        async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
            async for chunk in request.stream():
                received_bytes += len(chunk)
                if received_bytes > content_length:  # A chunked request has no Content-Length.
                    reservation.resize(received_bytes)
                chunks.append(chunk)
    except ClientDisconnect:
        raise RetryableRequestError("the client disconnected before the body was complete") from None
    except TimeoutError:
        raise RetryableRequestError(f"the body was not received within {BODY_TIMEOUT_SECONDS} s") from None
    return b"".join(chunks)


async def _discard_metrics(request: Request) -> Response:
    return _build_response(request, METRICS_DISCARDED_RESPONSE)


def _get_encoding(request: Request) -> Encoding | None:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    return _ENCODINGS_BY_CONTENT_TYPE.get(media_type.strip().lower())


def _build_response(request: Request, message: Message, status_code: int = 200) -> Response:
    if _get_encoding(request) == "json":
        return Response(MessageToJson(message, indent=None), status_code, media_type=JSON_CONTENT_TYPE)
    return Response(message.SerializeToString(), status_code, media_type=PROTOBUF_CONTENT_TYPE)
