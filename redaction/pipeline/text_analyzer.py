"""Detect personal values in single texts: by field category first, then by pattern, then by name detection.

A masked text is analyzed again until a pass finds nothing new, which makes redaction idempotent. Each step processes
all texts of a batch consecutively, while its code and tables are in the CPU cache.
"""

import re
from collections.abc import Iterator

from tracesieve.redaction.core import field_categories as categories
from tracesieve.redaction.core.matches import EntityMatch, EntityMatches
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.core.source_code import TextKind, is_in_licence_notice
from tracesieve.redaction.names.classifier import NameClassifier
from tracesieve.redaction.names.routing import load_english_words
from tracesieve.redaction.pipeline.language_rules import LanguageRules
from tracesieve.redaction.pipeline.scan_result import ScanInput
from tracesieve.redaction.pipeline.scan_state import ScanState
from tracesieve.redaction.recognizers.base import Recognizer
from tracesieve.redaction.recognizers.birth_dates import parse_date_to_iso
from tracesieve.redaction.recognizers.field_values import detect_value_type
from tracesieve.redaction.recognizers.known_values import KnownValueMatcher
from tracesieve.redaction.recognizers.questions import find_answer
from tracesieve.redaction.recognizers.registry import KEPT_TYPE, RecognizerRegistry

_MAX_ANALYSIS_PASSES = 8
_ADDRESS_TYPES = ("LOCATION", "ZIP_CODE")
_CHARACTERS_PER_BATCH = 100_000
_WARM_UP_TEXT = (
    "Hi, I’m Anya Garcia (anya_garcia_5901), born 1984-03-02. Tendai paid with the card ending in 4242.\n"
    "Address: 12 Elm Street, Suite 4, Austin, TX 78701\nWhat is your zip code? Call 415-555-0134, a@example.org\n"
    "password: Maple8442, phone number is four one five five\n"
)
# A number, a hexadecimal id, or an id that a model provider gives to a call or a message.
_OPAQUE_ID = re.compile(
    r"\d++|[0-9a-f]{8,}+(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?|(?:call|toolu|msg|resp|chatcmpl|fc)[_-][A-Za-z0-9]{20,}+"
)

Analysis = tuple[EntityMatches, str]
"""The entities of a text in order, and its masked text, which is empty unless it is natural language."""


class TextAnalyzer:
    """Runs the recognizers and name detection. A `name_classifier` of None disables name detection."""

    def __init__(self, registry: RecognizerRegistry, name_classifier: NameClassifier | None) -> None:
        self._registry = registry
        self._language_rules = LanguageRules(name_classifier)
        self.supports_chunking = not registry.has_custom_recognizers  # A custom pattern can span any line break.

    def load_english_rules(self) -> None:
        """Build what English text needs on first use, so that forked workers share it and no request waits for it."""
        if not self._registry.has_custom_recognizers:  # User code may have side effects.
            list(self.analyze_inputs([(categories.FREE_TEXT, _WARM_UP_TEXT)]))
        # RE2 builds its states on demand, and frequent words reach most of them.
        self._registry.select_recognizers([b" ".join(sorted(load_english_words())).decode()])

    def is_opaque_id(self, text: str) -> bool:
        """Return whether `text`, the value of an id's key, is a generated id, which needs no analysis."""
        return bool(_OPAQUE_ID.fullmatch(text)) and not self._registry.has_custom_recognizers

    def analyze_inputs(self, inputs: list[ScanInput]) -> Iterator[Analysis]:
        """Analyze texts, each with its field category, in batches of bounded size. No result depends on the others."""
        states: list[ScanState] = []
        batch_length = 0
        for index, scan_input in enumerate(inputs, 1):
            states.append(ScanState(scan_input))
            batch_length += len(scan_input[1])
            if batch_length >= _CHARACTERS_PER_BATCH or index == len(inputs):
                yield from self._complete_states(states, None)
                states, batch_length = [], 0

    def extend_analysis(
        self, scan_input: ScanInput, entities: EntityMatches, matcher: KnownValueMatcher
    ) -> Analysis | None:
        """Continue an analysis with values that were detected elsewhere in the trace.

        Args:
            scan_input: The text, with its field category.
            entities: The result of `analyze_inputs` for it.
            matcher: Matches the values.

        Returns:
            The new analysis, or None if none of the values is in the unredacted text.
        """
        state = ScanState(scan_input, entities)
        state.table_header = ""
        if not (matches := list(matcher.find_entities(state.normalized.text))):
            return None
        if not self._registry.keeps_values:  # Otherwise, a pass must first mask the values to keep.
            state.analyzed_text = state.normalized.text
            state.mask_entities(matches)
        return self._complete_states([state], matcher)[0]

    def _complete_states(self, states: list[ScanState], matcher: KnownValueMatcher | None) -> list[Analysis]:
        pending_states = states
        for _ in range(_MAX_ANALYSIS_PASSES):
            if not (pending_states := [state for state in pending_states if self._needs_pass(state, matcher)]):
                break
            pending_states = self._run_pass(pending_states, matcher)
        return [
            (
                self._filter_entities(state.entities) if state.entities else (),
                state.normalized.text if state.accepts_known_values else "",
            )
            for state in states
        ]

    def _needs_pass(self, state: ScanState, matcher: KnownValueMatcher | None) -> bool:
        """Return False if a pass over the changed part of a long text finds nothing."""
        excerpt = state.analyzed_text and self.supports_chunking and state.build_excerpt()
        return not excerpt or bool(self._run_pass([excerpt], matcher))

    def _filter_entities(self, entities: list[EntityMatch]) -> EntityMatches:
        return tuple(sorted([entity for entity in entities if entity.type not in self._registry.ignored_types]))

    def _run_pass(self, states: list[ScanState], known_value_matcher: KnownValueMatcher | None) -> list[ScanState]:
        """Analyze each of `states` once, and return those that changed."""
        states = list(filter(self._apply_field_category, states))
        for state in states:
            state.is_changed = False  # What the field category masks needs no further pass, as it is the first step.
            state.analyzed_text = state.normalized.text
        for recognizer, indexes in self._registry.select_recognizers([state.normalized.text for state in states]):
            for state in map(states.__getitem__, indexes):
                if entities := list(recognizer.find_entities(state.normalized.text)):
                    entities = _drop_identifiers(state, recognizer, entities)
                    state.mask_entities([_keep_if_in_licence(state, entity) for entity in entities])
        prose_states = [state for state in states if state.is_natural_language]
        self._language_rules.mask_certain_values(prose_states)
        if known_value_matcher:
            for state in states:
                if state.accepts_known_values:
                    state.mask_entities(known_value_matcher.find_entities(state.normalized.text))
        # Ambiguous candidates are decided last, when their context is final.
        undecided_states = [state for state in prose_states if state.candidates and not state.is_changed]
        self._language_rules.mask_ambiguous_names(undecided_states)
        for state in undecided_states:
            state.candidates = []
        return [state for state in states if state.is_changed]

    def _apply_field_category(self, state: ScanState) -> bool:
        """Apply the configured overrides, then the field category. Return whether any text remains to be analyzed."""
        normalized, category = state.normalized, state.category
        for recognizer in self._registry.overrides:
            state.mask_entities(recognizer.find_entities(normalized.text))
        if state.table_header:  # One pass suffices, because a replaced cell changes no other cell.
            state.mask_entities(self._registry.find_row_entities(state.table_header, normalized.text))
            state.table_header = ""
        elif state.requested_category and not state.entities:
            state.mask_entities(find_answer(normalized.text, state.requested_category))
        if state.should_match_whole_value() and (entity_type := detect_value_type(category, normalized.text)):
            state.mask_entities([EntityMatch(0, len(normalized.text), entity_type, "its key")])
        if not normalized.text.strip(MARKERS + " "):
            return False
        if category == categories.VERSION:
            return not normalized.text.replace(".", "").isdigit()
        return not (category == categories.EVENT_DATE and parse_date_to_iso(normalized.text))


def _drop_identifiers(state: ScanState, recognizer: Recognizer, entities: list[EntityMatch]) -> list[EntityMatch]:
    """Remove the `entities` that are in source code, if `recognizer` is not reliable there."""
    if recognizer.is_valid_in_code is None:
        return entities
    text, kinds = state.normalized.text, state.build_kind_map()
    return [
        entity
        for entity in entities
        if recognizer.is_valid_in_code(text, entity) or kinds.get_kind(entity.start) is TextKind.PROSE
    ]


def _keep_if_in_licence(state: ScanState, entity: EntityMatch) -> EntityMatch:
    """The header of a source file often has the address of its licence's publisher."""
    is_kept = entity.type in _ADDRESS_TYPES and is_in_licence_notice(state.normalized.text, entity.start)
    return entity._replace(type=KEPT_TYPE) if is_kept else entity
