"""Parses OTLP protobuf request bodies."""

from collections.abc import Iterator

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tracesieve.collector.otlp.errors import MalformedRequestError, RequestTooLargeError
from tracesieve.collector.otlp.protobuf_repair import MessageRepairer, list_wire_fields
from tracesieve.collector.otlp.protocol import Signal
from tracesieve.collector.otlp.scope_group import InvalidRecord, ScopeGroup, list_scope_groups

# A small value is a nested message of up to 8 bytes. Once parsed, it uses up to 100 times its wire size in memory.
MAX_SMALL_VALUE_COUNT = 1_000_000
_MAX_SMALL_VALUE_BYTES = 8
_LARGE_LENGTHS = bytes(range(_MAX_SMALL_VALUE_BYTES + 1, 256))
# The wire tags of the repeated message fields in OTLP.
_MESSAGE_TAGS = b"\x0a\x12\x32\x4a\x5a\x6a"
# A translation table that maps a message tag to "t", a small length to "l" and any other byte to a space.
_BYTE_CLASSES = bytes(
    ord("t" if byte in _MESSAGE_TAGS else "l" if byte <= _MAX_SMALL_VALUE_BYTES else " ") for byte in range(256)
)

# Traces and logs use the same field numbers in the messages that enclose the records.
_RESOURCE_GROUPS_FIELD = 1
_RESOURCE_FIELD, _SCOPE_GROUPS_FIELD = 1, 2
_SCOPE_FIELD, _RECORDS_FIELD = 1, 2
_LENGTH_DELIMITED_WIRE_TYPE = 2

_MAX_PARSED_SIZE_RATIO = 16
_INVALID_PROTOBUF = "corrupt protobuf data"


def parse_protobuf_request(signal: Signal, body: bytes) -> list[ScopeGroup]:
    """Parse an export request. A record that can be neither parsed nor repaired is returned as an `InvalidRecord`.

    Raises:
        RequestTooLargeError: The body has more than `MAX_SMALL_VALUE_COUNT` small values, or needs too many repairs.
        MalformedRequestError: The messages that enclose the records cannot be parsed.
    """
    _check_small_value_count(body)
    request_type = ExportTraceServiceRequest if signal == "traces" else ExportLogsServiceRequest
    try:
        return list_scope_groups(signal, request_type.FromString(body))
    except DecodeError:
        # Some protobuf releases report a failed allocation as a decoding error, for which the client would drop valid
        # data. This raises `MemoryError` in that case, and does not touch the pages that it reserves.
        bytes(_MAX_PARSED_SIZE_RATIO * len(body))
    # One invalid record fails the whole message, and partial success needs to know which one it is.
    try:
        return list(_isolate_invalid_records(body, Span if signal == "traces" else LogRecord))
    except DecodeError:
        raise MalformedRequestError(f"the body is not a protobuf {request_type.DESCRIPTOR.name}") from None


def _check_small_value_count(body: bytes) -> None:
    """Estimate the count from byte patterns, because parsing the body would already allocate the memory."""
    # Text has almost no bytes that could be a small length, and counting those is four times as fast.
    if len(body) <= 2 * MAX_SMALL_VALUE_COUNT or len(body.translate(None, _LARGE_LENGTHS)) <= MAX_SMALL_VALUE_COUNT:
        return
    if body.translate(_BYTE_CLASSES).count(b"tl") > MAX_SMALL_VALUE_COUNT:
        raise RequestTooLargeError(f"the request has over {MAX_SMALL_VALUE_COUNT:,} small values; send smaller batches")


def _isolate_invalid_records(body: bytes, record_type: type[Message]) -> Iterator[ScopeGroup]:
    """Split the request into serialized records, and parse or repair each one separately."""
    repairer = MessageRepairer()
    reported_count = 0

    def parse_message(message_type: type[Message], data: bytes) -> Message | InvalidRecord:
        message = message_type()
        try:
            repairer.parse_message(message, data)
        except DecodeError:
            return InvalidRecord(_INVALID_PROTOBUF)
        return message

    for resource_group in _extract_field(body, _RESOURCE_GROUPS_FIELD):
        resource = parse_message(Resource, b"".join(_extract_field(resource_group, _RESOURCE_FIELD)))
        for scope_group in _extract_field(resource_group, _SCOPE_GROUPS_FIELD):
            scope = parse_message(InstrumentationScope, b"".join(_extract_field(scope_group, _SCOPE_FIELD)))
            serialized_records = _extract_field(scope_group, _RECORDS_FIELD)
            if isinstance(resource, InvalidRecord) or isinstance(scope, InvalidRecord):
                invalid_record = InvalidRecord(f"{_INVALID_PROTOBUF} in its resource or scope")
                yield ScopeGroup(Resource(), InstrumentationScope(), [invalid_record] * len(serialized_records))
            else:
                records = [parse_message(record_type, data) for data in serialized_records]
                yield ScopeGroup(resource, scope, records, repairer.replacement_count - reported_count)
                reported_count = repairer.replacement_count


def _extract_field(serialized_message: bytes, field_number: int) -> list[bytes]:
    """Return each occurrence of a message field, still serialized."""
    return [
        field.data
        for field in list_wire_fields(serialized_message)
        if field.field_number == field_number and field.wire_type == _LENGTH_DELIMITED_WIRE_TYPE
    ]
