"""OTLP protobuf: one request, or the length-prefixed requests of the OpenTelemetry Collector's file exporter."""

import re
from collections.abc import Iterator
from typing import IO, Any

from tracesieve.collector.importers.results import FileProblem, FileRequest
from tracesieve.collector.otlp.errors import RequestRejectedError
from tracesieve.collector.otlp.protobuf_parser import parse_protobuf_request
from tracesieve.collector.otlp.protocol import SPAN_ID_BYTES, TRACE_ID_BYTES, Signal
from tracesieve.collector.otlp.scope_group import InvalidRecord

LENGTH_PREFIX_BYTES = 4
MAX_REQUEST_BYTES = 1 << 30
# The tag of a resource group, its length, and the tag of one of its three fields. The first tag is also a line feed.
_REQUEST_START_PATTERN = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f][\n\x12\x1a]")


def is_protobuf(head: bytes) -> bool:
    """Return whether a file that starts with `head` contains OTLP protobuf."""
    offset = LENGTH_PREFIX_BYTES if _has_length_prefix(head) else 0
    return _REQUEST_START_PATTERN.match(head, offset) is not None


def read_requests(file: IO[bytes], head: bytes) -> Iterator[FileRequest | FileProblem]:
    """Yield the requests in `file`, whose unread content starts with `head`."""
    if not _has_length_prefix(head):
        yield from _classify_request(file.read(MAX_REQUEST_BYTES))
        return
    while length_prefix := file.read(LENGTH_PREFIX_BYTES):
        yield from _classify_request(file.read(min(int.from_bytes(length_prefix), MAX_REQUEST_BYTES)))


def _has_length_prefix(head: bytes) -> bool:
    return head[0] < ord("\t")


def _classify_request(body: bytes) -> Iterator[FileRequest | FileProblem]:
    """Yield the request with its signal, or nothing if it has no records.

    Both signals have the same enclosing messages, so only the records distinguish them: the first field of a span is
    its trace id, and the first field of a log record is its timestamp.
    """
    try:
        if spans := _parse_records("traces", body):
            is_logs = not any(map(_has_span_ids, spans)) and any(map(_has_log_timestamp, _parse_records("logs", body)))
            yield FileRequest("logs" if is_logs else "traces", "protobuf", body)
    except RequestRejectedError as error:
        yield FileProblem(str(error))


def _parse_records(signal: Signal, body: bytes) -> list[Any]:
    return [record for group in parse_protobuf_request(signal, body) for record in group.records]


def _has_span_ids(span: Any) -> bool:
    if isinstance(span, InvalidRecord):
        return False
    return len(span.trace_id) == TRACE_ID_BYTES and len(span.span_id) == SPAN_ID_BYTES


def _has_log_timestamp(record: Any) -> bool:
    return not isinstance(record, InvalidRecord) and bool(record.time_unix_nano or record.observed_time_unix_nano)
