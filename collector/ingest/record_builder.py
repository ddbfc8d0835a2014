"""Converts decoded batches to redacted store records. Every string passes through here, whichever field it is in.

The `_collect_*` functions add every value to a `RawValueTable` and keep its index, one call to the redactor processes
all the tables, and the `_pack_*` functions build the records from those indexes and the `RedactedValueTable`.
"""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec

from tracesieve.collector.ingest.value_table import FieldIndex, IndexedAttributes, RawValueTable, RedactedValueTable
from tracesieve.collector.otlp import DecodedBatch
from tracesieve.common.json_encoding import encode_json, encode_json_text
from tracesieve.redaction import Redactor
from tracesieve.redaction.fields import list_record_fields, replace_record_fields
from tracesieve.schemas.span import (
    EVENT_NAME_KEY,
    LOG_BODY_KEY,
    SPAN_NAME_KEY,
    STATUS_MESSAGE_KEY,
    Attributes,
    Link,
    Log,
    Scope,
    Span,
)
from tracesieve.store.records import Record
from tracesieve.store.scrubbing import HINTS_ID_PREFIX, STREAM_HINTS_ID_PREFIX
from tracesieve.store.serialization import PackedEvent, PackedLink, PackedLog, PackedOrigin, PackedSpan

RecordsByTrace = dict[str, list[Record]]


class _IndexedSpan(msgspec.Struct, gc=False):
    span: Span
    name: FieldIndex
    status_message: FieldIndex
    trace_state: FieldIndex
    attributes: IndexedAttributes
    events: list[tuple[int, FieldIndex, IndexedAttributes]]
    links: list[tuple[Link, IndexedAttributes]]


class _IndexedLog(NamedTuple):
    log: Log
    log_id: str
    position: int  # The record's index in its request.
    name: FieldIndex
    attributes: IndexedAttributes
    body: IndexedAttributes


class _IndexedOrigin(NamedTuple):
    scope_name: FieldIndex
    scope_version: FieldIndex
    resource: IndexedAttributes
    scope_attributes: IndexedAttributes


@dataclass(slots=True)
class _RawTrace:
    """The part of one trace that is in one request.

    `origins` holds each distinct (scope, resource) pair by the `id` of the scope. The decoder gives the same `Scope`
    object to the records that were sent together.
    """

    spans: list[_IndexedSpan] = field(default_factory=list)
    logs: list[_IndexedLog] = field(default_factory=list)
    origins: dict[int, _IndexedOrigin] = field(default_factory=dict)
    values: RawValueTable = field(default_factory=RawValueTable)
    has_streams: bool = False


def redact_batches(batches: Sequence[DecodedBatch], redactor: Redactor, key: bytes) -> list[RecordsByTrace]:
    """Redact several batches in one call to the redactor, and build their store records.

    Args:
        batches: The decoded requests.
        redactor: Receives all the values of a trace together, even if they come from different batches.
        key: The secret key for the ids of log records and texts. Without a key, a hash would allow guessing.

    Returns:
        The records of each batch, in the order of `batches`.
    """
    traces_per_batch = [_collect_traces(batch, key) for batch in batches]

    raw_fields: dict[str, list[tuple[str, Any]]] = defaultdict(list)
    for traces in traces_per_batch:
        for trace_id, trace in traces.items():
            if redactor.may_have_streams(trace.values.fields):
                traces[trace_id] = _redact_trace_streams(trace_id, trace, redactor)
            raw_fields[trace_id] += traces[trace_id].values.fields
    groups = redactor.redact_groups(raw_fields)
    redacted_values = {trace_id: iter(group.values) for trace_id, group in groups.items()}
    text_key = hashlib.sha256(key).digest()

    records_per_batch = []
    for traces in traces_per_batch:
        records_by_trace = {}
        for trace_id, trace in traces.items():
            # Each batch consumes as many values as it contributed above.
            batch_values = itertools.islice(redacted_values[trace_id], len(trace.values.fields))
            values = RedactedValueTable(batch_values, text_key)
            if (hints := groups[trace_id].hints) is not None:
                values.share_text(hints, STREAM_HINTS_ID_PREFIX if trace.has_streams else HINTS_ID_PREFIX)
            records_by_trace[trace_id] = _pack_trace(trace_id, trace, values)
        records_per_batch.append(records_by_trace)
    return records_per_batch


def _collect_traces(batch: DecodedBatch, key: bytes) -> dict[str, _RawTrace]:
    traces: dict[str, _RawTrace] = defaultdict(_RawTrace)
    for span in batch.spans:
        _collect_span(traces[span.trace_id], span)
    # A retried event keeps its id if it is assigned to another turn, to which it has been moved since.
    log_ids = _compute_log_ids(
        [replace(log, trace_id="") for log in batch.logs] if batch.turn_times else batch.logs, key
    )
    # Log records without a trace are stored under a synthetic trace id, which is the same if the request is retried.
    synthetic_trace_id = compute_keyed_hash("".join(log_ids).encode(), key)
    for position, (log, log_id) in enumerate(zip(batch.logs, log_ids, strict=True)):
        _collect_log(traces[log.trace_id or synthetic_trace_id], log, log_id, position)
    return traces


def _redact_trace_streams(trace_id: str, trace: _RawTrace, redactor: Redactor) -> _RawTrace:
    """Return `trace`, collected again with its streams redacted if it has any. Log records keep their ids."""
    spans, logs = [indexed.span for indexed in trace.spans], [indexed.log for indexed in trace.logs]
    if (fields := redactor.redact_streams(trace_id, list_record_fields(spans, logs), trace.values.fields)) is None:
        return trace
    (spans, logs), new_trace = replace_record_fields(spans, logs, fields), _RawTrace(has_streams=True)
    for span in spans:
        _collect_span(new_trace, span)
    for log, indexed_log in zip(logs, trace.logs, strict=True):
        _collect_log(new_trace, log, indexed_log.log_id, indexed_log.position)
    return new_trace


def _collect_span(trace: _RawTrace, span: Span) -> None:
    if id(span.scope) not in trace.origins:
        _collect_origin(trace, span.scope, span.resource)
    add_value, add_attributes = trace.values.add_value, trace.values.add_attributes
    indexed_span = _IndexedSpan(
        span,
        add_value(SPAN_NAME_KEY, span.name),
        add_value(STATUS_MESSAGE_KEY, span.status.message),
        add_value("trace_state", span.trace_state),
        add_attributes(span.attributes),
        [],
        [],
    )
    for event in span.events:
        indexed_span.events.append(
            (event.time_ns, add_value(EVENT_NAME_KEY, event.name), add_attributes(event.attributes))
        )
    for link in span.links:
        indexed_span.links.append((link, add_attributes(link.attributes)))
    trace.spans.append(indexed_span)


def _collect_log(trace: _RawTrace, log: Log, log_id: str, position: int) -> None:
    if id(log.scope) not in trace.origins:
        _collect_origin(trace, log.scope, log.resource)
    name = trace.values.add_value(EVENT_NAME_KEY, log.name)
    attributes, body = map(trace.values.add_attributes, (log.attributes, {LOG_BODY_KEY: log.body}))
    trace.logs.append(_IndexedLog(log, log_id, position, name, attributes, body))


def _collect_origin(trace: _RawTrace, scope: Scope, resource: Attributes) -> None:
    trace.origins[id(scope)] = _IndexedOrigin(
        trace.values.add_value("scope.name", scope.name),
        trace.values.add_value("scope.version", scope.version),
        trace.values.add_attributes(resource, splits_histories=False),
        trace.values.add_attributes(scope.attributes, splits_histories=False),
    )


def _pack_trace(trace_id: str, trace: _RawTrace, values: RedactedValueTable) -> list[Record]:
    origin_ids = {
        scope_id: values.share_text(encode_json_text(_pack_origin(origin, values)))
        for scope_id, origin in trace.origins.items()
    }
    records = []
    for indexed_span in trace.spans:
        span = indexed_span.span
        packed_span = _pack_span(indexed_span, origin_ids[id(span.scope)], values)
        is_root = span.parent_span_id is None or span.remote_parent
        records.append(Record(trace_id, "span", span.span_id, encode_json_text(packed_span), is_root))
    for indexed_log in trace.logs:
        packed_log = _pack_log(indexed_log, origin_ids[id(indexed_log.log.scope)], values)
        records.append(Record(trace_id, "log", indexed_log.log_id, encode_json_text(packed_log)))
    return records + [Record(trace_id, "text", text_id, text) for text_id, text in values.shared_texts.items()]


def _pack_span(indexed: _IndexedSpan, origin_id: str, values: RedactedValueTable) -> PackedSpan:
    span, get_text, pack_attributes = indexed.span, values.get_text, values.pack_attributes
    packed = PackedSpan(
        name=get_text(indexed.name),
        start_ns=span.start_ns,
        end_ns=span.end_ns,
        origin=origin_id,
        attributes=pack_attributes(indexed.attributes),
        parent_span_id=span.parent_span_id,
        kind=span.kind,
        status=span.status.code,
        status_message=get_text(indexed.status_message),
        trace_state=get_text(indexed.trace_state),
        remote_parent=span.remote_parent,
        dropped_attributes=span.dropped_attributes,
        trace_flags=span.trace_flags,
    )
    for time_ns, name, attributes in indexed.events:
        packed.events.append(PackedEvent(get_text(name), time_ns, pack_attributes(attributes)))
    for link, attributes in indexed.links:
        packed.links.append(PackedLink(link.trace_id, link.span_id, pack_attributes(attributes)))
    return packed


def _pack_log(indexed: _IndexedLog, origin_id: str, values: RedactedValueTable) -> PackedLog:
    return PackedLog(
        name=values.get_text(indexed.name),
        time_ns=indexed.log.time_ns,
        position=indexed.position,
        origin=origin_id,
        attributes=values.pack_attributes(indexed.attributes),
        body=values.pack_attributes(indexed.body),
        span_id=indexed.log.span_id,
        severity=indexed.log.severity,
    )


def _pack_origin(origin: _IndexedOrigin, values: RedactedValueTable) -> PackedOrigin:
    redacted_scope = Scope(
        name=values.get_text(origin.scope_name),
        version=values.get_text(origin.scope_version),
        attributes=values.get_inline_attributes(origin.scope_attributes),
    )
    return PackedOrigin(values.get_inline_attributes(origin.resource), redacted_scope)


def _compute_log_ids(logs: list[Log], key: bytes) -> list[str]:
    """Return an id for each log record: a keyed hash of its content, with a suffix for each repetition.

    Identical records can be distinct messages. Some instrumentations give a whole history the same timestamp, and a
    user can write "yes" twice.
    """
    log_ids = []
    occurrence_counts: Counter[str] = Counter()
    for log in logs:
        content_hash = compute_keyed_hash(encode_json(log), key)
        occurrence_index = occurrence_counts[content_hash]
        log_ids.append(f"{content_hash}.{occurrence_index}" if occurrence_index else content_hash)
        occurrence_counts[content_hash] += 1
    return log_ids


def compute_keyed_hash(content: bytes, key: bytes) -> str:
    return hashlib.blake2b(content, key=hashlib.sha256(key).digest(), digest_size=16).hexdigest()
