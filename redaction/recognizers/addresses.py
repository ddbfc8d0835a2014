"""Recognize street addresses and their postcodes. Large cities, states and countries identify nobody and are kept."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import ADDRESS_MARKER, MARKERS
from tracesieve.redaction.core.word_lists import load_alternation, load_word_set
from tracesieve.redaction.names.lexicon import FAMILIAR, MAJOR_LOCATION, UNKNOWN_WORD, lookup_word
from tracesieve.redaction.names.routing import get_peak_zipf
from tracesieve.redaction.names.words import CALENDAR_WORDS, LETTER, UPPER, is_ordinary_word
from tracesieve.redaction.recognizers.base import Recognizer, build_context_validator, follows_business_id_label

STATE_CODES = load_alternation(__package__, "state_code_patterns")
_STREET_TYPES = load_alternation(__package__, "street_type_patterns")
_AMBIGUOUS_TYPES = load_alternation(__package__, "ambiguous_street_type_patterns")
_RARE_TYPES = load_alternation(__package__, "rare_street_types")
_BUILDING_TYPES = load_alternation(__package__, "building_type_patterns")
_PREFIXES = load_alternation(__package__, "street_prefix_patterns")
_SUFFIXES = load_alternation(__package__, "street_suffix_patterns")
_UNITS = load_alternation(__package__, "unit_type_patterns")
_NON_STREET_WORDS = load_word_set(__package__, "non_street_words")
_PREFIXES_USED_IN_ENGLISH = ("via", "avenue", "plaza", "boulevard", "al.", "bd")
_VARIABLE_ARGUMENTS = (" str", ", st", ", ln", ", rd")  # As in `insert(0, str(path))`.
_MAX_PARTS_AFTER_STREET = 7
_MIN_FOREIGN_WORD_ZIPF = 4

_WORD = rf"(?:[{LETTER}][{LETTER}'’-]{{0,30}}+\.?|\d{{1,3}}(?:st|nd|rd|th))"
_NAME = rf"(?:[{UPPER}][{LETTER}'’-]{{0,30}}+|\d{{1,3}}(?:st|nd|rd|th))"
_PARTICLE = r"(?:de|del|della|delle|dei|di|da|do|dos|das|des|du|la|le|las|los|van|von|der|e|y)"
_OTHER_SCRIPTS = "\u0600-\u0963々\u3041-\ud7af"
_HOUSE = r"\d{1,6}[A-Za-z]?(?:[-/]\d{1,4})?"
_START = rf"(?<![\w#$:/{LETTER}-])(?<!\d[.,])(?:{_HOUSE} ){{0,2}}"
_END = rf"(?![\w{LETTER}]|[:.,/-]\d)"
_UNIT = (
    rf"(?:(?i:{_UNITS})\.? ?#? ?(?:\d{{1,5}}[A-Za-z]?|[A-Z]\d{{0,4}})|#\d{{1,4}}[A-Z]?|"
    rf"\d\d?(?:st|nd|rd|th) [Ff]loor){_END}"
)

# A prefilter, a pattern and an optional trigger. `_is_street` validates the named groups.
_STREET_FORMATS: list[tuple[str, ...]] = [
    (
        rf"(?i)(?:^|\W)(?:{_PREFIXES}) ",
        rf"{_START}(?:{_HOUSE}, )?(?P<prefix>(?i:{_PREFIXES})) (?:{_PARTICLE} ){{0,2}}(?P<name>{_WORD})"
        rf"(?: (?:{_PARTICLE} ){{0,2}}{_NAME}){{0,3}}"
        rf"(?:(?: {_WORD}){{0,2}}?,? {_HOUSE}{_END})?",
    ),
    (
        rf"(?i)\d[a-z]?,? (?:[^\s]+\s+){{0,4}}(?:{_STREET_TYPES}|{_AMBIGUOUS_TYPES})\b",
        rf"{_START}{_HOUSE},? (?:(?P<words>(?:{_WORD}\s{{1,8}}){{0,4}}?)(?i:{_STREET_TYPES})|"
        rf"(?:{_NAME}\.? ){{1,3}}(?=[A-Z])"
        rf"(?i:{_AMBIGUOUS_TYPES})|(?P<lower>(?:[a-z]{{2,20}} ){{1,2}})(?:drive|court|circle|place|way|square))"
        rf"(?: (?:[NS][EW]?|[EW]|North|South|East|West)\b)?(?![\w{LETTER}])",
        rf"(?i)\s(?:{_STREET_TYPES}|{_AMBIGUOUS_TYPES})\b",
    ),
    (
        rf"\d{{3}} (?:[^\s]+ ){{1,6}}(?:{_RARE_TYPES})s?\b",
        rf"{_START}(?!(?:19|20)\d\d )\d{{3,5}} (?:(?P<surname>[A-Z][a-z]{{2,20}}+) |"
        rf"(?:[{_OTHER_SCRIPTS}]{{1,20}}+ ){{1,6}})(?:{_RARE_TYPES})s?(?![\w{LETTER}-])",
        rf" (?:{_RARE_TYPES})s?\b",
    ),
    (
        rf"(?i)(?:{_SUFFIXES}|street|road|avenue) \d",
        rf"{_START}(?P<suffixed_name>(?:{_NAME} ){{0,2}}[{LETTER}-]{{0,30}}?)"
        rf"(?:(?i:{_SUFFIXES})|Street|Road|Avenue) {_HOUSE}{_END}",
    ),
    (
        r"(?i)\bbox \d|\b[adf]po a[aep]\b",
        r"(?i)\b(?:(?:p\.? ?o\.? ?box|post office box) \d{1,6}|(?:psc|unit) \d{1,5},? box \d{1,5}|"
        r"(?:us(?:n?s|nv|cgc) [a-z]{2,20}\s{1,4})?[adf]po a[aep](?= \d{5}))",
    ),
    (  # Any street that is followed by a town, a state and a postcode.
        rf"\s(?:{STATE_CODES}),? \d{{5}}",
        rf"{_START}{_HOUSE}(?: {_NAME}){{1,4}}(?=,\s{{1,2}}{_NAME}(?: {_NAME}){{0,2}},? (?:{STATE_CODES}),? \d{{5}}\b)",
    ),
    (  # A foreign street name between two numbers, at the end of a line.
        r"\d [A-Z][^\s]+(?: [^\s]+)? \d+ *\n",
        rf"{_START}{_HOUSE} (?P<foreign>{_NAME})(?: {_NAME})? \d{{1,3}}(?= {{0,4}}\n)",
        r" \d+ *\n",
    ),
    (  # A name in another script before an English street type.
        rf"[{_OTHER_SCRIPTS}] (?i:{_STREET_TYPES}|{_AMBIGUOUS_TYPES}|\w+ (?:{_UNITS}))\b",
        rf"{_START}{_HOUSE},? (?:[{_OTHER_SCRIPTS}]{{1,20}}+ ){{1,4}}"
        rf"(?=[A-Z])(?:(?i:{_STREET_TYPES}|{_AMBIGUOUS_TYPES})\b|{_NAME}(?= {_UNIT}))",
    ),
    (  # A romanised Japanese address.
        r"[a-z]-(?:ku|shi|cho|machi)\b",
        rf"(?<![\w-])\d{{1,2}}(?:-\d{{1,4}}){{1,2}},? (?:{_NAME},? ){{0,2}}[A-Z][a-z]{{1,20}}-(?:ku|shi|cho|machi)\b",
    ),
    (  # A flat in a named building, whose street has no number.
        rf"\d[A-Z]?,? (?:[A-Z][^\s]* )+(?:{_BUILDING_TYPES})\b",
        rf"\b(?=(?i:flat|apartment|apt)\b){_UNIT}(?:,? (?:{_NAME} ){{1,3}}?(?:{_BUILDING_TYPES})\b){{1,3}}",
        r"\b(?i:flat|apartment|apt\.?) #?\d",
    ),
    (  # The unit and building before a street that is already redacted.
        rf"(?i:{_UNITS})[^\n]*{ADDRESS_MARKER}",
        rf"(?<!\w){_UNIT}(?:,? {_NAME}(?: {_NAME}){{0,2}})?(?=,?\s{ADDRESS_MARKER})",
        ADDRESS_MARKER,
    ),
    (
        rf"(?i)\b(?:{_UNITS})\.? ?#? ?\d",
        rf"{_START}(?:{_HOUSE} (?P<words>(?:{_WORD} ){{1,5}}?)(?:{_HOUSE}\.? )?|"
        rf"(?:{_NAME} ){{1,3}}{_HOUSE}\.? (?:{_NAME} ){{0,3}})?"
        rf"(?:[\s,>]{{0,6}})(?<!\w)(?=(?i:apt|apartment|suite|ste)\b){_UNIT}",
    ),
]
_ADDRESS_WORDS = (
    r"addr(?:ess(?:es)?)?(?: is| to| of [^\n]{1,40} is| with)?:?|"
    r"(?:li(?:ve[sd]?|ving)|reside[sd]?|located|staying) (?:at|on|in)|"
    r"(?:sen[dt]|ship(?:ped)?|deliver(?:ed)?|mail(?:ed)?|moved|return(?:ed)?)(?: it| them)? to|"
    r"(?:meet \w+|arrived|off) at"
)
_INTRODUCED_ADDRESS = re.compile(
    rf"(?i:\b(?:{_ADDRESS_WORDS}))[\s*\"']{{1,8}}(?P<street>(?:{_HOUSE} ){{1,2}}(?:{_PARTICLE} )?"
    rf"(?P<words>{_WORD}(?: {_NAME}){{0,3}})"
    rf"(?: {_HOUSE})?|(?P<town>{_NAME}(?: {_NAME}){{0,2}}) {_HOUSE}){_END}"
)
_CORNER = re.compile(
    rf"(?i:the corner of) (?:[^\s]{{1,30}} ){{1,6}}?and (?:{_WORD} ){{0,3}}?"
    rf"(?:{_NAME}(?: {_NAME}){{0,2}}(?: {_HOUSE})?|[{MARKERS}])"
)

POSTCODE = r"(?:\d{5}(?:-\d{3,4})?|(?i:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d))"
_SEPARATOR = r"(?:[ ,.]{0,2}\r?\n[\s>?*,-]{0,12}+|\.?, {1,3}| {1,3}|\. (?=\d|(?i:apt|suite|unit))|,)"
_NEXT_UNIT = re.compile(rf"{_SEPARATOR}(?P<part>{_UNIT})")
_NEXT_POSTCODE = re.compile(rf"{_SEPARATOR}(?P<part>{POSTCODE}|\d{{3}}-\d{{4}}|\d{{4,6}}(?: ?[A-Z]{{2}}\b)?){_END}")
_NEXT_LOCALITY = re.compile(
    rf"{_SEPARATOR}(?P<part>[{LETTER}][{LETTER}'’-]{{0,30}}+(?: [{UPPER}][{LETTER}'’-]{{0,30}}+){{0,3}})(?![\w:@]|\*+:)"
)
_follows_preposition = build_context_validator(r"(?:^|[:,\n]|\b(?:at|to|from|is|it.s))\W{0,3}$", 8)
_REGION = re.compile(rf"(?i:{STATE_CODES}|USA?|UK)")
_ADDRESS_LINE = re.compile(rf"[^\s,{MARKERS}](?:[^\n,{MARKERS}]*[^\s,{MARKERS}])?")
_WHOLE_UNIT = re.compile(rf"(?<![^ ]){_UNIT}")
_LAST_POSTCODE = re.compile(rf"(?<![^ ]){POSTCODE}$")


def _build_street_recognizer(prefilter: str, pattern: str, trigger: str = "") -> Recognizer:
    compiled_pattern = re.compile(pattern, re.ASCII)

    def find_entities(text: str) -> Iterator[EntityMatch]:
        for match in compiled_pattern.finditer(text):
            if _is_street(match):
                yield from expand_address(text, *match.span(), "the form of an address")

    return Recognizer(prefilter, find_entities, trigger=trigger)


def _is_street(match: re.Match[str]) -> bool:
    groups = match.groupdict()
    if not _NON_STREET_WORDS.isdisjoint((groups.get("words") or groups.get("lower") or "").split()):
        return False
    if groups.get("words") == "" and match[0].endswith(_VARIABLE_ARGUMENTS):
        return False
    if surname := groups.get("surname"):  # Not `500 Reward Points`.
        entry = lookup_word(surname)
        is_name = entry.frequency < FAMILIAR or (
            entry.is_popular_name and (not is_ordinary_word(surname) or bool(_follows_preposition(match)))
        )
        return is_name and not follows_business_id_label(match)
    if groups.get("lower"):
        house_number = match[0].partition(" ")[0]
        return house_number.isdigit() and len(house_number) > 1
    if prefix := groups.get("prefix"):
        has_name = match["name"][0].isupper() or not lookup_word(match["name"]).frequency
        has_number = any(map(str.isdigit, match[0]))
        is_english_word = prefix in _PREFIXES_USED_IN_ENGLISH and (
            match["name"].isupper() or not match.string.islower()
        )
        return has_name and has_number and not is_english_word
    if foreign_name := groups.get("foreign"):
        return lookup_word(foreign_name) == UNKNOWN_WORD and foreign_name.istitle()
    if "suffixed_name" in groups:
        last_word = match[0].split()[-2]
        return not lookup_word(last_word).frequency or last_word in ("Street", "Road", "Avenue")
    return True


def _find_introduced_addresses(text: str) -> Iterator[EntityMatch]:
    for match in _INTRODUCED_ADDRESS.finditer(text):
        first_word = (match["words"] or match["town"]).split()[0]
        is_capitalised_phrase = match["words"] and first_word.istitle() and " " in match["words"]
        if first_word.lower() in CALENDAR_WORDS and match["town"]:
            continue
        if is_capitalised_phrase or not lookup_word(first_word.rstrip(".")).frequency:
            yield from expand_address(text, *match.span("street"), "words that introduce an address")


def _find_corners(text: str) -> Iterator[EntityMatch]:
    return (EntityMatch(*match.span(), "LOCATION", "a street corner") for match in _CORNER.finditer(text))


def expand_address(text: str, start: int, end: int, reason: str) -> Iterator[EntityMatch]:
    """Yield the street `text[start:end]`, then the unit, town and postcode that follow it."""
    yield EntityMatch(start, end, "LOCATION", reason)
    # Ordinary words that are part of the address only if a recognizable part follows them.
    tentative_parts: list[EntityMatch] = []
    for _ in range(_MAX_PARTS_AFTER_STREET):
        if match := _NEXT_UNIT.match(text, end) or _NEXT_POSTCODE.match(text, end):
            entity_type = "LOCATION" if match.re is _NEXT_UNIT else "ZIP_CODE"
            tentative_parts.append(EntityMatch(*match.span("part"), entity_type, "part of an address"))
            is_confirmed = True
        elif not (match := _NEXT_LOCALITY.match(text, end)):
            return
        elif _is_region(match["part"]):
            is_confirmed = True
        else:
            locality = match["part"]
            frequency = 0 if lookup_word(locality).location else lookup_word(locality.split()[0]).frequency
            is_foreign_word = (
                locality.islower()
                and not lookup_word(locality).location
                and get_peak_zipf(locality) >= _MIN_FOREIGN_WORD_ZIPF
            )
            if len(locality) < 3 or is_foreign_word or (frequency >= FAMILIAR and not _may_be_town(match)):
                return
            tentative_parts.append(EntityMatch(*match.span("part"), "LOCATION", "part of an address"))
            is_confirmed = not frequency
        if is_confirmed:
            yield from tentative_parts
            tentative_parts = []
        end = match.end()


def _may_be_town(match: re.Match[str]) -> bool:
    return match["part"][0].isupper() and (match[0].startswith(", ") or " " in match["part"])


def _is_region(locality: str) -> bool:
    """Return whether `locality` is a state code or a major location, optionally followed by a state code."""
    if _REGION.fullmatch(locality):
        return True
    town, _, state = locality.rpartition(" ")
    return lookup_word(town if town and _REGION.fullmatch(state) else locality).location == MAJOR_LOCATION


def split_address(text: str, entity: EntityMatch) -> Iterator[EntityMatch]:
    """Split the address `entity` into lines, so that it has the same pseudonyms as it would in separate fields."""
    for index, line in enumerate(_ADDRESS_LINE.finditer(text, entity.start, entity.end)):
        start, end = line.span()
        postcode = _LAST_POSTCODE.search(text, start, end) if index else None
        content = text[start : postcode.start() if postcode else end].rstrip()
        if any(map(str.isalnum, content)) and not (index and _is_region(content)):
            unit_starts = (unit.start() for unit in _WHOLE_UNIT.finditer(text, start + 1, end))
            for part_start, part_end in pairwise([start, *unit_starts, start + len(content)]):
                yield entity._replace(start=part_start, end=part_start + len(text[part_start:part_end].rstrip()))
        if postcode:
            yield entity._replace(start=postcode.start(), end=end, type="ZIP_CODE")


RECOGNIZERS = [
    Recognizer(r"(?i)the corner of", _find_corners),
    *(_build_street_recognizer(*expressions) for expressions in _STREET_FORMATS),
    Recognizer(
        rf"(?i)(?:{_ADDRESS_WORDS})[\s*\"']+(?:[^\s]+ ){{0,3}}\d",
        _find_introduced_addresses,
        trigger=r"[\s*\"']\d+[A-Za-z]?(?:[^\w:]|$)",
    ),
]
