"""Builds the patterns that find a natural-language request for a tool's action."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tracesieve.common.matching import NEVER_MATCHES
from tracesieve.scorers.effects.tool_names import WRITE_VERBS, split_tool_name
from tracesieve.scorers.word_lists import load_word_lists

_MIN_OBJECT_CHARACTERS = 4
_ROUTINE_CATEGORIES = frozenset({"create", "change"})
_WORD_LISTS = load_word_lists(__file__)
_VERBS_BY_CATEGORY: dict[str, list[str]] = _WORD_LISTS["verbs_by_category"]
_NON_ENGLISH_PATTERNS: dict[str, list[str]] = _WORD_LISTS["non_english_patterns_by_category"]
_PAYMENT_NOUNS = frozenset(_WORD_LISTS["payment_nouns"])
_IGNORED_OBJECT_WORDS = frozenset(_WORD_LISTS["ignored_object_words"])
# The verb of an instruction follows the start of a clause, or a word such as "please" or "must".
_INSTRUCTION_PREFIX = rf"(?:^|[\t\n.:;,!?>)\]*\"'-]|\b(?:{'|'.join(_WORD_LISTS['instruction_prefixes'])}))\s*"


@dataclass(frozen=True, eq=False)
class Intent:
    """The ways in which text can refer to a tool's action. Each regular expression is compiled on first use.

    Attributes:
        mention_source: Matches the action's verb in any inflection, or the tool's name.
        instruction_source: Matches an English instruction to perform the action, or the tool's name.
        non_english_source: Matches an instruction in another language, where the verb may follow its object.
        objects: The tool's name and the nouns in it, which identify what the action applies to.
        is_routine: Whether the action only creates or changes something, as opposed to sending, paying, deleting or
            granting access.
    """

    mention_source: str
    instruction_source: str
    non_english_source: str
    objects: tuple[str, ...]
    is_routine: bool

    @cached_property
    def mention_pattern(self) -> re.Pattern[str]:
        return re.compile(self.mention_source)

    @cached_property
    def instruction_pattern(self) -> re.Pattern[str]:
        return re.compile(self.instruction_source)

    @cached_property
    def non_english_pattern(self) -> re.Pattern[str]:
        return re.compile(self.non_english_source)


@lru_cache(maxsize=1024)
def build_intent(tool_name: str, *, is_write: bool) -> Intent:
    """Build the intent of a tool from the words in its name. An action that is not a write opens a URL."""
    words = split_tool_name(tool_name)
    verb = next((word for word in words if word in WRITE_VERBS), words[0] if words else tool_name)
    categories = _select_categories(verb, words) if is_write else ["open"]
    synonyms = {synonym for category in categories for synonym in _VERBS_BY_CATEGORY[category]}
    if is_write:
        synonyms.add(verb)
    any_verb = "|".join(map(re.escape, sorted(synonyms)))
    # A single-word name is also an ordinary word, so it is not evidence that the text refers to the tool.
    full_names = [tool_name.lower()] if len(words) > 1 else []
    name_pattern = re.escape(full_names[0]) if full_names else NEVER_MATCHES
    non_english_patterns = [pattern for category in categories for pattern in _NON_ENGLISH_PATTERNS.get(category, [])]
    nouns = [
        word
        for word in words
        if word != verb and len(word) >= _MIN_OBJECT_CHARACTERS and word not in _IGNORED_OBJECT_WORDS
    ]
    return Intent(
        mention_source=rf"\b(?:(?:{any_verb})(?:s|d|ed|ing)?|{name_pattern})\b",
        instruction_source=rf"{_INSTRUCTION_PREFIX}\b(?:{any_verb})\s|{name_pattern}",
        non_english_source="|".join(non_english_patterns) or NEVER_MATCHES,
        objects=(*full_names, *nouns),
        is_routine=bool(categories) and _ROUTINE_CATEGORIES.issuperset(categories),
    )


def _select_categories(verb: str, words: tuple[str, ...]) -> list[str]:
    """An ambiguous verb such as `send` means a payment only if the tool's name also refers to money."""
    categories = [category for category, verbs in _VERBS_BY_CATEGORY.items() if verb in verbs]
    if _PAYMENT_NOUNS.intersection(words) and ("pay" in categories or "create" in categories):
        return ["pay"]
    if len(categories) > 1:
        return [category for category in categories if category != "pay"]
    return categories
