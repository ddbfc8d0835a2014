"""The ordered list of recognizers."""

from collections.abc import Iterator
from functools import partial

from tracesieve.redaction.core.field_categories import DROP, KeyClassifier
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.names import handles
from tracesieve.redaction.recognizers import (
    addresses,
    birth_dates,
    commands,
    contact,
    cued_names,
    custom,
    media,
    name_forms,
    national_formats,
    numbers,
    phrases,
    postcodes,
    secrets,
    speech,
)
from tracesieve.redaction.recognizers.base import Recognizer, restrict_to_prose
from tracesieve.redaction.recognizers.keyed_lines import build_keyed_line_recognizer
from tracesieve.redaction.recognizers.labels import build_label_recognizer
from tracesieve.redaction.recognizers.prefilters import RecognizerSelector
from tracesieve.redaction.recognizers.queries import build_query_recognizers
from tracesieve.redaction.recognizers.siblings import build_sibling_recognizers
from tracesieve.redaction.recognizers.tables import build_table_recognizers, find_row_entities
from tracesieve.redaction.recognizers.vertical_tables import build_vertical_table_recognizer
from tracesieve.schemas.config.redaction import RedactionConfig

KEPT_TYPE = "KEPT"


class RecognizerRegistry:
    """Holds the built-in and configured recognizers.

    Attributes:
        overrides: The configured values and patterns, which take precedence over a field's category.
        select_recognizers: Returns the recognizers that can match any of a list of texts, with those texts' indexes.
        find_row_entities: Finds the values in table rows, given the table's header and the rows.
        ignored_types: Types that are detected, so that no other recognizer matches a part of them, but not replaced.
        keeps_values: Whether the config causes any match to have one of `ignored_types`.
        has_custom_recognizers: Whether the config adds any value, pattern or Presidio recognizer.
    """

    def __init__(self, config: RedactionConfig, key_classifier: KeyClassifier) -> None:
        self.find_row_entities = partial(find_row_entities, key_classifier)
        presidio_recognizers = custom.load_presidio_recognizers(config)
        value_lists = ((config.drop_values, DROP), (config.keep_values, KEPT_TYPE))
        self.overrides = [
            *(custom.build_value_list_recognizer(values, entity_type) for values, entity_type in value_lists if values),
            *map(custom.build_custom_pattern_recognizer, config.patterns),
        ]
        self.ignored_types = {KEPT_TYPE, *(name for name, is_enabled in config.types.items() if not is_enabled)}
        self.keeps_values = bool(config.keep_values) or not all(config.types.values())
        self.has_custom_recognizers = bool(self.overrides or presidio_recognizers)
        # If two recognizers match the same text, the earlier one takes precedence.
        recognizers = [
            Recognizer(";base64,", media.find_data_urls),
            *secrets.RECOGNIZERS,
            media.build_base64_recognizer(self._contains_personal_value),
            *build_table_recognizers(key_classifier),
            *build_sibling_recognizers(key_classifier),
            build_vertical_table_recognizer(key_classifier),
            *build_query_recognizers(key_classifier),
            contact.EMAIL_RECOGNIZER,
            speech.EMAIL_RECOGNIZER,
            *numbers.RECOGNIZERS,
            national_formats.ID_RECOGNIZER,
            *national_formats.ADDRESS_RECOGNIZERS,
            phrases.RECOGNIZER,
            *birth_dates.RECOGNIZERS,
            *contact.RECOGNIZERS,
            speech.build_number_recognizer(_find_numeric_values),
            Recognizer(handles.HANDLE_PREFILTER, handles.find_handles, handles.is_handle_in_code),
            restrict_to_prose(Recognizer(handles.SPELLED_NAME_PREFILTER, handles.find_spelled_names)),
            *map(custom.wrap_presidio_recognizer, presidio_recognizers),
            *addresses.RECOGNIZERS,
            *postcodes.RECOGNIZERS,
            build_label_recognizer(key_classifier, has_drop_keys=bool(config.drop_keys)),
            build_keyed_line_recognizer(key_classifier),
            *commands.RECOGNIZERS,
            *name_forms.RECOGNIZERS,
            cued_names.RECOGNIZER,
        ]
        self.select_recognizers = RecognizerSelector(recognizers).select_recognizers

    def _contains_personal_value(self, text: str) -> bool:
        selections = self.select_recognizers([text])
        has_match = any(True for recognizer, _ in selections for _ in recognizer.find_entities(text))
        return has_match or handles.contains_full_name(text)


def _find_numeric_values(text: str) -> Iterator[EntityMatch]:
    for recognizer in (*numbers.RECOGNIZERS, *birth_dates.RECOGNIZERS, *contact.RECOGNIZERS, phrases.RECOGNIZER):
        yield from recognizer.find_entities(text)
