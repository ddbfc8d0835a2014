"""Restore the capitals of names typed in lower case, so that one detector handles cased and uncased text."""

import re
from bisect import bisect_left
from functools import cache

from tracesieve.redaction.core.normalized_text import NAME_MARKER
from tracesieve.redaction.core.source_code import TextKindMap
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.lexicon import (
    EVERYDAY,
    FAMILIAR,
    POPULAR,
    UNKNOWN_WORD,
    LexiconEntry,
    load_everyday_words,
    lookup_word,
)
from tracesieve.redaction.names.prefilter import is_name_trigger, may_have_lowercase_name
from tracesieve.redaction.names.words import (
    CALENDAR_WORDS,
    LETTER,
    NON_ASCII_BYTES,
    NON_NAME_TERMS,
    PARTICLES,
    TITLES,
    build_separator_table,
)

_SEPARATORS_TO_SPACES = build_separator_table(b"_/" + NON_ASCII_BYTES)
_WORD = re.compile(
    rf"(?<![\w@/\\$#={LETTER}])(?<!\w[.'’])[{LETTER}]++(?:['’](?<=\b\w.)[{LETTER}]{{3,}}+)?"
    rf"(?![\w@/(={LETTER}]|\.\w|['’]t)",
    re.ASCII,
)
_INTRODUCTION = re.compile(r"(?:name is|name['’]s|name[:?]|call me|(?<!\d )\b(?:mr|mrs|ms|dr)\.?) +$", re.IGNORECASE)
_FUNCTION_WORDS = {word.encode() for word in load_word_set(__package__, "english_function_words")}
_MAX_UNCASED_TEXT_LENGTH = 1500
_LAST_LATIN_LETTER = "ɏ"


def is_uncased(text: str) -> bool:
    """Return whether `text` is a short message with no capitals other than its first letter and `I`."""
    return len(text) <= _MAX_UNCASED_TEXT_LENGTH and text[1:].replace("I", "").islower()


def restore_name_case(text: str, is_uncased_text: bool, kinds: TextKindMap) -> str:
    """Capitalise each lower-case word that may be a name. The result has the same length as `text`.

    Args:
        text: Normalized text.
        is_uncased_text: Whether the writer uses no capitals. If so, any unknown word in an English text may be a name;
            otherwise only a listed name may.
        kinds: Tells whether `text` is mostly code, in which lower-case words are identifiers.
    """
    if kinds.is_code or not (is_uncased_text or may_have_lowercase_name(text)):
        return text
    if is_uncased_text:
        return _capitalise_names(text, is_lowercase_english=_is_english(text))
    return "\n".join(
        _capitalise_names(line, is_lowercase_english=False) if _has_lowercase_name(line) else line
        for line in text.split("\n")
    )


def _split_words(text: str) -> list[bytes]:
    return text.encode().translate(_SEPARATORS_TO_SPACES).split()


def _has_lowercase_name(text: str) -> bool:
    return any(map(is_name_trigger, _split_words(text))) or "name is " in text


def _is_english(text: str) -> bool:
    words = _split_words(text.lower())
    return not _FUNCTION_WORDS.isdisjoint(words) or 1 < len(words) < 5 or "\n" in text


def _capitalise_names(text: str, is_lowercase_english: bool) -> str:
    capital_offsets: list[int] = []
    name_end: int | None = None
    name_ends_with_initial = False
    for match in _WORD.finditer(text):
        word = match[0]
        start, end = match.span()
        entry = lookup_word(word)
        follows_name = False
        if name_end is not None and start - name_end <= 2:
            separator = text[name_end:start]
            follows_name = separator in (" ", "-") or (name_ends_with_initial and separator == ". ")
        if word in TITLES or not (follows_name or entry.frequency < FAMILIAR or entry.given_name or entry.surname):
            continue
        follows_name = follows_name or (word in PARTICLES and text.endswith(f"{NAME_MARKER} ", 0, start))
        next_match = _WORD.match(text, end + 1) if text.startswith(" ", end) else None
        next_word = next_match[0] if next_match else ""
        may_be_truncated = end == len(text) and not follows_name and entry.given_name < POPULAR
        if may_be_truncated and _is_truncated_word(word) and not _follows_introduction(match, entry):
            continue
        if not word.islower():
            # A phone keyboard capitalises the first word automatically.
            is_name = start == 0 and entry.frequency < FAMILIAR and entry.given_name > 0
        elif follows_name:
            is_name = _is_name_continuation(word, entry, text[end : end + 1], next_word)
        else:
            is_name = _is_name_start(word, entry, next_word, is_lowercase_english) or _follows_introduction(
                match, entry
            )
        if is_name:
            name_end, name_ends_with_initial = end, len(word) == 1
            if word not in PARTICLES:
                capital_offsets.append(start)
    if not capital_offsets:
        return text
    characters = list(text)
    for offset in capital_offsets:
        characters[offset] = text[offset].upper()[0]
    return "".join(characters)


@cache
def _sort_everyday_words() -> list[str]:
    return sorted(load_everyday_words())


def _is_truncated_word(word: str) -> bool:
    """Return whether `word` is a prefix of an everyday word, and so may have been cut off by a length limit."""
    words = _sort_everyday_words()
    return words[min(bisect_left(words, word), len(words) - 1)].startswith(word)


def _follows_introduction(match: re.Match[str], entry: LexiconEntry) -> bool:
    if match[0] in CALENDAR_WORDS or not (entry.frequency < FAMILIAR or entry.is_popular_name):
        return False
    return bool(_INTRODUCTION.search(match.string, max(0, match.start() - 10), match.start()))


def _is_name_start(word: str, entry: LexiconEntry, next_word: str, is_lowercase_english: bool) -> bool:
    if len(word) < 3 or word in NON_NAME_TERMS or word in CALENDAR_WORDS or word in PARTICLES:
        return False
    if word[0] > _LAST_LATIN_LETTER and not entry.is_listed_name:
        return False  # Absence from an English lexicon is no evidence for a word in another script.
    has_next_word = next_word and next_word not in NON_NAME_TERMS
    next_entry = lookup_word(next_word) if has_next_word else LexiconEntry(frequency=EVERYDAY)
    is_next_rare = next_entry.frequency < FAMILIAR
    if entry.frequency >= FAMILIAR:
        if entry.given_name < POPULAR or entry.person_score < 3 or not next_entry.surname:
            return False
        return is_next_rare or (next_entry.surname == POPULAR and next_entry.person_score >= 7)
    if is_lowercase_english:
        return not entry.frequency or entry.is_popular_name or (bool(entry.given_name) and is_next_rare)
    if not entry.given_name:
        return entry.surname == POPULAR and not entry.frequency and len(word) > 4
    if entry.given_name == POPULAR and (not entry.frequency or entry.person_score >= 5):
        return True
    if not entry.frequency and (len(word) > 4 or entry.person_score >= 8):
        return True
    return next_entry.surname == POPULAR or (is_next_rare and bool(next_entry.surname)) or next_entry == UNKNOWN_WORD


def _is_name_continuation(word: str, entry: LexiconEntry, next_character: str, next_word: str) -> bool:
    if len(word) == 1:  # An initial.
        return next_character == "." or (bool(next_word) and not lookup_word(next_word).frequency)
    if word in PARTICLES:
        return True
    if word in NON_NAME_TERMS or word in CALENDAR_WORDS:
        return False
    if entry.frequency < FAMILIAR:
        return True
    return entry.surname == POPULAR and (entry.person_score >= 5 or next_character in ",.!")
