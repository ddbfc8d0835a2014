"""Recognize inline images, audio and files. They cannot be inspected, so their type, size and hash replace them."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.recognizers.base import Recognizer

_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF": "application/pdf",
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b\x08": "application/gzip",
    b"ID3": "audio/mpeg",
    b"OggS": "audio/ogg",
    b"fLaC": "audio/flac",
}
_SIGNATURE_PREFIXES = tuple(_SIGNATURES)
_RIFF_FORMS = {b"WAVE": "audio/wav", b"WEBP": "image/webp"}
_BINARY_MEDIA_TYPE = "application/octet-stream"
_DATA_URL = re.compile(r"data:([\w.+-]{1,40}/[\w.+-]{1,80})?(?:;[\w=.-]{1,40}){0,3};base64,([\w+/-]++=*+)", re.ASCII)
_BASE64 = re.compile(
    r"(?<![\w+/-])(?=[\w+/-]{16})(?:[\w+/-]{64,76}+\r?\n(?=[\w+/-]{20}|[\w+/-]*+=))*+[\w+/-]{16,}+={0,2}", re.ASCII
)
_BASE64_CHARACTER_MIX = re.compile(r"[a-z][A-Z][A-Za-z]?[A-Z\d]|\d[A-Z]{1,2}[a-z]|A{8}")
_TO_STANDARD_BASE64 = str.maketrans("-_", "+/", "\r\n=")
_CONTROL_CHARACTER = re.compile("[\x01-\x08\x0e-\x1a\x7f\ufffd]")
_MIN_BLOB_LENGTH = 256  # Shorter base64 of an unknown format is more likely an id, a signature or a cursor.
_TEXT_SAMPLE_LENGTH = 4096


def convert_bytes_to_text(data: bytes) -> str:
    """Return `data` decoded as UTF-8 if it is text, or else as a base64 data URL."""
    text = data.decode(errors="replace")
    media_type = _detect_media_type(data)
    if media_type is None and _is_text(text):
        return text
    return f"data:{media_type or _BINARY_MEDIA_TYPE};base64,{base64.b64encode(data).decode()}"


def find_data_urls(text: str) -> Iterator[EntityMatch]:
    """Yield the base64 data URLs in `text`."""
    for match in _DATA_URL.finditer(text):
        data = _decode_base64(match[2])
        yield _build_media_entity(match, match[1] or _detect_media_type(data) or _BINARY_MEDIA_TYPE, data)


def build_base64_recognizer(contains_personal_value: Callable[[str], bool]) -> Recognizer:
    """Build a recognizer for bare base64. `contains_personal_value` checks a short decoded text."""
    return Recognizer(
        r"[\w+/-]{16}",
        lambda text: _find_base64(text, contains_personal_value),
        trigger=_BASE64_CHARACTER_MIX.pattern,
    )


def _find_base64(text: str, contains_personal_value: Callable[[str], bool]) -> Iterator[EntityMatch]:
    """Yield bare base64 that encodes a known format, a long blob, or text for which `contains_personal_value` holds."""
    for match in _BASE64.finditer(text):
        if not _BASE64_CHARACTER_MIX.search(match[0]):
            continue
        data = _decode_base64(match[0])
        decoded_text = data.decode(errors="replace")
        is_blob = len(match[0]) >= _MIN_BLOB_LENGTH
        if media_type := _detect_media_type(data):
            yield _build_media_entity(match, media_type, data)
        elif not _CONTROL_CHARACTER.search(decoded_text[:-1]):
            if is_blob or contains_personal_value(decoded_text):
                yield _build_media_entity(match, "text/plain", data)
        elif is_blob:
            yield _build_media_entity(match, _BINARY_MEDIA_TYPE, data)


def _is_text(text: str) -> bool:
    sample = text[:_TEXT_SAMPLE_LENGTH]
    control_count = len(_CONTROL_CHARACTER.findall(sample)) + sample.count("\0")
    return control_count * 10 <= len(sample)


def _detect_media_type(data: bytes) -> str | None:
    if data.startswith(b"RIFF"):
        return _RIFF_FORMS.get(data[8:12])
    if not data.startswith(_SIGNATURE_PREFIXES):
        return None
    return next((media_type for signature, media_type in _SIGNATURES.items() if data.startswith(signature)))


def _decode_base64(encoded: str) -> bytes:
    """Decode standard or URL-safe base64 that may be truncated at any position."""
    characters = encoded.translate(_TO_STANDARD_BASE64)
    if len(characters) % 4 == 1:
        characters = characters[:-1]
    return base64.b64decode(characters + "==")


def _build_media_entity(match: re.Match[str], media_type: str, data: bytes) -> EntityMatch:
    template = f"[{media_type}, {len(data)} bytes, {{}}]"
    return EntityMatch(*match.span(), "MEDIA", "inline data", hashlib.sha256(data).hexdigest(), template)
