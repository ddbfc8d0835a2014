"""Recognize machine-formatted names: `NAKAMURA/HIROSHI MR`, HL7's `NAKAMURA^HIROSHI`, `Hiroshis-iPad`, `@author`."""

import re
from collections.abc import Iterator

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.word_lists import load_alternation
from tracesieve.redaction.names.lexicon import POPULAR, UNKNOWN_WORD, lookup_word
from tracesieve.redaction.names.words import (
    LETTER,
    NON_PERSON_SUFFIXES,
    PARTICLES,
    TITLES,
    UPPER,
    WORD,
    is_ordinary_word,
    rate_as_name,
)
from tracesieve.redaction.recognizers.base import Recognizer, build_pattern_recognizer

_TITLE = "MRS?|MS|MISS|MSTR|DR|CHD|INF"
_UPPERCASE_WORD = rf"[{UPPER}][{UPPER}'-]{{1,30}}"
_PARTICLE = "|".join(sorted(PARTICLES)).upper()
_PASSENGER = re.compile(
    rf"(?<![{LETTER}_/'-])(?P<name>(?:(?:{_PARTICLE}) ){{0,2}}(?P<family>{_UPPERCASE_WORD})/"
    rf"(?P<given>{_UPPERCASE_WORD}?)(?:(?: [{UPPER}]{{1,30}}){{1,2}}?(?= (?:{_TITLE})\b))?)"
    rf"(?P<title> (?:{_TITLE})|MRS?|MSTR|MISS)?(?![\w/'-])"
)
_PART = rf"[{LETTER}][{LETTER}'-]{{1,30}}+"
_HL7_COMPONENTS = re.compile(
    rf"(?<![\w'-])(?=(?P<family>{_PART})\^(?P<given>{_PART})(?![\w(])(?:[ ^](?P<middle>[{LETTER}]++)(?!\w))?)"
)
_HL7_NAME_FIELD = re.compile(
    rf"\b(?:PID\|\d*+(?:\|[^|\r\n]{{0,250}}+){{3}}|NK1\|\d*+|GT1\|\d*+\|[^|\r\n]{{0,250}}+)\|"
    rf"((?:[{LETTER}][{LETTER}' -]{{0,60}}+\^?){{1,3}}+)"
)
_APPLE_DEVICES = load_alternation(__package__, "apple_device_patterns")
_DEVICES = _APPLE_DEVICES + "|" + load_alternation(__package__, "other_device_patterns")
_DEVICE = re.compile(
    rf"(?<![{LETTER}])(?:(?P<first>[{LETTER}]{{2,30}}+)[-_])?"
    rf"(?!(?i:{_DEVICES})[-_])(?P<owner>[{LETTER}]{{3,30}}+)[-_]"
    rf"(?i:(?P<apple>{_APPLE_DEVICES})(?:pro|air)?|{_DEVICES})(?![a-z])"
)


def _find_passenger_names(text: str) -> Iterator[EntityMatch]:
    for match in _PASSENGER.finditer(text):
        surname, given_name = match["family"], match["given"]
        if surname.lower() in TITLES or given_name.lower() in TITLES:
            continue
        are_airport_codes = len(surname) == len(given_name) == 3
        is_route = are_airport_codes or bool(lookup_word(surname).location and lookup_word(given_name).location)
        if match["title"]:
            is_name = bool(lookup_word(given_name).given_name) or not (is_route or is_ordinary_word(given_name))
        else:
            is_name = not is_route and _is_full_name(surname, given_name)
        if is_name:
            yield from _split_components(match, "name", "a passenger's name")


def _find_hl7_names(text: str) -> Iterator[EntityMatch]:
    entities: list[EntityMatch] = []
    for match in _HL7_NAME_FIELD.finditer(text):
        entities += _split_components(match, 1, "its HL7 field")
    for match in _HL7_COMPONENTS.finditer(text):
        if _is_full_name(match["family"], match["given"]):
            groups = ["family", "given"]
            if match["middle"] and (_is_given_name(match["middle"]) or re.fullmatch("[B-HJ-Z]", match["middle"])):
                groups.append("middle")
            entities += [EntityMatch(*match.span(group), "PERSON", "an HL7 name") for group in groups]
    yield from sorted(entities)


def _find_device_owners(text: str) -> Iterator[EntityMatch]:
    for match in _DEVICE.finditer(text):
        if owner_name := _extract_owner_name(match["owner"], bool(match["apple"])):
            if match["first"] and _is_given_name(match["first"]):
                yield EntityMatch(*match.span("first"), "PERSON", "a device's owner")
            yield EntityMatch(*match.span("owner"), "PERSON", "a device's owner", owner_name)


def _extract_owner_name(word: str, is_apple_device: bool) -> str | None:
    """Return `word` without a possessive `s`, or None if it is not a name."""
    word_entry = lookup_word(word)
    if word_entry.given_name == POPULAR and not is_ordinary_word(word):
        return word
    stem = word[:-1]
    if word[-1] not in "sS" or len(stem) < 3:
        return None
    stem_entry = lookup_word(stem)
    if is_apple_device:  # Apple names a device after its owner by default, so a possessive needs less evidence.
        is_surname_or_unknown = stem_entry.surname == POPULAR or not (stem_entry.frequency or word_entry.frequency)
        if stem_entry.given_name == POPULAR or (is_surname_or_unknown and not is_ordinary_word(stem)):
            return stem
    is_distinctive = stem_entry.given_name == POPULAR or (len(stem) > 3 and not word_entry.frequency)
    return stem if _is_given_name(stem) and is_distinctive else None


def _is_given_name(word: str) -> bool:
    return bool(lookup_word(word).given_name) and not is_ordinary_word(word)


def _is_full_name(surname: str, given_name: str) -> bool:
    surname_entry, given_entry = lookup_word(surname.rpartition("-")[2]), lookup_word(given_name)
    if surname_entry.surname == POPULAR and given_entry.given_name == POPULAR:
        return not (is_ordinary_word(surname) and is_ordinary_word(given_name))
    if is_ordinary_word(surname) or is_ordinary_word(given_name):
        return False
    if min(len(surname), len(given_name)) < 3 or len(surname + given_name) < 8:
        return False
    if surname_entry.surname:
        is_unknown_word = given_entry == UNKNOWN_WORD and len(given_name) > 4
        return bool(given_entry.given_name) or (surname_entry.surname == POPULAR and is_unknown_word)
    return given_entry.given_name == POPULAR and not surname_entry.frequency and len(surname) > 4


def _is_author_name(match: re.Match[str]) -> bool:
    """After a given name, the surname can be any word, except one such as `Team`."""
    words = match["value"].split()
    return all(map(rate_as_name, words)) or (_is_given_name(words[0]) and words[-1].lower() not in NON_PERSON_SUFFIXES)


def _split_components(match: re.Match[str], group: int | str, reason: str) -> Iterator[EntityMatch]:
    offset = match.start(group)
    for component in re.finditer(r"[^/^]+", match[group]):
        yield EntityMatch(offset + component.start(), offset + component.end(), "PERSON", reason)


RECOGNIZERS = [
    Recognizer(r"[A-ZÀ-Þ]/[A-ZÀ-Þ]", _find_passenger_names),
    Recognizer(r"[A-Za-zÀ-ɏ]\^[A-Za-zÀ-ɏ]|(?:PID|NK1|GT1)\|", _find_hl7_names),
    Recognizer(rf"(?i)[a-zà-ɏ][-_](?:{_DEVICES})", _find_device_owners),
    build_pattern_recognizer(
        "PERSON",
        "an author tag",
        "@author",
        rf"@author[ \t]++(?P<value>{WORD}(?: {WORD}){{1,3}}+)(?=[ \r]*+(?:[\n,(<]|\Z))",
        _is_author_name,
    ),
]
