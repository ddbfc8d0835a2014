"""Decode escapes and character variants, and map offsets in the result back to the source text."""

import html
import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate

from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

# Each redacted value is represented by one Unicode noncharacter. A pattern can use a marker as context, such as
# "after a name", but cannot match inside a pseudonym.
NAME_MARKER, ADDRESS_MARKER, OTHER_MARKER = "\ufdd0", "\ufdd1", "\ufdd2"
MARKERS = NAME_MARKER + ADDRESS_MARKER + OTHER_MARKER


def _build_utf8_pattern(byte_prefix: str, first_byte_prefix: str) -> str:
    """Build a pattern for a UTF-8 sequence of two or three bytes, each written as a prefix and two hex digits."""
    continuation = f"{byte_prefix}[89abAB]{_HEX}"
    return f"{first_byte_prefix}[cdCD]{_HEX}{continuation}|{first_byte_prefix}[eE]{_HEX}{continuation}{continuation}"


_HEX = "[0-9a-fA-F]"
_BACKSLASHES = r"\\{1,16}"
_CODE_POINT = rf"u[dD][89abAB]{_HEX}{{2}}{_BACKSLASHES}u[dD][c-fC-F]{_HEX}{{2}}|u{_HEX}{{4}}|U000{_HEX}{{5}}"
SINGLE_ESCAPE = re.compile(rf"(\\(?:{_CODE_POINT.replace('{1,16}', '')}|x{_HEX}{{2}}|.))", re.DOTALL)
"""One level of escaping inside a JSON or Python string."""
_NESTED_ESCAPE = re.compile(
    rf"(\\(?<!\\\\)(?<!Users\\)\\*+(?:[nrt\"'/]|{_CODE_POINT}|"
    rf"{_build_utf8_pattern(_BACKSLASHES + 'x', 'x')}|x{_HEX}{{2}}|\n *+\\?))"
)
_PERCENT_ESCAPE = re.compile(f"(%(?:25)?(?:{_build_utf8_pattern('%(?:25)?', '')}|[2-7]{_HEX}|0[9aAdD]))")
_FORM_FIELD = re.compile(r"=(?<=\w=)[\w%.,'-]++(?:\+[\w%.,'-]++)++(?![@/=+])", re.ASCII)
_HTML_ENTITY = re.compile(r"(&(?:#\d{2,6}|#[xX][0-9a-fA-F]{2,5}|[A-Za-z]{2,8});)")
_INVISIBLE_OR_HALF_WIDTH = re.compile("([\u00ad\u200b-\u200d\u2060\ufeff\uff66-\uff9d][\uff9e\uff9f]?)")
_PSEUDONYM = re.compile("({})".format(re.sub(r"\?P<\w+>", "?:", PSEUDONYM_PATTERN.pattern)))
# Full-width ASCII, Unicode spaces, dashes and lone surrogates. Each is replaced by exactly one character.
_CHARACTER_VARIANTS = re.compile("[\uff01-\uff5e\u00a0\u2002-\u200a\u202f\u3000\u2010-\u2013\u2212\ud800-\udfff]+")
_CHARACTER_REPLACEMENTS = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x3000], ord(" "))
    | dict.fromkeys([*range(0x2010, 0x2014), 0x2212], ord("-"))
    | dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)
)
_LETTER_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_ESCAPE_DIGITS = re.compile(r"[uUx]([0-9a-fA-F]+)")
_MAX_CACHED_ESCAPE_LENGTH = 39

Edit = tuple[int, int, str]
"""The start offset, the end offset and the replacement text."""


class NormalizedText:
    """A text that records its edits, so that offsets can be mapped back to the source text."""

    __slots__ = ("_offset_maps", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self._offset_maps: list[_OffsetMap] = []

    def apply_edits(self, edits: Iterable[Edit]) -> None:
        """Apply `edits`, which must be sorted and must not overlap."""
        parts: list[str] = []
        replacements = []
        offset = 0
        for start, end, replacement in edits:
            parts += (self.text[offset:start], self.text[start:end])
            replacements.append(replacement)
            offset = end
        self._replace_odd_parts([*parts, self.text[offset:]], replacements)

    def decode_matches(self, pattern: re.Pattern[str], decoder: Callable[[str], str]) -> None:
        """Replace each match of `pattern` with `decoder(match)`. The pattern's only group must span the whole match."""
        parts = pattern.split(self.text)
        if len(parts) > 1:
            self._replace_odd_parts(parts, map(decoder, parts[1::2]))

    def get_source_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the offsets in the source text that correspond to `self.text[start:end]`."""
        for offset_map in reversed(self._offset_maps):
            start, end = offset_map.get_source_span(start, end)
        return start, end

    def _replace_odd_parts(self, old_parts: list[str], replacements: Iterable[str]) -> None:
        new_parts = old_parts.copy()
        new_parts[1::2] = replacements
        self.text = "".join(new_parts)
        self._offset_maps.append(_OffsetMap(old_parts, new_parts))


class _OffsetMap:
    """The start offset of each part before and after one pass of edits. Only odd-indexed parts were replaced."""

    def __init__(self, old_parts: list[str], new_parts: list[str]) -> None:
        self._old_starts = array("q", accumulate(map(len, old_parts), initial=0))
        self._new_starts = array("q", accumulate(map(len, new_parts), initial=0))

    def get_source_span(self, start: int, end: int) -> tuple[int, int]:
        old_starts, new_starts = self._old_starts, self._new_starts
        start_index = bisect_right(new_starts, start) - 1
        end_index = bisect_left(new_starts, end) - 1
        # An offset inside a replaced part expands to the boundary of that part.
        return (
            old_starts[start_index] + (0 if start_index % 2 else start - new_starts[start_index]),
            old_starts[end_index + 1] if end_index % 2 else old_starts[end_index] + end - new_starts[end_index],
        )


def get_marker(entity_type: str) -> str:
    """Return the character that represents a redacted value of `entity_type`."""
    if entity_type == "PERSON":
        return NAME_MARKER
    return ADDRESS_MARKER if entity_type == "LOCATION" else OTHER_MARKER


def normalize_text(text: str, edits: Sequence[Edit] = ()) -> NormalizedText:
    """Decode nested backslash escapes, URL encoding, HTML entities and width variants, and mark existing pseudonyms.

    Args:
        text: The source text.
        edits: Replacements to apply before decoding.
    """
    normalized = NormalizedText(text)
    if edits:
        normalized.apply_edits(edits)
    if "\\" in text:
        normalized.decode_matches(_NESTED_ESCAPE, decode_escape)
    if "+" in normalized.text:
        normalized.text = _FORM_FIELD.sub(lambda match: match[0].replace("+", " "), normalized.text)
    if "%" in normalized.text:
        normalized.decode_matches(_PERCENT_ESCAPE, _decode_percent_escape)
    if "&" in normalized.text:
        normalized.decode_matches(_HTML_ENTITY, html.unescape)
    if not normalized.text.isascii():
        normalized.decode_matches(_INVISIBLE_OR_HALF_WIDTH, _normalize_invisible_or_half_width)
        normalized.text = _CHARACTER_VARIANTS.sub(
            lambda match: match[0].translate(_CHARACTER_REPLACEMENTS), normalized.text
        )
    if "<" in normalized.text:
        normalized.decode_matches(_PSEUDONYM, lambda pseudonym: get_marker(pseudonym[1:].rpartition("_")[0]))
    return normalized


def decode_escape(escape: str) -> str:
    """Return the character that one backslash escape, of any nesting depth, represents."""
    if len(escape) > _MAX_CACHED_ESCAPE_LENGTH:
        # Collapse runs of backslashes and spaces to bound the size of the cache key.
        escape = re.sub(r"\\+| +", lambda match: match[0][0], escape)
    return _decode_short_escape(escape)


@lru_cache(maxsize=8192)
def _decode_short_escape(escape: str) -> str:
    if len(escape) == 2 and escape[1] != "\n":
        return _LETTER_ESCAPES.get(escape[1], escape[1])
    if "\n" in escape:  # A YAML line continuation.
        return ""
    codes = [int(digits, 16) for digits in _ESCAPE_DIGITS.findall(escape)]
    if not codes:
        return _LETTER_ESCAPES.get(escape[-1], escape[-1])
    if len(codes) == 1:
        return chr(codes[0])
    if codes[0] < 0x100:  # UTF-8 bytes.
        return bytes(codes).decode(errors="replace")
    return chr(0x10000 + ((codes[0] & 0x3FF) << 10 | codes[1] & 0x3FF))  # A UTF-16 surrogate pair.


def _decode_percent_escape(escape: str) -> str:
    return bytes.fromhex("".join(byte[-2:] for byte in escape.split("%"))).decode(errors="replace")


def _normalize_invisible_or_half_width(characters: str) -> str:
    """Convert half-width katakana to full width, and remove zero-width characters."""
    return unicodedata.normalize("NFKC", characters) if characters[0] > "\uff00" else ""
