"""The state of one text during analysis. Each match is replaced with the marker that its pseudonym would have."""

import re
from collections.abc import Iterable, Iterator

from tracesieve.redaction.core import field_categories as categories
from tracesieve.redaction.core.matches import EntityMatch, EntityMatches
from tracesieve.redaction.core.normalized_text import MARKERS, get_marker, normalize_text
from tracesieve.redaction.core.source_code import TextKindMap
from tracesieve.redaction.names import japanese
from tracesieve.redaction.names.english import AmbiguousCandidate
from tracesieve.redaction.names.prefilter import is_plain_english
from tracesieve.redaction.names.truecase import is_uncased
from tracesieve.redaction.names.words import is_ordinary_word
from tracesieve.redaction.pipeline.scan_result import ScanInput
from tracesieve.redaction.recognizers.addresses import split_address

_MAX_THING_WORDS = 4
_MIN_EXCERPTED_LENGTH = 600
_MAX_EXCERPT_SHARE = 0.7
_CONTEXT_LINES = 2
_IS_CODE_BY_CATEGORY = {categories.CHUNK: False, categories.BLOCK: False, categories.CODE_BLOCK: True}
_PROSE_CATEGORIES = {categories.FREE_TEXT, categories.LOG_VALUE, *_IS_CODE_BY_CATEGORY}
_UNREDACTED_TEXT = re.compile(rf"[^\s{MARKERS}](?:[^{MARKERS}]*[^\s{MARKERS}])?")
_NAME_BASED_ID = re.compile(r"[^\W\d_]++[_.][^\W\d_]++[_.]?\d{0,5}")
_TITLE_CASE_PHRASE = re.compile(r"(?:[A-Z\d][\w'’&.-]*+ ){1,8}+([A-Z][a-z]++)")
_SINGLE_WORD = re.compile(r"[A-Za-z]++")
_TWO_WORDS = re.compile(r"([A-Za-z]++) [A-Za-z]++")
_SINGLE_TOKEN = re.compile(rf"[^\s{MARKERS}]++")
_SPLIT_TYPES = ("PERSON", "LOCATION")
_ANY_MARKER = re.compile(f"[{MARKERS}]")


class ScanState:
    """The partially masked text of `scan_input`, and the entities found in it so far, starting with `entities`."""

    def __init__(self, scan_input: ScanInput, entities: EntityMatches = ()) -> None:
        self.category, text = scan_input
        edits = [(entity.start, entity.end, _build_mask(entity)) for entity in entities] if entities else ()
        self.normalized = normalize_text(text, edits)
        self.entities = list(entities)
        self.is_changed = False  # Whether the current pass has masked anything.
        self.analyzed_text = ""  # The text as it was before the changes that no pass has read yet.
        self.table_header = self.requested_category = ""
        # The text that the language rules last searched, and its undecided candidates.
        self.searched_text: str | None = None
        self.candidates: list[AmbiguousCandidate] = []
        if self.category in _PROSE_CATEGORIES:
            self.is_natural_language = self.accepts_known_values = True
            return
        if self.category.startswith(categories.ROWS_PREFIX):
            self.table_header = normalize_text(self.category.removeprefix(categories.ROWS_PREFIX)).text
            self.category = categories.BLOCK
        elif self.category.startswith(categories.ANSWER_PREFIX):
            self.requested_category = self.category.removeprefix(categories.ANSWER_PREFIX)
            self.category = categories.FREE_TEXT
        self.is_natural_language = _is_natural_language(self.category, text)
        # A user id can be passed as any other id by mistake.
        self.accepts_known_values = self.is_natural_language or bool(
            self.category == categories.IDENTIFIER and _NAME_BASED_ID.fullmatch(text)
        )

    def build_kind_map(self) -> TextKindMap:
        return TextKindMap(self.normalized.text, _IS_CODE_BY_CATEGORY.get(self.category))

    def build_excerpt(self) -> "ScanState | None":
        """Return the changed lines of a long English text and their neighbours, or None if that would save little."""
        if len(self.analyzed_text) < _MIN_EXCERPTED_LENGTH or self.candidates or not self.is_natural_language:
            return None
        if not categories.is_text_part(self.category) and is_uncased(self.normalized.text):
            return None
        old_lines = set(self.analyzed_text.split("\n"))
        lines = list(filter(str.strip, self.normalized.text.split("\n")))
        changed_indexes = [index for index, line in enumerate(lines) if line not in old_lines]
        indexes = {index + step for index in changed_indexes for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
        text = "\n".join([line for index, line in enumerate(lines) if index in indexes])
        # Another language is identified from the whole text.
        if not text or len(text) > _MAX_EXCERPT_SHARE * len(self.analyzed_text) or not is_plain_english(text):
            return None
        excerpt = ScanState((categories.CODE_BLOCK if self.build_kind_map().is_code else categories.BLOCK, ""))
        excerpt.normalized.text = text
        return excerpt

    def should_match_whole_value(self) -> bool:
        """Return whether the field category can cause the whole value to be replaced."""
        if self.category in categories.NON_SENSITIVE:
            return False
        # In a partly redacted address or name, the remaining text (such as a city) was kept deliberately.
        return self.category in (categories.DROP, "SECRET") or not _ANY_MARKER.search(self.normalized.text)

    def mask_entities(self, entities: Iterable[EntityMatch]) -> None:
        """Record `entities`, which must be sorted, and replace them with markers."""
        text = self.normalized.text
        edits = []
        offset = 0
        for match in entities:
            whole_value = _SINGLE_WORD if match.type in _SPLIT_TYPES else _SINGLE_TOKEN
            parts = (match,) if whole_value.fullmatch(text, match.start, match.end) else _split_entity(text, match)
            for start, end, entity_type, reason, value, template in parts:
                if start >= offset:
                    source_start, source_end = self.normalized.get_source_span(start, end)
                    value = value or text[start:end]
                    entity = EntityMatch(source_start, source_end, entity_type, reason, value, template)
                    self.entities.append(entity)
                    edits.append((start, end, _build_mask(entity)))
                    offset = end
        if edits:
            self.normalized.apply_edits(edits)
            self.is_changed = True


def _build_mask(entity: EntityMatch) -> str:
    marker = get_marker(entity.type)
    return marker if entity.template == "{}" else entity.template.replace("{}", marker)


def _is_natural_language(category: str, text: str) -> bool:
    if category == categories.THING:
        return text.count(" ") >= _MAX_THING_WORDS
    if category == categories.PRODUCT_NAME:
        # `Ralph Lauren Polo Shirt` is a product, but `Gift card for Ralph` is text.
        return not ((match := _TITLE_CASE_PHRASE.fullmatch(text)) and is_ordinary_word(match[1]))
    if category == categories.LABEL:
        return " " in text or not text.isascii()
    if category == categories.IDENTIFIER:
        return " " in text
    return category not in (categories.TECHNICAL, categories.VERSION)


def _split_entity(text: str, entity: EntityMatch) -> Iterator[EntityMatch]:
    """Yield one match per pseudonym: each word of a name, or each line of an address. Redacted text is skipped."""
    if entity.value:
        yield entity
    elif entity.type == "PERSON" and (words := _TWO_WORDS.fullmatch(text, entity.start, entity.end)):
        yield EntityMatch(entity.start, words.end(1), "PERSON", entity.reason)
        yield EntityMatch(words.end(1) + 1, entity.end, "PERSON", entity.reason)
    elif entity.type == "PERSON":
        for start, end in japanese.split_name(text, entity.start, entity.end):
            yield EntityMatch(start, end, "PERSON", entity.reason)
    elif entity.type == "LOCATION":
        yield from split_address(text, entity)
    else:
        has_marker = _ANY_MARKER.search(text, entity.start, entity.end)
        for part in _UNREDACTED_TEXT.finditer(text, entity.start, entity.end):
            if not has_marker or any(map(str.isalnum, part[0])):
                yield entity._replace(start=part.start(), end=part.end())
