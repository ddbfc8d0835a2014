"""JSON encoding that raises `MemoryError` when memory runs out.

msgspec's `encode` and `encode_lines` crash the process if their output buffer cannot grow (msgspec 0.23). Its
`encode_into` does not, and is as fast. Use these functions for any value whose size a sender controls.
"""

from collections.abc import Iterable
from typing import Any

import msgspec

_DEFAULT_ENCODER = msgspec.json.Encoder()
_END_OFFSET = -1


def encode_json(value: Any, encoder: msgspec.json.Encoder = _DEFAULT_ENCODER) -> bytes:
    """Return `value` as JSON in UTF-8. Pass an `encoder` to set msgspec's options."""
    buffer = bytearray()
    encoder.encode_into(value, buffer)
    return bytes(buffer)


def encode_json_text(value: Any, encoder: msgspec.json.Encoder = _DEFAULT_ENCODER) -> str:
    """Like `encode_json`, but return a string."""
    buffer = bytearray()
    encoder.encode_into(value, buffer)
    return buffer.decode()


def encode_as_text(value: Any) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else encode_json_text(value)


def encode_json_lines(values: Iterable[Any]) -> bytes:
    """Return `values` as newline-delimited JSON."""
    buffer = bytearray()
    for value in values:
        _DEFAULT_ENCODER.encode_into(value, buffer, _END_OFFSET)
        buffer += b"\n"
    return bytes(buffer)
