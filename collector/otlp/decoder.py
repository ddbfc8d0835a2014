"""Decodes an OTLP request body into `Span` and `Log` objects. An invalid record is rejected individually."""

import gzip
import io
import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tracesieve.collector.otlp.errors import MalformedRequestError, RequestTooLargeError, UnsupportedRequestError
from tracesieve.collector.otlp.json_parser import parse_json_request
from tracesieve.collector.otlp.protobuf_parser import parse_protobuf_request
from tracesieve.collector.otlp.protocol import SPAN_ID_BYTES, TRACE_ID_BYTES, Encoding, Signal
from tracesieve.collector.otlp.scope_group import InvalidRecord, ScopeGroup
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.schemas.span import Attributes, Event, Link, Log, Scope, Span, SpanKind, Status, StatusCode

MIB = 1 << 20
MAX_RECORD_COUNT = 200_000
_MAX_INT64 = 2**63 - 1
_MAX_SEVERITY_NUMBER = 24
_TRACE_FLAGS_MASK = 0xFF
_REMOTE_PARENT_FLAG = 0x200
_SPAN_KINDS: dict[int, SpanKind] = {1: "internal", 2: "server", 3: "client", 4: "producer", 5: "consumer"}
_STATUS_CODES: dict[int, StatusCode] = {1: "ok", 2: "error"}

RecordT = TypeVar("RecordT", Span, Log)


@dataclass(slots=True)
class DecodedBatch:
    """The records of one request. They are not redacted yet, and their values may still be bytes.

    Attributes:
        spans: The valid spans.
        logs: The valid log records. One that belongs to no trace has an empty `trace_id`.
        rejected: The number of rejected records for each reason.
        warning: A message for the client about a request that is valid but probably not what was intended.
        turn_times: For each coding agent's session hash, the time of the first log record of each assigned trace.
    """

    spans: list[Span] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)
    rejected: Counter[str] = field(default_factory=Counter)
    warning: str = ""
    turn_times: dict[str, dict[str, int]] = field(default_factory=dict)


class _RecordRejectedError(Exception):
    """Rejects one record. The message is a noun phrase that completes "N rejected for ..."."""


def check_request_size(size_bytes: int, limits: LimitsConfig) -> None:
    """Raise `RequestTooLargeError` if `size_bytes` exceeds `limits.request_mb`."""
    if size_bytes > limits.request_mb * MIB:
        raise RequestTooLargeError(f"the request is over the limit of {limits.request_mb} MiB (limits.request_mb)")


def decompress_body(body: bytes, compression: str, limits: LimitsConfig) -> bytes:
    """Decompress a request body, stopping as soon as the output exceeds `limits.request_mb`.

    Args:
        body: The body as received.
        compression: The lower-case value of the `Content-Encoding` header, or "" if there is none.
        limits: The ingest limits.

    Raises:
        RequestRejectedError: The compression is unsupported, the data is corrupt or the output is too large.
    """
    max_bytes = limits.request_mb * MIB
    try:
        if compression in ("gzip", "x-gzip"):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(max_bytes + 1)
        elif compression == "deflate":
            decompressor = zlib.decompressobj()
            body = decompressor.decompress(body, max_bytes + 1)
            if not decompressor.eof and len(body) <= max_bytes:
                raise EOFError
        elif compression not in ("", "identity"):
            raise UnsupportedRequestError("Content-Encoding must be gzip or deflate")
    except (OSError, EOFError, zlib.error):
        raise MalformedRequestError(f"the body is not valid {compression}") from None
    check_request_size(len(body), limits)
    return body


def decode_request(signal: Signal, body: bytes, encoding: Encoding, limits: LimitsConfig) -> DecodedBatch:
    """Decode an export request.

    Args:
        signal: Whether the request contains spans or log records.
        body: The uncompressed body.
        encoding: The serialization format of `body`.
        limits: Bounds the size and nesting depth of each value.

    Raises:
        RequestRejectedError: The request as a whole is malformed or too large.
    """
    groups = parse_json_request(signal, body) if encoding == "json" else parse_protobuf_request(signal, body)
    record_count = sum(len(group.records) for group in groups)
    if record_count > MAX_RECORD_COUNT:
        raise RequestTooLargeError(
            f"the request has {record_count:,} records, over the maximum of {MAX_RECORD_COUNT:,}; send smaller batches"
        )

    converter = _RecordConverter(limits)
    batch = DecodedBatch(rejected=converter.rejection_counts)
    if signal == "traces":
        batch.spans = converter.convert_groups(groups, converter.convert_span)
    else:
        batch.logs = converter.convert_groups(groups, converter.convert_log)

    replacements = converter.replacement_counts.items()
    batch.warning = "; ".join(f"{count} replaced with a marker: {reason}" for reason, count in replacements)
    # OTLP requires unknown keys to be ignored, so a request with snake_case keys parses as an empty one.
    if encoding == "json" and not groups and b'"attributes"' in body:
        expected_path = "resourceSpans[].scopeSpans" if signal == "traces" else "resourceLogs[].scopeLogs"
        batch.warning = f"nothing was stored: the request has no {expected_path} (keys are lowerCamelCase)"
    return batch


class _RecordConverter:
    """Converts parsed OTLP messages to `schemas.span` objects, and enforces the limits on values."""

    def __init__(self, limits: LimitsConfig) -> None:
        self.rejection_counts: Counter[str] = Counter()
        self.replacement_counts: Counter[str] = Counter()
        self._limits = limits
        self._max_value_length = limits.value_mb * MIB

    def convert_groups(
        self, groups: list[ScopeGroup], convert_record: Callable[[Any, Scope, Attributes], RecordT]
    ) -> list[RecordT]:
        """Convert the valid records, and count the others in `rejection_counts`."""
        converted_records = []
        resource_message: Any = None
        resource: Attributes = {}
        for group in groups:
            if group.invalid_text_count:
                self.replacement_counts["bytes of a string that are not UTF-8"] += group.invalid_text_count
            if group.resource is not resource_message:  # Consecutive scopes usually share a resource.
                resource = self._convert_attributes(group.resource.attributes)
                resource_message = group.resource
            scope = Scope(group.scope.name, group.scope.version, self._convert_attributes(group.scope.attributes))
            for record in group.records:
                if isinstance(record, InvalidRecord):
                    self.rejection_counts[record.reason] += 1
                    continue
                try:
                    converted_records.append(convert_record(record, scope, resource))
                except _RecordRejectedError as error:
                    self.rejection_counts[str(error)] += 1
        return converted_records

    def convert_span(self, span: Any, scope: Scope, resource: Attributes) -> Span:
        status, events, links = span.status, span.events, span.links
        # The arguments are positional because keywords make decoding measurably slower.
        return Span(
            _convert_required_id(span.trace_id, "trace", TRACE_ID_BYTES),
            _convert_required_id(span.span_id, "span", SPAN_ID_BYTES),
            _convert_id(span.parent_span_id, "parent span", SPAN_ID_BYTES),
            span.name,
            _SPAN_KINDS.get(span.kind, "unspecified"),
            min(span.start_time_unix_nano, _MAX_INT64),
            min(span.end_time_unix_nano, _MAX_INT64),
            self._convert_attributes(span.attributes),
            list(map(self._convert_event, events)) if events else [],
            list(map(self._convert_link, links)) if links else [],
            Status(_STATUS_CODES.get(status.code, "unset"), status.message),
            scope,
            resource,
            span.trace_state,
            bool(span.flags & _REMOTE_PARENT_FLAG),
            min(span.dropped_attributes_count, _MAX_INT64),
            span.flags & _TRACE_FLAGS_MASK,
        )

    def convert_log(self, record: Any, scope: Scope, resource: Attributes) -> Log:
        trace_id = _convert_id(record.trace_id, "trace", TRACE_ID_BYTES) or ""
        attributes = self._convert_attributes(record.attributes)
        legacy_event_name = attributes.get("otel.event.name") or attributes.get("event.name")
        return Log(
            trace_id=trace_id,
            span_id=_convert_id(record.span_id, "span", SPAN_ID_BYTES),
            name=record.event_name or (legacy_event_name if isinstance(legacy_event_name, str) else ""),
            time_ns=min(record.time_unix_nano or record.observed_time_unix_nano, _MAX_INT64),
            severity=max(0, min(record.severity_number, _MAX_SEVERITY_NUMBER)),
            body=self._convert_value(record.body, 0),
            attributes=attributes,
            scope=scope,
            resource=resource,
        )

    def _convert_event(self, event: Any) -> Event:
        return Event(event.name, min(event.time_unix_nano, _MAX_INT64), self._convert_attributes(event.attributes))

    def _convert_link(self, link: Any) -> Link:
        # A link with invalid ids keeps its attributes, and does not cause the span to be rejected.
        has_valid_ids = len(link.trace_id) == TRACE_ID_BYTES and len(link.span_id) == SPAN_ID_BYTES
        trace_id, span_id = (link.trace_id.hex(), link.span_id.hex()) if has_valid_ids else ("", "")
        return Link(trace_id, span_id, self._convert_attributes(link.attributes))

    def _convert_attributes(self, key_values: Iterable[Any], depth: int = 0) -> Attributes:
        attributes = {}
        for key_value in key_values:
            value = key_value.value
            # Fast path: nearly every value is a string, and calling `WhichOneof` first would double the cost.
            text = value.string_value
            if text and len(text) <= self._max_value_length:
                attributes[key_value.key] = text
            else:
                attributes[key_value.key] = self._convert_value(value, depth)
        return attributes

    def _convert_value(self, value: Any, depth: int) -> Any:
        field_name = value.WhichOneof("value")
        if field_name is None:
            return None
        content = getattr(value, field_name)
        if field_name in ("string_value", "bytes_value"):
            if len(content) > self._max_value_length:
                return self._replace_value(f"a value over {self._limits.value_mb} MiB (limits.value_mb)")
        elif field_name in ("array_value", "kvlist_value"):
            if depth >= self._limits.nesting:
                return self._replace_value(f"a value nested over {self._limits.nesting} deep (limits.nesting)")
            if field_name == "array_value":
                return [self._convert_value(item, depth + 1) for item in content.values]
            return self._convert_attributes(content.values, depth + 1)
        elif field_name == "double_value" and not math.isfinite(content):
            return _format_non_finite(content)
        return content

    def _replace_value(self, reason: str) -> str:
        """Return a marker for a value over a limit. No prefix is kept: redaction could miss a truncated secret."""
        self.replacement_counts[reason] += 1
        return f"[removed: {reason}]"


def _format_non_finite(number: float) -> str:
    """Values are stored as JSON, which has no non-finite numbers."""
    if math.isnan(number):
        return "NaN"
    return "Infinity" if number > 0 else "-Infinity"


def _convert_id(raw_id: bytes, id_name: str, expected_bytes: int) -> str | None:
    """Return the id as hex, or None if it is empty or all zeros."""
    if not any(raw_id):
        return None
    if len(raw_id) != expected_bytes:
        raise _RecordRejectedError(
            f"a {id_name} id that is not {expected_bytes} bytes ({2 * expected_bytes} hex digits in JSON)"
        )
    return raw_id.hex()


def _convert_required_id(raw_id: bytes, id_name: str, expected_bytes: int) -> str:
    hex_id = _convert_id(raw_id, id_name, expected_bytes)
    if hex_id is None:
        raise _RecordRejectedError(f"a {id_name} id that is empty or all zeros")
    return hex_id
