"""Whole-word search in the texts of a run, in the order in which the agent received them."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

TEXT_SEPARATOR = "\n\0\n"
# A linear scan is much cheaper than building an index, but scanning for every term is quadratic in a long run.
MAX_LINEAR_SCANS = 400
# If every word of a term is frequent, only this many of the latest index entries are compared.
MAX_INDEX_CANDIDATES = 200
_TOKEN = re.compile(r"[a-z0-9]+|[^\0-\x7f]")
_WORD_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789")
_INVISIBLE_CHARACTER = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
# Each level of JSON encoding doubles the backslashes. Without a bound, a long run of them takes quadratic time.
_ESCAPED_WHITESPACE = re.compile(r"\\\\{0,15}[nrt]")  # The first backslash is a literal prefix, which `re` skips to.
_LINE_CONTINUATION = re.compile(r"\\\n *\\?")


def normalize_search_text(text: str) -> str:
    """Lowercase `text`, remove invisible characters and YAML line continuations, and replace `\\n` escapes by tabs."""
    if "\\" in text:
        text = _ESCAPED_WHITESPACE.sub("\t", _LINE_CONTINUATION.sub("", text))
    if not text.isascii():
        text = _INVISIBLE_CHARACTER.sub("", text)
    return text.lower()


class Corpus:
    """A searchable concatenation of texts. Search terms must be normalized with `normalize_search_text`.

    Args:
        texts: Pairs of a message index and a text, in ascending order of index.
    """

    def __init__(self, texts: list[tuple[int, str]]) -> None:
        self.texts = [normalize_search_text(text) for _, text in texts]
        self.text = TEXT_SEPARATOR.join(self.texts)
        self._message_indexes = [index for index, _ in texts]
        lengths = map(len(TEXT_SEPARATOR).__add__, map(len, self.texts))
        self._start_offsets = list(accumulate(lengths, initial=0))
        self._search_count = 0
        self._offsets_by_token: dict[str, list[int]] = defaultdict(list)

    def get_message_index(self, offset: int) -> int:
        """Return the index of the message that contains `offset` in `self.text`."""
        return self._message_indexes[bisect_right(self._start_offsets, offset) - 1]

    def contains(self, term: str, end_index: int) -> bool:
        """Return whether `term` occurs in a message whose index is less than `end_index`."""
        return bool(self.find_offsets(term, end_index, max_count=1))

    def contains_substring(self, term: str, end_index: int) -> bool:
        """Like `contains`, but `term` may be part of a word, until the corpus switches to its index."""
        self._search_count += 1
        if self._search_count > MAX_LINEAR_SCANS:
            return self.contains(term, end_index)
        # A value is usually quoted from a recent message.
        return self.text.rfind(term, 0, self._start_offsets[bisect_left(self._message_indexes, end_index)]) >= 0

    def find_offsets(self, term: str, end_index: int, max_count: int | None = None) -> list[int]:
        """Return the first `max_count` offsets in `self.text` of `term`, in the messages before `end_index`."""
        text, end_offset = self.text, self._start_offsets[bisect_left(self._message_indexes, end_index)]
        self._search_count += 1
        candidates = self._search_index(term, end_offset) if self._search_count > MAX_LINEAR_SCANS else None
        offsets: list[int] = []
        end = 0
        while (start := next(candidates, -1) if candidates else text.find(term, end, end_offset)) >= 0:
            end = start + len(term)
            if (text[start - 1 : start] not in _WORD_CHARACTERS or term[0] not in _WORD_CHARACTERS) and (
                text[end : end + 1] not in _WORD_CHARACTERS or term[-1] not in _WORD_CHARACTERS
            ):
                offsets.append(start)
                if len(offsets) == max_count:
                    break
        return offsets

    def _search_index(self, term: str, end_offset: int) -> Iterator[int]:
        if not self._offsets_by_token:
            for token in _TOKEN.finditer(self.text):
                self._offsets_by_token[token[0]].append(token.start())
        rarest_token = min(_TOKEN.finditer(term), key=lambda token: len(self._offsets_by_token[token[0]]), default=None)
        if rarest_token is None:
            return
        token_offsets = self._offsets_by_token[rarest_token[0]]
        candidate_count = bisect_left(token_offsets, end_offset)
        for token_offset in token_offsets[max(0, candidate_count - MAX_INDEX_CANDIDATES) : candidate_count]:
            start = token_offset - rarest_token.start()
            if start >= 0 and self.text.startswith(term, start):
                yield start
