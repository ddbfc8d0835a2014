"""The OTLP/gRPC receiver."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any

import grpc

from tracesieve.collector.ingest import IngestPipeline
from tracesieve.collector.otlp.decoder import MIB
from tracesieve.collector.otlp.errors import (
    MalformedRequestError,
    RequestRejectedError,
    RetryableRequestError,
    build_retry_info,
)
from tracesieve.collector.otlp.protocol import SERVICE_NAMES, Signal
from tracesieve.collector.receivers import BODY_TIMEOUT_SECONDS
from tracesieve.collector.receivers.responses import METRICS_DISCARDED_RESPONSE, build_export_response

METRICS_SERVICE_NAME = "opentelemetry.proto.collector.metrics.v1.MetricsService"
# The size of a message is unknown until it has been read, so this much is reserved first.
INITIAL_RESERVATION_BYTES = MIB // 4
MAX_CONNECTION_AGE_MS = 120_000
MAX_CONCURRENT_READS = 8
# Maps a `google.rpc.Code` number to the grpcio enum.
STATUS_CODES = {code.value[0]: code for code in grpc.StatusCode}


def build_server(pipeline: IngestPipeline, interceptors: Sequence[Any] = ()) -> grpc.aio.Server:
    """Build a server with the three OTLP services. The caller adds a port and starts it.

    Args:
        pipeline: Receives the trace and log requests.
        interceptors: gRPC server interceptors, such as authentication.
    """
    options = [
        ("grpc.max_receive_message_length", pipeline.limits.request_mb * MIB),
        # With SO_REUSEPORT, a second server on the same port would silently receive half of the traffic.
        ("grpc.so_reuseport", 0),
        # With BDP probing, flow control windows grow until rejected messages are buffered in full.
        ("grpc.http2.bdp_probe", 0),
        # A sender picks a collector only when it connects. With no grace limit, calls in progress still finish.
        ("grpc.max_connection_age_ms", MAX_CONNECTION_AGE_MS),
    ]
    server = grpc.aio.server(options=options, interceptors=interceptors)
    read_semaphore = asyncio.Semaphore(MAX_CONCURRENT_READS)
    handlers = {name: _build_handler(pipeline, signal, read_semaphore) for signal, name in SERVICE_NAMES.items()}
    handlers[METRICS_SERVICE_NAME] = grpc.stream_unary_rpc_method_handler(_discard_metrics)
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(name, {"Export": handler}) for name, handler in handlers.items()]
    )
    return server


def _build_handler(pipeline: IngestPipeline, signal: Signal, read_semaphore: asyncio.Semaphore) -> Any:
    async def handle_export(messages: AsyncIterator[bytes], context: Any) -> bytes:
        try:
            with pipeline.admission.admit_request() as reservation:
                reservation.resize(INITIAL_RESERVATION_BYTES)
                async with read_semaphore:
                    body = await _read_message(messages)
                reservation.resize(len(body))
                result = await pipeline.process_request(signal, body, "protobuf")
        except RequestRejectedError as error:
            pipeline.record_rejection(signal, error)
            await context.abort(STATUS_CODES[error.grpc_code], str(error), _build_error_trailers(error))
        return build_export_response(signal, result).SerializeToString()

    # On the wire, this is the unary call that OTLP defines. A streaming handler can reject it before reading it.
    return grpc.stream_unary_rpc_method_handler(handle_export)


def _build_error_trailers(error: RequestRejectedError) -> tuple[tuple[str, bytes], ...]:
    trailers = [("grpc-status-details-bin", error.to_rpc_status().SerializeToString())]
    if isinstance(error, RetryableRequestError):  # The Python SDK reads the retry delay only from this trailer.
        trailers.append(("google.rpc.retryinfo-bin", build_retry_info().SerializeToString()))
    return tuple(trailers)


async def _read_message(messages: AsyncIterator[bytes]) -> bytes:
    try:
        async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
            return await anext(aiter(messages))
    except StopAsyncIteration:
        raise MalformedRequestError("the call contained no readable message") from None
    except TimeoutError:
        raise RetryableRequestError(f"the message was not received within {BODY_TIMEOUT_SECONDS} s") from None


async def _discard_metrics(_messages: AsyncIterator[bytes], _context: Any) -> bytes:
    return METRICS_DISCARDED_RESPONSE.SerializeToString()
