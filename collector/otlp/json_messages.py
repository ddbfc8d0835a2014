"""The OTLP JSON schema as msgspec structs.

The structs have the same field names as the protobuf messages, so that `decoder` converts both with the same code.
Every field accepts null, which the protobuf JSON mapping defines as the field's default value.
"""

import base64
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec.structs import astuple
from opentelemetry.proto.logs.v1.logs_pb2 import SeverityNumber
from opentelemetry.proto.trace.v1 import trace_pb2

UnsignedInt = Annotated[int, msgspec.Meta(ge=0)]
SpanT = TypeVar("SpanT")
LogRecordT = TypeVar("LogRecordT")

# Replaces an id that cannot be parsed. No id has this length, so the decoder rejects the record.
_INVALID_ID = b"?"


class _Message(msgspec.Struct, rename="camel", gc=False):
    def __post_init__(self) -> None:
        """Replace each null with the field's default value."""
        if None in astuple(self):
            defaults = type(self)()
            for name in self.__struct_fields__:
                if getattr(self, name) is None:
                    setattr(self, name, getattr(defaults, name))


class AnyValue(msgspec.Struct, rename="camel", gc=False):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    array_value: "ArrayValue | None" = None
    kvlist_value: "KeyValueList | None" = None
    bytes_value: Any = None

    def __post_init__(self) -> None:
        if self.bytes_value is not None:
            # Accepts the standard and the URL-safe alphabet, with or without padding.
            self.bytes_value = base64.urlsafe_b64decode(self.bytes_value + "==")

    def WhichOneof(self, _oneof_name: str) -> str | None:
        """Return the name of the field that is set, like the protobuf method of the same name."""
        for name in self.__struct_fields__:
            if getattr(self, name) is not None:
                return name
        return None


class KeyValue(_Message):
    key: str | None = ""
    value: AnyValue | None = msgspec.field(default_factory=AnyValue)

    def __post_init__(self) -> None:
        if self.key is None or self.value is None:  # Runs for every attribute, so it skips the generic check.
            super().__post_init__()


class ArrayValue(_Message):
    values: list[AnyValue] | None = []


class KeyValueList(_Message):
    values: list[KeyValue] | None = []


class _MessageWithAttributes(_Message):
    attributes: list[KeyValue] | None = []


class _MessageWithIds(_MessageWithAttributes):
    trace_id: Any = ""
    span_id: Any = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.trace_id = _parse_id(self.trace_id)
        self.span_id = _parse_id(self.span_id)


class Resource(_MessageWithAttributes):
    pass


class InstrumentationScope(_MessageWithAttributes):
    name: str | None = ""
    version: str | None = ""


class Event(_MessageWithAttributes):
    name: str | None = ""
    time_unix_nano: UnsignedInt | None = 0


class Link(_MessageWithIds):
    pass


class Status(_Message):
    code: Any = 0
    message: str | None = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.code = _parse_enum(self.code, trace_pb2.Status.StatusCode)


class Span(_MessageWithIds):
    parent_span_id: Any = ""
    trace_state: str | None = ""
    flags: UnsignedInt | None = 0
    name: str | None = ""
    kind: Any = 0
    start_time_unix_nano: UnsignedInt | None = 0
    end_time_unix_nano: UnsignedInt | None = 0
    dropped_attributes_count: UnsignedInt | None = 0
    events: list[Event] | None = []
    links: list[Link] | None = []
    status: Status | None = msgspec.field(default_factory=Status)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.parent_span_id = _parse_id(self.parent_span_id)
        self.kind = _parse_enum(self.kind, trace_pb2.Span.SpanKind)


class LogRecord(_MessageWithIds):
    time_unix_nano: UnsignedInt | None = 0
    observed_time_unix_nano: UnsignedInt | None = 0
    severity_number: Any = 0
    event_name: str | None = ""
    body: AnyValue | None = msgspec.field(default_factory=AnyValue)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.severity_number = _parse_enum(self.severity_number, SeverityNumber)


class ScopeRecords(_Message, Generic[SpanT, LogRecordT]):
    """OTLP's `ScopeSpans` or `ScopeLogs`."""

    scope: InstrumentationScope | None = msgspec.field(default_factory=InstrumentationScope)
    spans: list[SpanT] | None = []
    log_records: list[LogRecordT] | None = []


class ResourceRecords(_Message, Generic[SpanT, LogRecordT]):
    """OTLP's `ResourceSpans` or `ResourceLogs`."""

    resource: Resource | None = msgspec.field(default_factory=Resource)
    scope_spans: list[ScopeRecords[SpanT, LogRecordT]] | None = []
    scope_logs: list[ScopeRecords[SpanT, LogRecordT]] | None = []


class ExportServiceRequest(_Message, Generic[SpanT, LogRecordT]):
    """An export request of either signal. With `msgspec.Raw` as the type arguments, the records stay unparsed."""

    resource_spans: list[ResourceRecords[SpanT, LogRecordT]] | None = []
    resource_logs: list[ResourceRecords[SpanT, LogRecordT]] | None = []


def _parse_id(text: Any) -> bytes:
    """Also accept base64, which protobuf's generic JSON printer writes. Its padding distinguishes it from hex."""
    try:
        if isinstance(text, str) and text.endswith("="):
            return base64.b64decode(text, altchars=b"-_", validate=True)
        return bytes.fromhex(text or "")
    except (ValueError, TypeError):
        return _INVALID_ID


def _parse_enum(value: Any, enum_type: Any) -> int:
    """Parse an enum value that is given by number or by name. An unknown name yields the default, 0."""
    if isinstance(value, int):
        return value
    text = str(value)
    return int(text if text.isdecimal() else dict(enum_type.items()).get(text, 0))
