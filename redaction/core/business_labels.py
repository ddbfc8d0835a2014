"""Recognize the labels of numbers that are not personal, such as `order number`, in keys and in text."""

import re

from tracesieve.redaction.core.languages import build_alternation, fold_text, load_languages
from tracesieve.redaction.core.normalized_text import MARKERS

_LOCAL_LABELS = build_alternation(
    spelling
    for language in load_languages().values()
    for label in map(fold_text, language.business_labels)
    for spelling in (label, re.sub("[ -]", "", label))
)
_NUMBER_WORDS = "id|number|no|code|numero|nr|номер|の?番号|[编編]?[号號][码碼]?|번호|नंबर|संख्या|رقم"
_COPULAS = "(?<![a-z])(?:is|e?st?|ist|e)|это|[是为為はが은는이가]|है|هو"
_PUNCTUATION = rf"[^a-z\d\u0400-\u1fff\u3041-\ud7af{MARKERS}]"
_LABEL = re.compile(
    r"(?:\b(?:order|tracking|invoice|product|item|sku|ticket|case|serial|transaction|booking|reservation|"
    rf"confirmation|reference|ref|build|isbn|shipment|port(?![a-z]))|(?<![a-z])(?:{_LOCAL_LABELS}))"
    rf"[а-я]{{0,3}}{_PUNCTUATION}{{0,3}}(?:(?:{_NUMBER_WORDS})s?)?(?: ?(?:{_COPULAS}))?{_PUNCTUATION}{{0,6}}$",
    re.ASCII,
)
_MAX_LABEL_LENGTH = 32


def has_business_id_label(text: str, offset: int, is_whole_text: bool = False) -> bool:
    """Return whether a label such as `order number` directly precedes `offset` in `text`.

    Args:
        text: Normalized text, or the words of a key.
        offset: The offset at which the label, with its punctuation, must end.
        is_whole_text: Whether the label must also start `text`, unlike that of `direccion envio`.
    """
    window = fold_text(text[max(0, offset - _MAX_LABEL_LENGTH) : offset])
    return bool(_LABEL.match(window) if is_whole_text else _LABEL.search(window))
