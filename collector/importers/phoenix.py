"""Phoenix spans: the rows of a span dataframe, or the JSON of its API."""

import math
from collections.abc import Iterator
from typing import Any

from tracesieve.collector.dialects.parsers.values import get_nested, parse_json, to_list, to_text
from tracesieve.collector.importers.conversion import (
    SPAN_ID_LENGTH,
    TRACE_ID_LENGTH,
    build_status,
    convert_id,
    convert_parent_id,
    encode_attributes,
    parse_time_ns,
    to_dict,
)
from tracesieve.schemas.span import Event, Span

_COLUMN_PREFIX = "attributes."
# Phoenix decodes these attributes, which OpenInference defines as JSON text.
_JSON_KEY_SUFFIXES = ("metadata", "json_schema", "parameters", "arguments", "variables", ".value")


def convert_record(record: dict[str, Any]) -> list[Span] | None:
    """Return the span in `record`, or None if it is not a Phoenix span."""
    trace_id = record.get("context.trace_id") or get_nested(record, "context", "trace_id")
    if trace_id is None or "start_time" not in record:
        return None
    span_id = record.get("context.span_id") or get_nested(record, "context", "span_id") or record.get("span_id")
    values = {key.removeprefix(_COLUMN_PREFIX): record[key] for key in record if key.startswith(_COLUMN_PREFIX)}
    values |= to_dict(parse_json(record.get("attributes")))
    attributes = {"openinference.span.kind": record.get("span_kind")}
    attributes |= {key: item for name, value in values.items() for key, item in _flatten_value(name, value)}
    if attributes["openinference.span.kind"] == "UNKNOWN":
        del attributes["openinference.span.kind"]
    start_ns = parse_time_ns(record["start_time"])
    span = Span(
        convert_id(trace_id, TRACE_ID_LENGTH, "context.trace_id"),
        convert_id(span_id, SPAN_ID_LENGTH, "context.span_id"),
        convert_parent_id(record.get("parent_id")),
        to_text(record.get("name")),
        start_ns=start_ns,
        end_ns=parse_time_ns(record.get("end_time")) or start_ns,
        attributes=encode_attributes(attributes),
        events=[_convert_event(to_dict(event)) for event in to_list(parse_json(record.get("events")))],
        status=build_status(record.get("status_code") == "ERROR", record.get("status_message")),
    )
    return [span]


def _flatten_value(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Restore the flat attributes, such as `llm.input_messages.0.message.role`, that Phoenix nests."""
    is_object_list = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    if (isinstance(value, dict) or is_object_list) and not key.endswith(_JSON_KEY_SUFFIXES):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten_value(f"{key}.{name}", item)
    elif isinstance(value, float):  # In a dataframe, a column of integers with missing values becomes floats and NaN.
        if math.isfinite(value):
            yield key, int(value) if value.is_integer() else value
    elif value is not None:
        yield key, value


def _convert_event(event: dict[str, Any]) -> Event:
    attributes = encode_attributes(to_dict(event.get("attributes")))
    return Event(to_text(event.get("name")), parse_time_ns(event.get("timestamp")), attributes)
