"""The analysis steps that depend on the language of a text. Each takes all the texts of a batch."""

from tracesieve.redaction.core.field_categories import LOG_VALUE, is_text_part
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.source_code import TextKind, TextKindMap
from tracesieve.redaction.names.classifier import NameClassifier
from tracesieve.redaction.names.detection import find_foreign_names, find_foreign_passages, find_names
from tracesieve.redaction.names.name_extent import is_foreign_label
from tracesieve.redaction.names.routing import Passage
from tracesieve.redaction.names.software_terms import is_software_name
from tracesieve.redaction.names.truecase import is_uncased
from tracesieve.redaction.pipeline.scan_state import ScanState
from tracesieve.redaction.recognizers.national_formats import find_national_phone_numbers


class LanguageRules:
    """Masks names and national phone numbers. A `name_classifier` of None disables name detection."""

    def __init__(self, name_classifier: NameClassifier | None) -> None:
        self._name_classifier = name_classifier

    def mask_certain_values(self, states: list[ScanState]) -> None:
        """Search each text that changed since its last search, and store its ambiguous names in `candidates`."""
        foreign_states = []
        for state in states:
            if state.normalized.text != state.searched_text:
                state.searched_text, kinds = state.normalized.text, state.build_kind_map()
                if passages := find_foreign_passages(state.normalized.text, kinds):
                    foreign_states.append((state, kinds, passages))
                elif names := self._find_names(state, kinds, [], []):
                    state.mask_entities(names)
        if foreign_states:
            self._mask_foreign_values(foreign_states)

    def mask_ambiguous_names(self, states: list[ScanState]) -> None:
        """Decide the `candidates` of `states`, whose texts have not changed since `mask_certain_values` read them."""
        if self._name_classifier:
            for state in states:
                if state.candidates:
                    text = state.normalized.text
                    if names := _drop_labels(text, self._name_classifier.select_names(text, state.candidates)):
                        state.mask_entities(_drop_software_names(state, state.build_kind_map(), names))

    def _mask_foreign_values(self, states: list[tuple[ScanState, TextKindMap, list[Passage]]]) -> None:
        texts = [(state.normalized.text, passages if self._name_classifier else []) for state, _, passages in states]
        for (state, kinds, passages), foreign_names in zip(states, find_foreign_names(texts), strict=True):
            text = state.normalized.text
            entities = _drop_labels(text, self._find_names(state, kinds, passages, foreign_names))
            for start, end, _, language in () if kinds.is_code else passages:
                if language:
                    entities += find_national_phone_numbers(text, start, end, language)
            state.mask_entities(sorted(entities))

    def _find_names(
        self, state: ScanState, kinds: TextKindMap, passages: list[Passage], foreign_names: list[EntityMatch]
    ) -> list[EntityMatch]:
        if not self._name_classifier:
            return []
        text = state.normalized.text
        is_uncased_text = not is_text_part(state.category) and state.category != LOG_VALUE and is_uncased(text)
        names, state.candidates = find_names(text, passages, foreign_names, kinds, is_uncased_text)
        return names and _drop_software_names(state, kinds, names)


def _drop_software_names(state: ScanState, kinds: TextKindMap, names: list[EntityMatch]) -> list[EntityMatch]:
    is_log_value = state.category == LOG_VALUE
    if not (is_log_value or kinds.is_code):
        return names
    return [
        name
        for name in names
        if not is_software_name(state.normalized.text, name.start, name.end)
        or (not is_log_value and kinds.get_kind(name.start) is TextKind.PROSE)
    ]


def _drop_labels(text: str, names: list[EntityMatch]) -> list[EntityMatch]:
    return [name for name in names if not is_foreign_label(text, name.start, name.end)]
