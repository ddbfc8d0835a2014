"""Span and log exporters that redact in the agent's process, for data that must not leave it."""

import copy
import dataclasses
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from opentelemetry.attributes import BoundedAttributes
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.util import BoundedList
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, Status, TraceState

from tracesieve.redaction.core.matches import RedactionError
from tracesieve.redaction.core.stream_markers import PARENT_ID_KEY
from tracesieve.redaction.fields import Field
from tracesieve.redaction.redactor import Redactor
from tracesieve.schemas.span import EVENT_NAME_KEY, LOG_BODY_KEY, SPAN_NAME_KEY, STATUS_MESSAGE_KEY

if TYPE_CHECKING:
    from opentelemetry.sdk.logs import ReadableLogRecord
    from opentelemetry.sdk.logs.export import LogRecordExporter, LogRecordExportResult

logger = logging.getLogger(__name__)

T = TypeVar("T")
_FieldTransform = Callable[[str, Any], Any]
"""Takes a key and its value, and returns the replacement value."""


class RedactingSpanExporter(SpanExporter):
    """Exports redacted copies of spans. If redaction fails, the batch is dropped.

    Args:
        exporter: The exporter that receives the copies.
        redactor: The redactor to apply. Defaults to `Redactor()`.
    """

    def __init__(self, exporter: SpanExporter, redactor: Redactor | None = None) -> None:
        self._exporter = exporter
        self._redactor = redactor or Redactor()

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        copies = _redact_items(self._redactor, [(_get_trace_id(span), span) for span in spans], _copy_span, "spans")
        return SpanExportResult.FAILURE if copies is None else self._exporter.export(copies)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self._exporter.force_flush(timeout_millis)

    def shutdown(self) -> None:
        self._exporter.shutdown()


class RedactingLogExporter:
    """Exports redacted copies of log records, in which some instrumentations record messages.

    Args:
        exporter: The exporter that receives the copies.
        redactor: The redactor to apply. Share it with the span exporter. Defaults to `Redactor()`.
    """

    def __init__(self, exporter: "LogRecordExporter", redactor: Redactor | None = None) -> None:
        self._exporter = exporter
        self._redactor = redactor or Redactor()

    def export(self, batch: Sequence["ReadableLogRecord"]) -> "LogRecordExportResult":
        # SDKs before 1.46 lack this module, and must still be able to import the span exporter.
        from opentelemetry.sdk.logs.export import LogRecordExportResult

        items = [(f"{item.log_record.trace_id:x}" if item.log_record.trace_id else "", item) for item in batch]
        copies = _redact_items(self._redactor, items, _copy_log, "log records")
        return LogRecordExportResult.FAILURE if copies is None else self._exporter.export(copies)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self._exporter.force_flush(timeout_millis)

    def shutdown(self, timeout_millis: float = 30_000) -> None:
        self._exporter.shutdown(timeout_millis)


def _redact_items(
    redactor: Redactor, items: list[tuple[str, T]], copy_item: Callable[[T, _FieldTransform], T], item_name: str
) -> list[T] | None:
    """Return a redacted copy of the item in each `(trace id, item)` pair, or log a failure and return None."""
    # The same traversal runs twice: first to collect each trace's values, then to substitute the redacted ones.
    fields_by_trace: dict[str, list[Field]] = defaultdict(list)
    for trace_id, item in items:
        copy_item(item, _build_field_collector(fields_by_trace[trace_id]))
    try:
        values_by_trace = redactor.redact_fields(fields_by_trace)
    except RedactionError as error:
        logger.error("%d %s were not exported: %s", len(items), item_name, error)
        return None
    replacers = {trace_id: _build_value_replacer(values) for trace_id, values in values_by_trace.items()}
    return [copy_item(item, replacers[trace_id]) for trace_id, item in items]


def _build_field_collector(fields: list[Field]) -> _FieldTransform:
    def collect_field(key: str, value: Any) -> Any:
        fields.append((key, value))
        return value

    return collect_field


def _build_value_replacer(values: list[Any]) -> _FieldTransform:
    remaining_values = iter(values)
    return lambda _key, _value: next(remaining_values)


def _get_trace_id(span: ReadableSpan) -> str:
    return f"{span.context.trace_id:x}" if span.context else ""


def _copy_attributes(
    attributes: Mapping[str, Any] | None, transform: _FieldTransform, dropped_count: int = 0
) -> BoundedAttributes:
    values = {transform("attribute.key", key): transform(key, value) for key, value in (attributes or {}).items()}
    copied_attributes = BoundedAttributes(attributes=values)
    copied_attributes.dropped = dropped_count
    return copied_attributes


def _copy_list(items: list[T], dropped_count: int) -> BoundedList[T]:
    copied_items = BoundedList.from_seq(None, items)
    copied_items.dropped = dropped_count
    return copied_items


def _copy_resource(resource: Resource, transform: _FieldTransform) -> Resource:
    return Resource(_copy_attributes(resource.attributes, transform), resource.schema_url)


def _copy_scope(scope: InstrumentationScope | None, transform: _FieldTransform) -> InstrumentationScope | None:
    if scope is None:
        return None
    name, version = transform("scope.name", scope.name), transform("scope.version", scope.version)
    return InstrumentationScope(name, version, scope.schema_url, _copy_attributes(scope.attributes, transform))


def _copy_log(item: "ReadableLogRecord", transform: _FieldTransform) -> "ReadableLogRecord":
    """Copy `item`, applying `transform` to each field in a deterministic order."""
    record = copy.copy(item.log_record)
    transform(PARENT_ID_KEY, f"{record.span_id or 0:016x}")
    record.event_name = transform(EVENT_NAME_KEY, record.event_name)
    record.body = transform(LOG_BODY_KEY, record.body)
    record.attributes = _copy_attributes(record.attributes, transform, item.dropped_attributes)
    record.exception = None  # The SDK has already copied its message and its stack trace to the attributes.
    return dataclasses.replace(
        item,
        log_record=record,
        resource=_copy_resource(item.resource, transform),
        instrumentation_scope=_copy_scope(item.instrumentation_scope, transform),
    )


def _copy_span(span: ReadableSpan, transform: _FieldTransform) -> ReadableSpan:
    """Copy `span`, applying `transform` to each field in a deterministic order."""

    def copy_context(context: SpanContext) -> SpanContext:
        state = TraceState([(key, transform("trace_state", value)) for key, value in context.trace_state.items()])
        return SpanContext(context.trace_id, context.span_id, context.is_remote, context.trace_flags, state)

    def copy_event(event: Event) -> Event:
        name = transform(EVENT_NAME_KEY, event.name)
        return Event(name, _copy_attributes(event.attributes, transform, event.dropped_attributes), event.timestamp)

    def copy_link(link: Link) -> Link:
        return Link(copy_context(link.context), _copy_attributes(link.attributes, transform, link.dropped_attributes))

    transform(PARENT_ID_KEY, f"{span.context.span_id if span.context else 0:016x}")
    return ReadableSpan(
        name=transform(SPAN_NAME_KEY, span.name),
        context=span.context and copy_context(span.context),
        parent=span.parent and copy_context(span.parent),
        resource=_copy_resource(span.resource, transform),
        attributes=_copy_attributes(span.attributes, transform, span.dropped_attributes),
        events=_copy_list(list(map(copy_event, span.events)), span.dropped_events),
        links=_copy_list(list(map(copy_link, span.links)), span.dropped_links),
        kind=span.kind,
        status=Status(span.status.status_code, transform(STATUS_MESSAGE_KEY, span.status.description)),
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=_copy_scope(span.instrumentation_scope, transform),
    )
