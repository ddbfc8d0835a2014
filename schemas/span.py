"""Spans and log records in their stored form: decoded from OTLP and redacted."""

from dataclasses import dataclass, field
from typing import Any, Literal

# OTLP defines the all-zero id as invalid, so no real trace has it.
INVALID_TRACE_ID = "0" * 32
# The keys under which the values that are not attributes are redacted. `LOG_BODY_KEY` is part of the stored format.
SPAN_NAME_KEY = "span.name"
STATUS_MESSAGE_KEY = "status.message"
EVENT_NAME_KEY = "event.name"  # The name of a span event or a log record.
LOG_BODY_KEY = "log.body"

# Values are JSON: None, bool, int, finite float, str, or lists and dicts of those.
Attributes = dict[str, Any]
StatusCode = Literal["unset", "ok", "error"]
SpanKind = Literal["unspecified", "internal", "server", "client", "producer", "consumer"]


@dataclass(slots=True)
class Status:
    code: StatusCode = "unset"
    message: str = ""


@dataclass(slots=True)
class Scope:
    name: str = ""
    version: str = ""
    attributes: Attributes = field(default_factory=dict)


@dataclass(slots=True)
class Event:
    name: str
    time_ns: int = 0
    attributes: Attributes = field(default_factory=dict)


@dataclass(slots=True)
class Link:
    trace_id: str
    span_id: str
    attributes: Attributes = field(default_factory=dict)


@dataclass(slots=True)
class Span:
    """An OTLP span. Ids are lower-case hexadecimal.

    Attributes:
        parent_span_id: None for a root span.
        remote_parent: Whether the parent span is in another process.
        dropped_attributes: The number of attributes that were dropped because of a limit.
        trace_flags: The W3C trace flags, whose lowest bit means sampled.
    """

    trace_id: str
    span_id: str
    parent_span_id: str | None = None
    name: str = ""
    kind: SpanKind = "unspecified"
    start_ns: int = 0
    end_ns: int = 0
    attributes: Attributes = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    status: Status = field(default_factory=Status)
    scope: Scope = field(default_factory=Scope)
    resource: Attributes = field(default_factory=dict)
    trace_state: str = ""
    remote_parent: bool = False
    dropped_attributes: int = 0
    trace_flags: int = 0


@dataclass(slots=True)
class Log:
    """An OTLP log record. `name` is the event name, from the OTLP field or the older `event.name` attribute."""

    trace_id: str
    span_id: str | None = None
    name: str = ""
    time_ns: int = 0
    severity: int = 0
    body: Any = None
    attributes: Attributes = field(default_factory=dict)
    scope: Scope = field(default_factory=Scope)
    resource: Attributes = field(default_factory=dict)


@dataclass(slots=True)
class Trace:
    """The distinct spans and log records received for one trace id, in no particular order."""

    trace_id: str
    spans: list[Span] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)
