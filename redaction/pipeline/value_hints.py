"""Describe a trace's known values with keyed hashes, so that any process can find them in the trace's stored text.

A hint has three parts: the hash of the value's anchor (its longest word), the position of the value around that anchor,
and the value's digest. Finding a value costs one cached hash for each distinct word, and not one for each substring.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from tracesieve.redaction.core.normalized_text import normalize_text
from tracesieve.redaction.pipeline.propagation import LOWERCASE_ALPHANUMERIC
from tracesieve.redaction.pipeline.pseudonyms import Pseudonymizer
from tracesieve.redaction.recognizers.known_values import KnownValue, KnownValues, to_lowercase

# Text without spaces has no word boundaries, so each non-ASCII character is an anchor of its own.
_NON_ASCII_CHARACTER = re.compile(r"[^\0-\x7f]")
_ANCHOR = re.compile(f"[a-z0-9]+|{_NON_ASCII_CHARACTER.pattern}")
_ANCHOR_HASH_LENGTH = 8
_IDENTIFIER_FLAG = "?"  # The stored form of `KnownValue.may_be_identifier`.


class HintCodec:
    """Converts between known values and hints, under the key of `pseudonymizer`. Thread-safe."""

    def __init__(self, pseudonymizer: Pseudonymizer) -> None:
        self._pseudonymizer = pseudonymizer
        self._hash_anchor = lru_cache(maxsize=30_000)(lambda anchor: pseudonymizer.compute_hmac(f"\0anchor {anchor}"))
        self._encode_value_cached = lru_cache(maxsize=5000)(self._encode_value)

    def encode_values(self, known_values: KnownValues) -> str:
        """Return the hints of `known_values`, separated by spaces."""
        return " ".join(sorted(filter(None, map(self._encode_value_cached, known_values))))

    def find_values(self, hint_lists: Sequence[str], texts: Iterable[str]) -> KnownValues:
        """Return the values that occur in `texts`, and that some but not all of `hint_lists` describe."""
        hint_sets = [set(hint_list.split()) for hint_list in hint_lists]
        hints_by_anchor_hash = defaultdict(list)
        for hint in set.union(*hint_sets) - set.intersection(*hint_sets):
            hints_by_anchor_hash[hint[:_ANCHOR_HASH_LENGTH]].append(hint)
        # Escaped quotes are by far the most frequent escapes, and are much cheaper to decode here.
        text = to_lowercase(normalize_text("\n".join(texts).replace('\\"', '"')).text)
        anchors = set(text.encode(errors="replace").translate(LOWERCASE_ALPHANUMERIC).decode().split())
        anchors.update(() if text.isascii() else _NON_ASCII_CHARACTER.findall(text))
        return frozenset(
            value
            for anchor in anchors
            for hint in hints_by_anchor_hash.get(self._hash_anchor(anchor)[:_ANCHOR_HASH_LENGTH], ())
            for value in self._match_hint(hint, anchor, text)
        )

    def _encode_value(self, known_value: KnownValue) -> str:
        value, entity_type, may_be_identifier = known_value
        anchor = max(_ANCHOR.finditer(to_lowercase(value)), key=lambda match: len(match[0]), default=None)
        if anchor is None:
            return ""
        anchor_hash = self._hash_anchor(anchor[0])
        flag = _IDENTIFIER_FLAG if may_be_identifier else ""
        position = _mask_position(anchor.start() << 8 | len(value), anchor_hash)
        return f"{anchor_hash[:_ANCHOR_HASH_LENGTH]}:{position:x}:{self._hash_value(value)}:{entity_type}{flag}"

    def _match_hint(self, hint: str, anchor: str, text: str) -> Iterator[KnownValue]:
        _, position, value_hash, flagged_type = hint.split(":")
        entity_type, flag, _ = flagged_type.partition(_IDENTIFIER_FLAG)
        anchor_offset, length = divmod(_mask_position(int(position, 16), self._hash_anchor(anchor)), 256)
        starts = (match.start() - anchor_offset for match in re.finditer(re.escape(anchor), text))
        for value in {text[start : start + length] for start in starts}:
            if self._hash_value(value) == value_hash:
                yield KnownValue(value, entity_type, bool(flag))

    def _hash_value(self, value: str) -> str:
        return self._pseudonymizer.compute_hmac(f"\0value {to_lowercase(value)}")


def _mask_position(position: int, anchor_hash: str) -> int:
    """Mask or unmask `position` with the part of `anchor_hash` that is not stored, to hide a password's length."""
    return position ^ int(anchor_hash[_ANCHOR_HASH_LENGTH:], 16)
