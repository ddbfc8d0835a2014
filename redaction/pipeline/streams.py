"""Edit the chunks of a stream by offsets into its joined text."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate

from tracesieve.redaction.core.matches import EntityMatches
from tracesieve.redaction.names.routing import get_peak_zipf
from tracesieve.redaction.pipeline.pseudonyms import Pseudonymizer
from tracesieve.redaction.pipeline.stream_finder import Stream

PARTIAL_STREAM_MARKER = "[removed: part of a stream]"
_MIN_TOKEN_COUNT = 8
_WORD = re.compile(r"[^\W\d_]{2,40}")
# Four letters exclude initials and abbreviations such as `St.`, which occur inside personal values.
_SENTENCE_END = re.compile(r"(?<=[^\W\d_]{4})[.!?]\s|[。！？।؟]")


def join_split_words(stream: Stream) -> None:
    """Move the rest of each split word to the chunk where it starts. Scanned alone, a part can look like a name."""
    if not stream.is_certain and len(stream.chunks) < _MIN_TOKEN_COUNT:
        return
    text = stream.join_chunks()
    offsets = list(accumulate(len(chunk.text) for chunk in stream.chunks))
    words = [
        (*match.span(), match[0])
        for match in _WORD.finditer(text)
        if offsets[bisect_right(offsets, match.start())] < match.end()
        and match[0][1:].islower()
        # Joining two separate values could hide a name, but they hardly ever spell a frequent word.
        and (stream.is_certain or get_peak_zipf(match[0]))
    ]
    _replace_ranges(stream, words)


def replace_stream_entities(stream: Stream, entities: EntityMatches, pseudonymizer: Pseudonymizer) -> None:
    """Put each pseudonym in the chunk where its value starts, and delete the rest of the value from later chunks.

    Args:
        stream: The chunks, which are edited in place.
        entities: Sorted entities, with offsets into the joined text of `stream`.
        pseudonymizer: Writes the pseudonyms.
    """
    replacements = [(entity.start, entity.end, pseudonymizer.format_replacement(entity)) for entity in entities]
    _replace_ranges(stream, replacements)


def remove_partial_sentences(stream: Stream) -> None:
    """Replace each sentence of `stream` that may continue in another request with `PARTIAL_STREAM_MARKER`.

    A part of a value cannot be detected, and neither can a value whose label is in the other request.
    """
    if stream.has_start and stream.has_end:
        return
    text = stream.join_chunks()
    ranges = [(0, len(text))]
    if boundaries := list(_SENTENCE_END.finditer(text)):
        ranges = [
            (0, 0 if stream.has_start else boundaries[0].end()),
            (len(text) if stream.has_end else boundaries[-1].end(), len(text)),
        ]
    if text.startswith(PARTIAL_STREAM_MARKER) and boundaries:  # An exporter's wrapper has removed that sentence.
        del ranges[0]
    _replace_ranges(stream, [(start, end, PARTIAL_STREAM_MARKER) for start, end in ranges if start < end])


def _replace_ranges(stream: Stream, replacements: list[tuple[int, int, str]]) -> None:
    """Apply sorted `(start, end, text)` `replacements`. Each text goes in the chunk where its range starts."""
    offsets = list(accumulate((len(chunk.text) for chunk in stream.chunks), initial=0))
    replacements_by_chunk = defaultdict(list)
    for start, end, text in replacements:
        index = bisect_right(offsets, start) - 1
        while offsets[index] < end:
            replacements_by_chunk[index].append((max(start - offsets[index], 0), end - offsets[index], text))
            index, text = index + 1, ""
    for index, chunk_replacements in replacements_by_chunk.items():
        chunk, parts, offset = stream.chunks[index], [], 0
        for start, end, text in chunk_replacements:
            parts += [chunk.text[offset:start], text]
            offset = end
        chunk.replace_text("".join([*parts, chunk.text[offset:]]))
