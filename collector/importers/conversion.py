"""Converts the ids, times and values of other tools' exports to those of OTLP."""

import hashlib
import re
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from tracesieve.collector.dialects.parsers.values import to_number
from tracesieve.collector.importers.results import InvalidRecordError
from tracesieve.schemas.span import Attributes, Status

TRACE_ID_LENGTH = 32
SPAN_ID_LENGTH = 16
_HEX_PATTERN = re.compile("[0-9a-f]+")
_SNAKE_CASE_PATTERN = re.compile("_([a-z])")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_TIME_NS = 2**63 - 1
# A Unix time in any unit from seconds to microseconds is below this number, and one in nanoseconds is above it.
_MIN_TIME_NS = 10**17


def convert_id(value: Any, length: int, field_name: str) -> str:
    """Return `value` as an OTLP id. An id of another form is hashed, so a repeated import gives the same id.

    Args:
        value: The id as exported.
        length: The number of hexadecimal digits in the result.
        field_name: The field that `value` is from, for the error message.

    Raises:
        InvalidRecordError: `value` is missing.
    """
    if value is None or value == "":
        raise InvalidRecordError(f"a record has no `{field_name}`")
    digits = str(value).lower().removeprefix("0x").replace("-", "")
    if len(digits) == length and _HEX_PATTERN.fullmatch(digits) and digits.strip("0"):
        return digits
    return hashlib.blake2b(str(value).encode(), digest_size=length // 2).hexdigest()


def convert_parent_id(value: Any) -> str | None:
    return convert_id(value, SPAN_ID_LENGTH, "parent") if value else None


def parse_time_ns(value: Any) -> int:
    """Parse a datetime, ISO 8601 text, or a Unix time in any unit. A time with no zone is UTC. None gives 0.

    Raises:
        InvalidRecordError: `value` is not a time.
    """
    if value is None or value == "":
        return 0
    if (number := to_number(value)) is not None:
        time_ns = value if isinstance(value, int) else number
        while 1 <= time_ns < _MIN_TIME_NS:
            time_ns *= 1000
    else:
        try:
            parsed_time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        except (TypeError, ValueError):
            raise InvalidRecordError("a record has a time that is not in ISO 8601 format") from None
        time_ns = (parsed_time.replace(tzinfo=parsed_time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
    return min(max(0, int(time_ns)), _MAX_TIME_NS)


def encode_attributes(attributes: dict[str, Any]) -> Attributes:
    """Drop missing values, and encode objects and lists as JSON text, as an instrumentation would."""
    return {str(key): _encode_value(value) for key, value in attributes.items() if value is not None}


def _encode_value(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, str | int | float) for item in value):
        return value
    return value if isinstance(value, str | int | float) else msgspec.json.encode(value, enc_hook=str).decode()


def convert_to_camel_case(key: str) -> str:
    return _SNAKE_CASE_PATTERN.sub(lambda match: match[1].upper(), key)


def to_dict(value: Any) -> dict[str, Any]:
    """Return `value` if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def build_status(is_error: bool, message: Any) -> Status:
    return Status("error", str(message or "")) if is_error else Status()
