"""Find ids and user names derived from a person's name, such as `anya_garcia_5901`, `j.okafor` and `MariaRossi88`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse, pairwise

from tracesieve.redaction.core.field_categories import is_person_role
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.source_code import SOURCE_FILE_EXTENSIONS
from tracesieve.redaction.names.lexicon import EVERYDAY, FAMILIAR, POPULAR, UNKNOWN_WORD, load_lexicon, lookup_word
from tracesieve.redaction.names.words import (
    CALENDAR_WORDS,
    NON_ASCII_BYTES,
    NON_NAME_TERMS,
    build_separator_table,
    is_ordinary_word,
    rate_as_name,
)

HANDLE_PREFILTER = r"[A-Za-zÀ-ɏ]{2}[_.-][A-Za-zÀ-ɏ]{2}|[a-z]{2}[_.-]?\d\d|[a-z][A-Z][a-z]"
SPELLED_NAME_PREFILTER = r"\b(?:[A-Za-z]-){3}"

_SEPARATORS_TO_SPACES = build_separator_table(b"_.-" + NON_ASCII_BYTES)
_INNER_SEPARATOR = re.compile(r"[_.0-9-](?<=[A-Za-zÀ-ɏ]{2}.)[A-Za-zÀ-ɏ0-9]")
_REVERSED_PREFIX = re.compile(r"[\wÀ-ɏ]{1,40}", re.ASCII)
_TOKEN = re.compile(r"[\wÀ-ɏ]++(?:[.-][\wÀ-ɏ]++)*+", re.ASCII)
_PARTS = re.compile(r"[A-Z]?[a-zß-ɏ]+|[A-Z]+(?![a-z])|\d+")
_RANDOM_ID = re.compile(r"(?:[a-z]+[_-])?[0-9a-f-]{8,}|.*\d[a-z]+\d.*", re.IGNORECASE)
_INNER_CAPITALS = re.compile(r"[a-z\d][A-Z]|[A-Z]{2}[a-z]")
_EXTENSION = re.compile(r"\.(?:com|org|net|io|pdf|docx?|xlsx?|csv|txt|jpe?g|png|json|html?|md|py)$")
_SPELLED_WORD = re.compile(r"(?<![\w-])(?:[A-Za-z]-){3,30}+[A-Za-z](?![\w-])", re.ASCII)
_CAPITALISED_PART = re.compile(r"(?<![^\W_])[A-Z][a-zß-ɏ]{2,}(?![^\W_])")
_ASCII_WORDS = re.compile(r"[A-Za-z_.-]++")
_VERSION = re.compile(r"_\d++\.\d|\.so\.\d")  # As in the file names `systemd-sysv_252.38-1` and `libssl.so.3`.
_SOURCE_FILE_EXTENSION = re.compile(rf"\.(?:{SOURCE_FILE_EXTENSIONS})$")
# Numbers that are no evidence of a user, as in `pam-libs-1.6.0`, `ssh_host_ed25519_key` and `SIM145_trunk`.
_TECHNICAL_NUMBER = re.compile(r"-\d++\.\d|ed25519|sha\d|x86_64|[A-Z]{2}\d++_")
_YEAR = re.compile(r"(?:19|20)\d\d")
_MAX_HANDLE_LENGTH = 60
_MIN_DEDUPLICATED_LENGTH = 1000


def find_handles(text: str) -> Iterator[EntityMatch]:
    """Yield the tokens in `text` that are derived from a name, without any file extension."""
    if len(text) < _MIN_DEDUPLICATED_LENGTH:
        return _iter_handles(text)
    # Few texts have a handle, and their distinct tokens other than words are much shorter than the text.
    tokens = set(filterfalse(bytes.isalpha, text.encode().translate(_SEPARATORS_TO_SPACES).split()))
    return _iter_handles(text) if any(_iter_handles(b" ".join(tokens).decode())) else iter(())


def _iter_handles(text: str) -> Iterator[EntityMatch]:
    offset = 0
    # Searching for a separator and expanding it to its token is faster than testing every word.
    for separator in _INNER_SEPARATOR.finditer(text):
        position = separator.start()
        if position < offset:
            continue
        prefix = _REVERSED_PREFIX.match(text[max(offset, position - 40) : position][::-1])
        if not prefix or not (token := _TOKEN.match(text, position - prefix.end())):
            continue
        offset = token.end()
        if len(token[0]) <= _MAX_HANDLE_LENGTH and (length := _get_handle_length(token[0])):
            start = token.end() - len(token[0].lstrip("_"))
            yield EntityMatch(start, token.start() + length, "USER_ID", "an id built from a name")
        elif "_" in token[0] and not token[0].islower() and not _is_code_name(token):
            # A capital inside a snake-case token, as in `fare_for_Rustam`, shows that a value was inserted.
            for part in _CAPITALISED_PART.finditer(text, *token.span()):
                if rate_as_name(part[0]) == 2 and not token[0].istitle():
                    yield EntityMatch(*part.span(), "PERSON", "a name inside an id")


def _is_code_name(token: re.Match[str]) -> bool:
    """Return whether `token` names a source file or a member of a namespace."""
    return bool(_SOURCE_FILE_EXTENSION.search(token[0])) or token.string.endswith("::", 0, token.start())


@lru_cache(maxsize=20_000)
def _get_handle_length(token: str) -> int:
    if _ASCII_WORDS.fullmatch(token):  # Without a number, a given name must precede the last word.
        lexicon = load_lexicon()
        if not any(lexicon.get(word.lower()).given_name for word in _PARTS.findall(token)[:-1]):
            return 0
    stem = _EXTENSION.sub("", token).rstrip("_")
    return len(stem) if is_handle(stem) else 0


def is_handle(token: str, is_user_context: bool = False) -> bool:
    """Return whether `token` is derived from a person's name.

    Args:
        token: An id or a user name.
        is_user_context: Whether a key or a sign such as `@` already shows that the token identifies a user. One
            name-like word is then sufficient.
    """
    parts = _PARTS.findall(token)
    words = [part.lower() for part in parts if not part.isdigit()]
    digit_count = max((len(part) for part in parts if part.isdigit()), default=0)
    if not words or _RANDOM_ID.fullmatch(token) or _VERSION.search(token):
        return False
    if len(_INNER_CAPITALS.findall(token)) > 2:
        return False  # A random id or a class name.
    if not CALENDAR_WORDS.isdisjoint(words) and any(_YEAR.fullmatch(part) for part in parts) and not is_user_context:
        # A month beside a year is a date, as in a file's name, unless it is a given name before a surname.
        words = [word for word in words if word not in CALENDAR_WORDS] if "_" not in token or len(words) > 2 else words
        digit_count = digit_count if "_" in token else 0
    if "." in token and _INNER_CAPITALS.search(token) and not is_user_context:
        return False  # A member of a module or an object.
    if token.isupper() and digit_count and "-" in token and not is_user_context:
        return False  # A product code or a ticket.
    if "-" in token and not digit_count and token[0].isupper():
        return False  # A hyphenated name, which is replaced word by word.
    if _TECHNICAL_NUMBER.search(token) and not is_user_context:
        digit_count = 0
    if any(_is_name_pair(first_word, last_word, digit_count) for first_word, last_word in pairwise(words)):
        return True
    is_numbered = digit_count >= 3 or (digit_count == 2 and len(parts) == 3 and parts[2].isdigit() and len(token) > 12)
    if len(words) == 2 and is_numbered and "_" in token and token.islower() and all(map(_is_name_or_unknown, words)):
        return True
    if (
        len(words) == 2
        and is_numbered
        and "_" in token
        and token.islower()
        and digit_count > 2
        and _is_word_like_name(*words)
    ):
        return True
    if is_user_context and len(words) == 2 and digit_count and _has_only_name_words(words):
        return True
    if is_user_context:
        return any(
            _is_name(word) or (len(word) > 3 and _is_name_or_unknown(word) and token[1:].islower()) for word in words
        )
    if len(words) == 1 and digit_count >= 2 and len(parts) == 2 and token[1:].islower():
        word = words[0]
        is_popular_given_name = len(word) > 3 and _is_name(word) and lookup_word(word).given_name == POPULAR
        return is_popular_given_name or _is_concatenated_name(word)
    return False


def is_full_name_handle(token: str) -> bool:
    """Return whether `token` has two words that can be a given name and a surname, even rare ones."""
    words = [part for part in _PARTS.findall(token) if not part.isdigit()]
    return len(words) == 2 and all(lookup_word(word).is_listed_name for word in words) and _is_word_like_name(*words)


def is_handle_in_code(text: str, entity: EntityMatch) -> bool:
    """Return whether the handle `entity` is unlikely to be an identifier: a full name, usually with a number."""
    token = text[entity.start : entity.end]
    parts = _PARTS.findall(token)
    entries = [lookup_word(part) for part in parts if not part.isdigit()]
    if len(entries) != 2 or not token[1:].islower():
        return False
    if len(parts[-1]) >= 3 and parts[-1].isdigit() and "_" in token:
        return any(entry.is_listed_name and entry.frequency < FAMILIAR for entry in entries)
    is_popular_pair = entries[0].given_name == POPULAR and entries[1].surname == POPULAR
    return is_popular_pair and entries[0].frequency < FAMILIAR


def find_spelled_names(text: str) -> Iterator[EntityMatch]:
    """Yield names that are spelled letter by letter, such as `K-O-W-A-L-S-K-I`."""
    for match in _SPELLED_WORD.finditer(text):
        word = match[0].replace("-", "").lower()
        if _is_name_or_unknown(word):
            yield EntityMatch(*match.span(), "PERSON", "a name spelt out", word)


def contains_full_name(text: str) -> bool:
    """Return whether a given name is directly followed by a surname in `text`, in any letter case."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    return any(_is_name_pair(first_word, last_word, 0) for first_word, last_word in pairwise(words))


def _is_name_pair(first_word: str, last_word: str, digit_count: int) -> bool:
    """Return whether the words are a given name and a surname, in a token with a number of `digit_count` digits."""
    if len(first_word) < 2 or len(last_word) < 2 or last_word in NON_NAME_TERMS:
        return False
    if digit_count < 3 and first_word.isascii() and not load_lexicon().get(first_word, UNKNOWN_WORD).given_name:
        return False  # This rejects most identifiers without the slower lookups below.
    if lookup_word(f"{first_word} {last_word}").location:
        return False
    first_entry, last_entry = lookup_word(first_word), lookup_word(last_word)
    is_popular_pair = (
        first_entry.given_name == POPULAR
        and last_entry.surname == POPULAR
        and not (is_ordinary_word(first_word) and is_ordinary_word(last_word))
    )
    if digit_count >= 3:  # A long number is itself evidence, so weaker names suffice, as in `will_park_2041`.
        is_first_uncommon = first_entry.frequency < FAMILIAR
        if first_entry.given_name and not is_ordinary_word(first_word):
            is_surname = last_entry.surname == POPULAR or (bool(last_entry.surname) and is_first_uncommon)
            return is_surname or not last_entry.frequency
        is_popular_surname = last_entry.surname == POPULAR and not is_ordinary_word(last_word)
        if is_popular_surname and is_first_uncommon and first_word not in NON_NAME_TERMS:
            return True
        has_evidence = first_entry.given_name == POPULAR or last_entry.surname
        if first_entry.given_name and has_evidence and _is_name_or_unknown(last_word):
            return True
        return is_popular_pair
    if digit_count == 2 and is_popular_pair:
        return True
    if not (first_entry.given_name and last_entry.surname):
        return False
    if is_ordinary_word(first_word) or is_ordinary_word(last_word):
        return False
    return (
        POPULAR in (first_entry.given_name, last_entry.surname)
        and min(first_entry.frequency, last_entry.frequency) < FAMILIAR
        and len(first_word + last_word) > 5
    )


def _has_only_name_words(words: list[str]) -> bool:
    """Return True for `river_bell`, and False for `test_user`."""
    return any(map(rate_as_name, words)) and not any(is_person_role(word) or word in NON_NAME_TERMS for word in words)


def _is_word_like_name(first_word: str, last_word: str) -> bool:
    """Return whether one word is mostly used as a name and the other can be one, as in `wren_okafor`."""
    roles = [rate_as_name(word) for word in (first_word, last_word)]
    return min(roles) >= 1 and sum(roles) >= 3


def _is_name(word: str) -> bool:
    entry = lookup_word(word)
    return len(word) > 2 and entry.frequency < FAMILIAR and entry.is_listed_name and not is_ordinary_word(word)


def _is_name_or_unknown(word: str) -> bool:
    if len(word) <= 2 or word in NON_NAME_TERMS:
        return False
    return _is_name(word) or (lookup_word(word) == UNKNOWN_WORD and not _is_everyday_compound(word))


def _is_everyday_compound(word: str) -> bool:
    return any(
        lookup_word(word[:index]).frequency == EVERYDAY and lookup_word(word[index:]).frequency == EVERYDAY
        for index in range(3, len(word) - 2)
    )


def _is_concatenated_name(word: str) -> bool:
    """Return whether `word` is a name without a separator, such as `anyagarcia` or `agarcia`."""
    if lookup_word(word).frequency:
        return False
    if len(word) > 5 and lookup_word(word[1:]).surname == POPULAR and _is_name(word[1:]):
        return True
    return any(_is_name_pair(word[:index], word[index:], 0) for index in range(3, len(word) - 2))
