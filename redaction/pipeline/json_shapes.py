"""Split a JSON document by the layout of an earlier one with the same punctuation and keys.

Messages and tool results repeat a few shapes. For a known shape, the values are selected by their index among the
quotes, with no Python code per token. `json_tokenizer` handles every other document, and defines the result.
"""

from collections.abc import Callable, Container
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from tracesieve.redaction.core.cache import GenerationalCache
from tracesieve.redaction.core.field_categories import KeyClassifier
from tracesieve.redaction.pipeline.json_tokenizer import (
    MIN_CARD_DIGITS,
    NESTED_ARRAY,
    decode_string,
    has_value_dependent_keys,
    is_technical_key,
    tokenize_json,
)
from tracesieve.redaction.pipeline.scan_result import Segment, SegmentColumns, transpose_segments

_LAYOUT_CACHE_MEGABYTES = 16
_BYTES_PER_SEGMENT = 200
_MAX_PART_COUNT = 2000
_MAX_STRUCTURE_LENGTH = 8000
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_LONG_NUMBER = b"0" * MIN_CARD_DIGITS

_Shape = tuple[str, bytes, tuple[str, ...]]
"""The category of a document, its text outside the strings, and its keys."""


class _Layout(NamedTuple):
    """The segments that all documents of one shape have."""

    segments: list[tuple[str, int]]
    """The category of each segment, and its index in the result of `_split_at_quotes`."""
    size_bytes: int


class JsonSplitter:
    """Returns the same segments as `tokenize_json`, whose arguments `key_classifier` and `safe_keys` are."""

    def __init__(self, key_classifier: KeyClassifier, safe_keys: Container[str]) -> None:
        self._key_classifier = key_classifier
        self._safe_keys = safe_keys
        self._layouts = GenerationalCache[_Shape, _Layout](_LAYOUT_CACHE_MEGABYTES, lambda layout: layout.size_bytes)

    def split_document(self, text: str, category: str) -> SegmentColumns | None:
        """Return the segments of `text`, a field of `category`, or None if it is neither JSON nor a Python repr."""
        parts = _split_at_quotes(text) if text.startswith(("{", "[")) else []
        shape = _build_shape(category, parts) if len(parts) % 2 else None
        if shape and (layout := self._layouts.get(shape)):
            return _apply_layout(layout, text, parts)
        segments = tokenize_json(text, category, self._key_classifier, self._safe_keys)
        if segments is None:
            return None
        if shape and (layout := self._build_layout(shape, parts, segments)):
            self._layouts.put(shape, layout)
        return transpose_segments(segments)

    def _build_layout(self, shape: _Shape, parts: list[str], segments: list[Segment]) -> _Layout | None:
        """Return the layout of `segments`, or None if another document of `shape` can have a different one."""
        _, structure, keys = shape
        # A key that has not been scanned yet would stay in the layout, and cost a lookup in every document.
        if any(key not in self._safe_keys and is_technical_key(key) for key in keys):
            return None
        if has_value_dependent_keys(set(map(decode_string, keys))):
            return None
        offsets = accumulate(map(len, parts), initial=0)
        string_indexes = {offset + index: index for index, offset in enumerate(offsets) if index % 2}
        if not all(start in string_indexes for _, start, _ in segments):  # A number under a sensitive key.
            return None
        return _Layout(
            [(category, string_indexes[start]) for (category, _), start, _ in segments],
            len(structure) + sum(map(len, keys)) + _BYTES_PER_SEGMENT * max(len(keys), len(segments)),
        )


def _split_at_quotes(text: str) -> list[str]:
    """Split `text` so that the odd-indexed parts are its strings. Escaped quotes are masked, and keep their length.

    Returns:
        The parts, or an empty list if there are too many.
    """
    quote = '"' if '"' in text else "'"
    if "\\" in text:
        text = text.replace("\\\\", "\\_").replace(f"\\{quote}", "\\_")
    parts = text.split(quote, _MAX_PART_COUNT)
    return parts if len(parts) <= _MAX_PART_COUNT else []


def _build_shape(category: str, parts: list[str]) -> _Shape | None:
    structure = '"'.join(parts[::2]).encode(errors="replace").translate(_DIGITS_TO_ZERO)
    if len(structure) > _MAX_STRUCTURE_LENGTH:
        return None
    if b"00" in structure:
        if _LONG_NUMBER in structure:
            return None
        structure = structure.replace(b"0000", b"0").replace(b"00", b"0").replace(b"00", b"0")
    get_keys = _build_key_getter(structure)
    return (category, structure, get_keys(parts)) if get_keys else None


@lru_cache(maxsize=2000)
def _build_key_getter(structure: bytes) -> Callable[[list[str]], tuple[str, ...]] | None:
    """Return a function that selects the keys among the parts, or None if `structure` mixes quotes or has a table."""
    if not structure.isascii() or b"'" in structure or NESTED_ARRAY.search(structure.decode()):
        return None
    gaps = structure.decode().split('"')
    indexes = [2 * index + 1 for index, gap in enumerate(gaps[1:]) if gap.lstrip().startswith(":")]
    return itemgetter(*indexes) if len(indexes) > 1 else lambda parts: tuple([parts[index] for index in indexes])


def _apply_layout(layout: _Layout, text: str, parts: list[str]) -> SegmentColumns:
    # A part's offset is the length of the earlier parts, plus one quote for each of them.
    lengths = list(accumulate(map(len, parts), initial=0))
    inputs, starts, ends = [], [], []
    for category, index in layout.segments:
        value, start, end = parts[index], lengths[index] + index, lengths[index + 1] + index
        inputs.append((category, decode_string(text[start:end]) if "\\" in value else value))
        starts.append(start)
        ends.append(end)
    return inputs, starts, ends
