"""OTLP JSON, and its variants: Tempo's older key names, and the snake-case keys of protobuf's JSON printer."""

from typing import Any

import msgspec

from tracesieve.collector.importers.conversion import convert_to_camel_case
from tracesieve.collector.importers.results import FileRequest
from tracesieve.collector.otlp import Signal

_SIGNALS_BY_KEY: dict[str, Signal | None] = {"resourceSpans": "traces", "resourceLogs": "logs", "resourceMetrics": None}
_VARIANT_KEYS = ("batches", "resource_spans", "resource_logs", "resource_metrics")
_CURRENT_KEYS = {
    "batches": "resourceSpans",
    "instrumentationLibrarySpans": "scopeSpans",
    "instrumentationLibraryLogs": "scopeLogs",
    "instrumentationLibrary": "scope",
}
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def split_standard_document(text: str) -> list[FileRequest] | None:
    """Return the requests in a standard OTLP document without parsing its spans, or None for any other `text`."""
    try:
        members = _decode_members(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    if members.keys().isdisjoint(_SIGNALS_BY_KEY) or '"instrumentationLibrary' in text:
        return None
    return _build_requests(members)


def convert_document(document: dict[str, Any]) -> list[FileRequest] | None:
    """Return the requests in a decoded document, or None if it is no variant of OTLP."""
    keys = [key for key in (*_SIGNALS_BY_KEY, *_VARIANT_KEYS) if isinstance(document.get(key), list)]
    return _build_requests(_rename_keys({key: document[key] for key in keys})) if keys else None


def _build_requests(members: dict[str, Any]) -> list[FileRequest]:
    """Build one request for each signal, because an endpoint ignores the other signal's key."""
    return [
        FileRequest(signal, "json", msgspec.json.encode({key: members[key]}))
        for key, signal in _SIGNALS_BY_KEY.items()
        if signal and key in members
    ]


def _rename_keys(value: Any) -> Any:
    """Attribute names are values in OTLP, so every key is the name of a protocol field."""
    if isinstance(value, list):
        return [_rename_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    keys = map(convert_to_camel_case, value)
    return {_CURRENT_KEYS.get(key, key): _rename_keys(item) for key, item in zip(keys, value.values(), strict=True)}
