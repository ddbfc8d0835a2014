"""Convert spans and log records to fields, and fields to the text that the pipeline takes, and back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tracesieve.redaction.core.stream_markers import PARENT_ID_KEY
from tracesieve.redaction.recognizers.media import convert_bytes_to_text
from tracesieve.schemas.span import (
    EVENT_NAME_KEY,
    LOG_BODY_KEY,
    SPAN_NAME_KEY,
    Attributes,
    Log,
    Span,
)

Field = tuple[str, Any]
"""A key and its value."""
TEXT_TYPES = (str, bytes)


def list_record_fields(spans: Sequence[Span], logs: Sequence[Log]) -> list[Field]:
    """Return the fields of `spans`, and then of `logs` in time order, as `Redactor.redact_streams` takes them."""
    fields: list[Field] = []
    for span in spans:
        fields += [(PARENT_ID_KEY, span.span_id), (SPAN_NAME_KEY, span.name), *span.attributes.items()]
        for event in span.events:
            fields += [(EVENT_NAME_KEY, event.name), *event.attributes.items()]
    for index in _sort_log_indexes(logs):
        log = logs[index]
        fields += [(PARENT_ID_KEY, log.span_id or ""), (EVENT_NAME_KEY, log.name), (LOG_BODY_KEY, log.body)]
        fields += log.attributes.items()
    return fields


def replace_record_fields(
    spans: Sequence[Span], logs: Sequence[Log], fields: Sequence[Field]
) -> tuple[list[Span], list[Log]]:
    """Return copies of `spans` and `logs` with the values of `fields`, an edited result of `list_record_fields`."""
    remaining_fields = iter(fields)

    def take_value(skipped_count: int = 0) -> Any:
        return [next(remaining_fields) for _ in range(skipped_count + 1)][-1][1]

    def take_attributes(attributes: Attributes) -> Attributes:
        return {key: take_value() for key in attributes}

    new_spans = [
        replace(
            span,
            name=take_value(skipped_count=1),
            attributes=take_attributes(span.attributes),
            events=[
                replace(event, name=take_value(), attributes=take_attributes(event.attributes)) for event in span.events
            ],
        )
        for span in spans
    ]
    new_logs = list(logs)
    for index in _sort_log_indexes(logs):
        log = logs[index]
        new_logs[index] = replace(log, body=take_value(skipped_count=2), attributes=take_attributes(log.attributes))
    return new_spans, new_logs


def _sort_log_indexes(logs: Sequence[Log]) -> list[int]:
    return sorted(range(len(logs)), key=lambda index: logs[index].time_ns)


def convert_to_json_value(value: Any) -> Any:
    """Return `value` unredacted, with bytes converted to text."""
    if type(value) is str or type(value) is int:
        return value
    return restore_type(value, serialize_value(value))


def serialize_value(value: Any) -> str:
    """Convert `value` to text. Other types become a one-item JSON array, so a number can be redacted to a string."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return convert_bytes_to_text(value)
    if type(value) is int:
        return f"[{value}]"
    return json.dumps([value], ensure_ascii=False, default=_convert_unsupported_value)


def restore_type(original_value: Any, text: str) -> Any:
    """Convert `text`, which derives from `serialize_value(original_value)`, back to a JSON-like value."""
    if isinstance(original_value, TEXT_TYPES):
        return text
    if not text:
        return original_value
    return int(text[1:-1]) if text[1:-1].isdecimal() else json.loads(text)[0]


def _convert_unsupported_value(value: object) -> Any:
    if isinstance(value, bytes | bytearray):
        return convert_bytes_to_text(bytes(value))
    return dict(value) if isinstance(value, Mapping) else str(value)
