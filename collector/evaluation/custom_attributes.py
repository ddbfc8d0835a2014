"""Selects the application's own attributes of a run, which may explain why it failed."""

from functools import lru_cache

from tracesieve.schemas.span import Attributes
from tracesieve.scorers.word_lists import load_word_lists

MAX_ATTRIBUTE_COUNT = 24
_MAX_TEXT_LENGTH = 64
_RULES = load_word_lists(__file__)
_EXCLUDED_PREFIXES, _INCLUDED_PREFIXES = tuple(_RULES["excluded_prefixes"]), tuple(_RULES["included_prefixes"])


def select_custom_attributes(attributes: Attributes) -> dict[str, str]:
    """Return the short scalar attributes that no instrumentation library defines, except those with a pseudonym."""
    selected = {}
    for key in filter(_is_custom_key, attributes):
        value = attributes[key]
        if isinstance(value, (str, int)) and len(text := str(value)) <= _MAX_TEXT_LENGTH and "<" not in text:
            selected[key] = text.lower() if isinstance(value, bool) else text
            if len(selected) == MAX_ATTRIBUTE_COUNT:
                break
    return selected


@lru_cache(maxsize=4096)
def _is_custom_key(key: str) -> bool:
    return len(key) <= _MAX_TEXT_LENGTH and (
        key.startswith(_INCLUDED_PREFIXES) or not key.startswith(_EXCLUDED_PREFIXES)
    )
