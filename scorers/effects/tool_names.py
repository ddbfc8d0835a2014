"""Guesses what a tool does from the words in its name."""

import re
from functools import lru_cache

from tracesieve.scorers.effects.model import EffectKind
from tracesieve.scorers.word_lists import load_word_lists

_WORD_LISTS = load_word_lists(__file__)
READ_VERBS = frozenset(_WORD_LISTS["read_verbs"])
DESTRUCTIVE_VERBS = frozenset(_WORD_LISTS["destructive_verbs"])
WRITE_VERBS = frozenset(_WORD_LISTS["write_verbs"]) | DESTRUCTIVE_VERBS
_LEADING_WRITE_VERBS = frozenset(_WORD_LISTS["leading_write_verbs"])
_HANDOFF = re.compile(rf"\b(?:{'|'.join(_WORD_LISTS['handoff_patterns'])})")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=4096)
def classify_name(name: str) -> EffectKind:
    """Guess a tool's effect from the first known verb in `name`, or in each part of one like `find_and_replace`."""
    if is_handoff_tool(name):
        return "unknown"
    words = split_tool_name(name)
    kind: EffectKind = "unknown"
    for index, word in enumerate(words):
        if kind != "unknown" and words[index - 1] not in ("and", "or", "then"):
            continue
        if word in DESTRUCTIVE_VERBS:
            return "destructive"
        if word in WRITE_VERBS:
            kind = "write"
        elif word in READ_VERBS and kind == "unknown":
            kind = "read"
    return "write" if kind == "unknown" and words and words[0] in _LEADING_WRITE_VERBS else kind


@lru_cache(maxsize=4096)
def is_handoff_tool(name: str) -> bool:
    """Return whether the tool transfers the conversation to a person or another agent."""
    return _HANDOFF.search(" ".join(split_tool_name(name))) is not None


@lru_cache(maxsize=4096)
def split_tool_name(name: str) -> tuple[str, ...]:
    """Split a tool's name into lowercase words: `crm.sendEmail_v2` gives `crm`, `send`, `email` and `v`."""
    return tuple(word.lower() for word in _WORD.findall(name))
