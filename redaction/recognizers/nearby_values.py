"""Find a value that is near its label but does not directly follow it, as in "Maple8442! is my password"."""

import re
from collections.abc import Sequence

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import OTHER_MARKER
from tracesieve.redaction.recognizers.base import follows_business_id_label
from tracesieve.redaction.recognizers.phrase_values import DISTINCTIVE_VALUES, VALUE_FORMS, extend_postcode

REASON = "a label in the same or the previous sentence"

_MAX_DISTANCE_BEFORE = 35
_MAX_DISTANCE_AFTER = 80
_MAX_NEXT_SENTENCE_PREFIX_LENGTH = 32
_MAX_VALUE_LENGTH = 40
_SENTENCE_END = re.compile(r"(?<=\S\S\S)[.!?]+ |[。।؟]")
_UNBROKEN_GAP = re.compile("[^,،，]{1,16}")
_RANDOM_PART = re.compile(r"\d{3}|[!#$%&*?@]")  # Unlike `Windows11`, such a value is a password in an earlier sentence.
_NUMBER = re.compile(rf"\d{{3}}|{OTHER_MARKER}")


def find_nearby_value(
    text: str, folded_text: str, label_span: tuple[int, int], category: str, business_offsets: Sequence[int]
) -> EntityMatch | None:
    """Return the first value near the label that has a distinctive form of `category`.

    Args:
        text: Normalized text.
        folded_text: The result of `fold_text` for it.
        label_span: The offsets of the label.
        category: A key of `DISTINCTIVE_VALUES`.
        business_offsets: The start of each nearby label such as `order`, which claims the numbers after it.
    """
    form, is_distinctive = VALUE_FORMS[category], DISTINCTIVE_VALUES[category]
    label_start, label_end = label_span
    start = max(0, label_start - _MAX_DISTANCE_AFTER - _MAX_VALUE_LENGTH)
    for match in form.pattern.finditer(folded_text, start, label_end + _MAX_DISTANCE_AFTER + _MAX_VALUE_LENGTH):
        end = extend_postcode(text, *match.span()) if category == "ZIP_CODE" else match.end()
        value = text[match.start() : end]
        if not (is_distinctive(value) and form.is_valid(value)) or follows_business_id_label(match):
            continue
        is_before = match.start() < label_start
        gap = text[match.end() : label_start] if is_before else text[label_end : match.start()]
        is_far_reaching = category == "SECRET" and _RANDOM_PART.search(value)
        if "\n" in gap or not _is_in_range(gap, is_before and not is_far_reaching):
            continue
        if category not in ("SECRET", "DATE_OF_BIRTH"):
            # A label that has its own number, or a number that has its own label, is not paired with another.
            context = gap + text[label_end : label_end + _MAX_DISTANCE_BEFORE] if is_before else gap
            is_claimed = any(_UNBROKEN_GAP.fullmatch(text, offset, match.start()) for offset in business_offsets)
            if (is_claimed and category != "ZIP_CODE") or _NUMBER.search(context):
                continue
        return EntityMatch(match.start(), end, category, REASON)
    return None


def _is_in_range(gap: str, is_before_label: bool) -> bool:
    sentences = _SENTENCE_END.split(gap)
    if is_before_label:
        return len(sentences) == 1 and len(gap) <= _MAX_DISTANCE_BEFORE and not gap.startswith(".")
    is_near = len(sentences) == 1 or (len(sentences) == 2 and len(sentences[1]) <= _MAX_NEXT_SENTENCE_PREFIX_LENGTH)
    return is_near and len(gap) <= _MAX_DISTANCE_AFTER
