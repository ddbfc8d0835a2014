"""The output that the protobuf parser and the JSON parser have in common."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracesieve.collector.otlp.protocol import Signal


class InvalidRecord(NamedTuple):
    """A placeholder for a span or log record that could not be parsed. `reason` contains no request content."""

    reason: str


class ScopeGroup(NamedTuple):
    """The records of one instrumentation scope of one resource.

    The values are protobuf messages, or `json_parser` structs with the same field names. Any item of `records` may be
    an `InvalidRecord`. `invalid_text_count` is the number of strings in which invalid UTF-8 was replaced.
    """

    resource: Any
    scope: Any
    records: Sequence[Any]
    invalid_text_count: int = 0


def list_scope_groups(signal: Signal, request: Any) -> list[ScopeGroup]:
    """Flatten the resource and scope levels of a parsed export request."""
    if signal == "traces":
        return [
            ScopeGroup(resource_spans.resource, scope_spans.scope, scope_spans.spans)
            for resource_spans in request.resource_spans
            for scope_spans in resource_spans.scope_spans
        ]
    return [
        ScopeGroup(resource_logs.resource, scope_logs.scope, scope_logs.log_records)
        for resource_logs in request.resource_logs
        for scope_logs in resource_logs.scope_logs
    ]
