"""Recovers a protobuf message that the library rejects for invalid UTF-8 or for its nesting depth.

SDKs ignore a partial success, so rejecting such a record would lose it silently. An SDK that truncates a value by bytes
can split a character, and some languages' strings are arbitrary bytes.
"""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tracesieve.collector.otlp.errors import RequestTooLargeError

# A map value takes three levels of messages, so this is deeper than the maximum of `limits.nesting`.
MAX_MESSAGE_DEPTH = 98
# Each level of a repair copies its message, so the product of depth and size bounds its memory.
MAX_COPIED_BYTES = 256 << 20
MAX_REPAIRED_FIELD_COUNT = 500_000
_TOO_DEEP_MARKER = "[removed: a value nested too deeply to repair]"


def list_wire_fields(data: bytes) -> Any:
    """Return the fields of a serialized message, each with `field_number`, `wire_type` and unparsed `data`."""
    return UnknownFieldSet(Empty.FromString(data))


class MessageRepairer:
    """Repairs the messages of one request, field by field. Invalid bytes in a string become U+FFFD.

    Attributes:
        replacement_count: The number of strings so far that had invalid bytes.
    """

    def __init__(self) -> None:
        self.replacement_count = 0
        self._field_count = 0

    def parse_message(self, message: Any, data: bytes, depth: int = 0) -> None:
        """Parse `data` into the empty `message`, which is `depth` levels below the first.

        Raises:
            DecodeError: `data` is corrupt, or is another type of message.
            RequestTooLargeError: The request needs repairs to over `MAX_REPAIRED_FIELD_COUNT` fields.
        """
        try:
            message.MergeFromString(data)
        except DecodeError:
            message.Clear()
        else:
            return
        is_too_deep = depth >= MAX_MESSAGE_DEPTH or depth * len(data) > MAX_COPIED_BYTES
        if is_too_deep and message.DESCRIPTOR.name == "AnyValue":
            message.string_value = _TOO_DEEP_MARKER
            return
        for field in list_wire_fields(data):
            self._count_field()
            if descriptor := message.DESCRIPTOR.fields_by_number.get(field.field_number):
                try:
                    self._set_field(message, descriptor, field.data, depth)
                except (TypeError, ValueError, AttributeError):
                    raise DecodeError(f"{descriptor.full_name} has the wrong wire type") from None

    def _set_field(self, message: Any, descriptor: FieldDescriptor, value: Any, depth: int) -> None:
        current_value = getattr(message, descriptor.name)
        is_repeated = hasattr(current_value, "append")
        if descriptor.type == FieldDescriptor.TYPE_MESSAGE:
            self.parse_message(current_value.add() if is_repeated else current_value, value, depth + 1)
            return
        if descriptor.type == FieldDescriptor.TYPE_STRING:
            value = self._decode_text(value)
        if is_repeated:
            current_value.append(value)
        else:
            setattr(message, descriptor.name, value)

    def _decode_text(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            self.replacement_count += 1
            return data.decode(errors="replace")

    def _count_field(self) -> None:
        self._field_count += 1
        if self._field_count > MAX_REPAIRED_FIELD_COUNT:
            raise RequestTooLargeError(
                f"over {MAX_REPAIRED_FIELD_COUNT:,} fields are in records with invalid UTF-8; send smaller batches"
            )
