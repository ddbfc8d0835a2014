"""Jaeger traces, in the JSON of its download button and its query API."""

from typing import Any, get_args

from tracesieve.collector.dialects.parsers.values import get_first, to_list, to_number, to_text
from tracesieve.collector.importers.conversion import (
    SPAN_ID_LENGTH,
    TRACE_ID_LENGTH,
    build_status,
    convert_id,
    encode_attributes,
    to_dict,
)
from tracesieve.schemas.span import Attributes, Event, Scope, Span, SpanKind

_MAX_MICROSECONDS = 2**52


def convert_record(record: dict[str, Any]) -> list[Span] | None:
    """Return the spans of a trace, or None if `record` is not a Jaeger trace."""
    spans = [to_dict(span) for span in to_list(record.get("spans"))]
    if not spans or "spanID" not in spans[0]:
        return None
    processes = to_dict(record.get("processes"))
    return [
        _convert_span(span, to_dict(span.get("process") or processes.get(to_text(span.get("processID")))))
        for span in spans
    ]


def _convert_span(span: dict[str, Any], process: dict[str, Any]) -> Span:
    tags = _convert_tags(span.get("tags"))
    references = [to_dict(item) for item in to_list(span.get("references"))]
    references = [item for item in references if item.get("traceID", span.get("traceID")) == span.get("traceID")]
    parent = min(references, key=lambda item: item.get("refType") != "CHILD_OF", default={})
    parent_id = to_text(parent.get("spanID") or span.get("parentSpanID"))
    is_error = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
    start_ns = _convert_microseconds(span.get("startTime"))
    return Span(
        _convert_padded_id(span.get("traceID"), TRACE_ID_LENGTH, "traceID"),
        _convert_padded_id(span.get("spanID"), SPAN_ID_LENGTH, "spanID"),
        _convert_padded_id(parent_id, SPAN_ID_LENGTH, "references") if parent_id.strip("0") else None,
        to_text(span.get("operationName")),
        next((kind for kind in get_args(SpanKind) if kind == tags.get("span.kind")), "unspecified"),
        start_ns,
        start_ns + _convert_microseconds(span.get("duration")),
        tags,
        events=[_convert_log(to_dict(log)) for log in to_list(span.get("logs"))],
        status=build_status(is_error, tags.get("otel.status_description")),
        scope=Scope(to_text(get_first(tags, "otel.scope.name", "otel.library.name"))),
        resource=_convert_tags(process.get("tags")) | encode_attributes({"service.name": process.get("serviceName")}),
    )


def _convert_padded_id(value: Any, length: int, field_name: str) -> str:
    """Jaeger omits leading zeros."""
    return convert_id(value and to_text(value).zfill(length), length, field_name)


def _convert_microseconds(value: Any) -> int:
    return min(max(0, int(to_number(value) or 0)), _MAX_MICROSECONDS) * 1000


def _convert_tags(tags: Any) -> Attributes:
    return encode_attributes({to_text(tag.get("key")): tag.get("value") for tag in map(to_dict, to_list(tags))})


def _convert_log(log: dict[str, Any]) -> Event:
    fields = _convert_tags(log.get("fields"))
    return Event(to_text(fields.pop("event", None)), _convert_microseconds(log.get("timestamp")), fields)
