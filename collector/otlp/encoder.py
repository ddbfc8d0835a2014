"""Encodes `Span` and `Log` objects as OTLP protobuf."""

from typing import Any, get_args

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, InstrumentationScope, KeyValue, KeyValueList
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from tracesieve.schemas.span import Attributes, Log, Scope, Span, SpanKind, StatusCode

# Both literals list their values in the order of the OTLP enum.
_SPAN_KIND_NUMBERS: dict[str, Any] = {name: number for number, name in enumerate(get_args(SpanKind))}
_STATUS_CODE_NUMBERS: dict[str, Any] = {name: number for number, name in enumerate(get_args(StatusCode))}
_REMOTE_PARENT_FLAGS = trace_pb2.SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK | trace_pb2.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
_INT64_RANGE = range(-(2**63), 2**63)


def encode_record(record: Span | Log) -> bytes:
    """Serialize an export request with one record. Requests of the same signal can be concatenated into one."""
    resource = Resource(attributes=_encode_attributes(record.resource))
    scope = _encode_scope(record.scope)
    if isinstance(record, Span):
        scope_spans = trace_pb2.ScopeSpans(scope=scope, spans=[_encode_span(record)])
        resource_spans = trace_pb2.ResourceSpans(resource=resource, scope_spans=[scope_spans])
        return trace_pb2.TracesData(resource_spans=[resource_spans]).SerializeToString()
    scope_logs = logs_pb2.ScopeLogs(scope=scope, log_records=[_encode_log(record)])
    resource_logs = logs_pb2.ResourceLogs(resource=resource, scope_logs=[scope_logs])
    return logs_pb2.LogsData(resource_logs=[resource_logs]).SerializeToString()


def _encode_span(span: Span) -> trace_pb2.Span:
    return trace_pb2.Span(
        trace_id=bytes.fromhex(span.trace_id),
        span_id=bytes.fromhex(span.span_id),
        parent_span_id=bytes.fromhex(span.parent_span_id or ""),
        trace_state=span.trace_state,
        flags=span.trace_flags | (_REMOTE_PARENT_FLAGS if span.remote_parent else 0),
        name=span.name,
        kind=_SPAN_KIND_NUMBERS[span.kind],
        start_time_unix_nano=span.start_ns,
        end_time_unix_nano=span.end_ns,
        attributes=_encode_attributes(span.attributes),
        dropped_attributes_count=span.dropped_attributes,
        events=[
            trace_pb2.Span.Event(
                name=event.name, time_unix_nano=event.time_ns, attributes=_encode_attributes(event.attributes)
            )
            for event in span.events
        ],
        links=[
            trace_pb2.Span.Link(
                trace_id=bytes.fromhex(link.trace_id),
                span_id=bytes.fromhex(link.span_id),
                attributes=_encode_attributes(link.attributes),
            )
            for link in span.links
        ],
        status=trace_pb2.Status(code=_STATUS_CODE_NUMBERS[span.status.code], message=span.status.message),
    )


def _encode_log(log: Log) -> logs_pb2.LogRecord:
    severity_number: Any = log.severity
    return logs_pb2.LogRecord(
        trace_id=bytes.fromhex(log.trace_id),
        span_id=bytes.fromhex(log.span_id or ""),
        event_name=log.name,
        time_unix_nano=log.time_ns,
        severity_number=severity_number,
        body=None if log.body is None else _encode_value(log.body),
        attributes=_encode_attributes(log.attributes),
    )


def _encode_scope(scope: Scope) -> InstrumentationScope:
    return InstrumentationScope(name=scope.name, version=scope.version, attributes=_encode_attributes(scope.attributes))


def _encode_attributes(attributes: Attributes) -> list[KeyValue]:
    return [KeyValue(key=key, value=_encode_value(value)) for key, value in attributes.items()]


def _encode_value(value: Any) -> AnyValue:
    match value:
        case None:
            return AnyValue()
        case bool():
            return AnyValue(bool_value=value)
        case int() if value in _INT64_RANGE:
            return AnyValue(int_value=value)
        case float():
            return AnyValue(double_value=value)
        case list():
            return AnyValue(array_value=ArrayValue(values=[_encode_value(item) for item in value]))
        case dict():
            return AnyValue(kvlist_value=KeyValueList(values=_encode_attributes(value)))
        case _:
            return AnyValue(string_value=str(value))
