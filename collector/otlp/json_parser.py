"""Parses OTLP JSON request bodies."""

import json
import re
from typing import Any

import msgspec
from msgspec.json import Decoder

from tracesieve.collector.otlp.errors import MalformedRequestError, RequestTooLargeError
from tracesieve.collector.otlp.json_messages import ExportServiceRequest, LogRecord, Span
from tracesieve.collector.otlp.protocol import Signal
from tracesieve.collector.otlp.scope_group import InvalidRecord, ScopeGroup, list_scope_groups

MAX_CONTAINER_COUNT = 4_000_000
_MAX_ERROR_PATH_LENGTH = 120

# `strict=False` accepts numbers written as strings, which is how OTLP JSON encodes 64-bit integers.
_REQUEST_DECODER = Decoder(ExportServiceRequest[Span, LogRecord], strict=False)
_ENVELOPE_DECODER = Decoder(ExportServiceRequest[msgspec.Raw, msgspec.Raw], strict=False)
_RECORD_DECODERS: dict[Signal, Decoder[Any]] = {
    "traces": Decoder(Span, strict=False),
    "logs": Decoder(LogRecord, strict=False),
}

# The group captures an escaped backslash or a complete surrogate pair. Any other match is a lone surrogate.
_SURROGATE_ESCAPE = re.compile(r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.I)
_UNQUOTED_NON_FINITE_DOUBLE = re.compile(r'("doubleValue"\s*:\s*)(NaN|-?Infinity)')


def parse_json_request(signal: Signal, body: bytes) -> list[ScopeGroup]:
    """Parse an export request. A record that does not match the schema is returned as an `InvalidRecord`.

    Raises:
        RequestTooLargeError: The body has more than `MAX_CONTAINER_COUNT` objects and arrays.
        MalformedRequestError: The body is not JSON, or the objects that enclose the records do not match the schema.
    """
    _check_container_count(body)
    try:
        return list_scope_groups(signal, _REQUEST_DECODER.decode(body or b"{}"))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass  # One invalid record fails the whole document, and partial success needs to know which one it is.
    try:
        return _isolate_invalid_records(signal, body)
    except RecursionError:
        raise MalformedRequestError("the JSON is nested too deeply") from None
    except msgspec.ValidationError as error:
        raise MalformedRequestError(f"the JSON is not an OTLP request: {_format_validation_error(error)}") from None
    except msgspec.DecodeError as error:
        raise MalformedRequestError(f"the body is not JSON: {error}") from None


def _check_container_count(body: bytes) -> None:
    """Estimate the count from the brackets, because parsing the body would already allocate the memory."""
    if len(body) > 2 * MAX_CONTAINER_COUNT and body.count(b"{") + body.count(b"[") > MAX_CONTAINER_COUNT:
        raise RequestTooLargeError(
            f"the request has over {MAX_CONTAINER_COUNT:,} JSON objects and arrays; send smaller batches"
        )


def _isolate_invalid_records(signal: Signal, body: bytes) -> list[ScopeGroup]:
    """Split the request into raw records, and parse each one separately."""
    envelope = _ENVELOPE_DECODER.decode(_replace_invalid_tokens(body))
    return [
        group._replace(records=[_parse_record(signal, raw_record) for raw_record in group.records])
        for group in list_scope_groups(signal, envelope)
    ]


def _replace_invalid_tokens(body: bytes) -> str:
    """Replace the tokens that real exporters write and that would otherwise fail every record of the request.

    An SDK that truncates a value can split a character, which becomes U+FFFD here. Python's `json` module writes NaN
    and Infinity without the quotes that OTLP requires. Files saved on Windows may have a byte order mark.
    """
    text = body.decode(json.detect_encoding(body), errors="replace")
    text = _SURROGATE_ESCAPE.sub(lambda match: match[1] or "\ufffd", text)
    return _UNQUOTED_NON_FINITE_DOUBLE.sub(r'\1"\2"', text)


def _parse_record(signal: Signal, raw_record: msgspec.Raw) -> Any:
    try:
        return _RECORD_DECODERS[signal].decode(raw_record)
    except RecursionError:
        return InvalidRecord("values nested too deeply")
    except msgspec.DecodeError as error:
        return InvalidRecord(_format_validation_error(error))


def _format_validation_error(error: Exception) -> str:
    """Keep only the path from msgspec's message. It consists of OTLP field names; the rest may quote a value."""
    _, separator, path = str(error).rpartition(" - at ")
    return f"a value of the wrong type at {path[:_MAX_ERROR_PATH_LENGTH]}" if separator else "a value of the wrong type"
