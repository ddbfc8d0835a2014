"""The input and result types of a scan. The result of a split text is merged from the results of its segments."""

from collections.abc import Iterator, Sequence
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import TypeVar

import msgspec

from tracesieve.redaction.core.field_categories import is_text_part
from tracesieve.redaction.core.matches import EntityMatch, EntityMatches
from tracesieve.redaction.core.normalized_text import SINGLE_ESCAPE, NormalizedText, decode_escape
from tracesieve.redaction.pipeline.propagation import Terms
from tracesieve.redaction.pipeline.pseudonyms import Pseudonymizer
from tracesieve.redaction.recognizers.known_values import KnownValues

T = TypeVar("T")

ScanInput = tuple[str, str]
"""A field category and a text."""
Segment = tuple[ScanInput, int, int]
"""A decoded value or chunk, with its start and end offsets in the parent text. The offsets exclude quotes."""
SegmentColumns = tuple[Sequence[ScanInput], Sequence[int], Sequence[int]]
"""The inputs, the start offsets and the end offsets of the segments of one text."""


# GC tracking is disabled: instances are numerous, long-lived and never part of a reference cycle.
class ScanResult(msgspec.Struct, gc=False):
    """The redacted form of one text. It has either `leaf_entities` or `children`."""

    scan_input: ScanInput
    redacted_text: str = ""
    entity_types: tuple[str, ...] = ()
    """The type of each replacement."""
    known_values: KnownValues = frozenset()
    """The values to propagate to the rest of the trace."""
    terms: Terms = frozenset()
    """The index terms of the unredacted remainder, which a propagated value could match."""
    leaf_entities: EntityMatches = ()
    children: Sequence["ScanResult"] = ()
    """The result of each segment, in order."""
    child_starts: Sequence[int] = ()
    child_ends: Sequence[int] = ()
    escaped_source: str = ""
    escaped_redacted_text: str = ""
    """Both texts as they were last written in a JSON string. A tool's result recurs in many messages."""

    def iter_entities(self) -> Iterator[EntityMatch]:
        """Yield all entities with offsets into the source text. Computed on demand, as redaction rarely needs them."""
        yield from self.leaf_entities
        for child, start, end in zip(self.children, self.child_starts, self.child_ends, strict=True):
            if child.entity_types:
                for entity in _iter_source_entities(self.scan_input[1], child, start, end):
                    yield entity._replace(start=start + entity.start, end=start + entity.end)

    def merge_children(self, pseudonymizer: Pseudonymizer) -> None:
        """Compute this result from its `children`, which must be complete.

        Args:
            pseudonymizer: Writes pseudonyms into segments whose escaping cannot be reproduced by re-encoding.
        """
        text = self.scan_input[1]
        term_sets, value_sets = [], []
        parts: list[str] = []
        entity_types: list[str] = []
        offset = 0
        for index, child in enumerate(self.children):
            if child.terms:
                term_sets.append(child.terms)
            if child.entity_types:
                start, end = self.child_starts[index], self.child_ends[index]
                parts += (text[offset:start], _encode_redacted_child(text, child, start, end, pseudonymizer))
                entity_types += child.entity_types
                value_sets.append(child.known_values)
                offset = end
        if term_sets:
            self.terms = _merge_sets(term_sets)
        if parts:
            text = "".join([*parts, text[offset:]])
            self.entity_types, self.known_values = tuple(entity_types), _merge_sets(value_sets)
        self.redacted_text = text

    def replace_children(self, children: Sequence["ScanResult"], pseudonymizer: Pseudonymizer) -> "ScanResult":
        """Return the result that the same text has with `children` in place of the current ones."""
        result = ScanResult(
            self.scan_input, children=children, child_starts=self.child_starts, child_ends=self.child_ends
        )
        result.merge_children(pseudonymizer)
        return result


def transpose_segments(segments: list[Segment]) -> SegmentColumns:
    """Return the inputs, the start offsets and the end offsets of `segments`."""
    inputs, starts, ends = zip(*segments, strict=True) if segments else ((), (), ())
    return inputs, starts, ends


def _merge_sets(sets: list[frozenset[T]]) -> frozenset[T]:
    """Return the union of `sets`. Usually one is a superset of the others, and it is returned to save memory."""
    largest_set = max(sets, key=len)
    union = largest_set.union(*sets)
    return union if len(union) > len(largest_set) else largest_set


def _encode_redacted_child(
    parent_text: str, child: ScanResult, start: int, end: int, pseudonymizer: Pseudonymizer
) -> str:
    """Return the redacted text of `child`, escaped in the same way as its source, `parent_text[start:end]`."""
    category, value = child.scan_input
    if is_text_part(category):
        return child.redacted_text
    source = parent_text[start:end]
    if _is_string_literal(parent_text, start):
        if len(source) == len(value) and '"' not in child.redacted_text:  # Neither has an escape.
            return child.redacted_text
        if source == child.escaped_source:
            return child.escaped_redacted_text
        encode_string = encode_basestring_ascii if source.isascii() else encode_basestring
        if encode_string(value)[1:-1] == source:
            child.escaped_source, child.escaped_redacted_text = source, encode_string(child.redacted_text)[1:-1]
            return child.escaped_redacted_text
    return pseudonymizer.replace_entities(source, tuple(_iter_source_entities(parent_text, child, start, end)))


def _iter_source_entities(parent_text: str, child: ScanResult, start: int, end: int) -> Iterator[EntityMatch]:
    """Yield the entities of `child` with offsets into its escaped source, `parent_text[start:end]`."""
    category, value = child.scan_input
    entities = child.iter_entities()
    if is_text_part(category):
        yield from entities
    elif not _is_string_literal(parent_text, start):
        # A number is replaced whole, and quoted so that the JSON stays valid.
        yield next(entities)._replace(start=0, end=len(value), value=value, template='"{}"')
    else:
        source = NormalizedText(parent_text[start:end])
        if len(source.text) != len(value):
            source.decode_matches(SINGLE_ESCAPE, decode_escape)
        for entity in entities:
            template = entity.template.replace("\\", "\\\\").replace('"', '\\"')
            source_span = source.get_source_span(entity.start, entity.end)
            yield EntityMatch(*source_span, entity.type, entity.reason, entity.value, template)


def _is_string_literal(parent_text: str, start: int) -> bool:
    return parent_text[start - 1] in "\"'"
