"""Recognize the national ids, street addresses and phone numbers that the language files describe."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

import phonenumbers
import re2

from tracesieve.redaction.core.business_labels import has_business_id_label
from tracesieve.redaction.core.languages import SCRIPT_LETTERS, Language, build_prefilter_alternation, load_languages
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import NAME_MARKER
from tracesieve.redaction.names.lexicon import load_lexicon
from tracesieve.redaction.names.prefilter import is_plain_english
from tracesieve.redaction.names.tagger_features import fold_word, lookup_codes
from tracesieve.redaction.recognizers.addresses import expand_address
from tracesieve.redaction.recognizers.base import (
    FIRST_DIGIT,
    NUMBER_END,
    TRUNK_NUMBER,
    Recognizer,
    follows_business_id_label,
    restrict_to_prose,
)
from tracesieve.redaction.recognizers.phrase_values import is_distinctive_value

_NO_CHECKSUM = "no_checksum"
_CAPITALISED_WORD = "[A-ZÀ-ÞА-ЯЁ][A-Za-zÀ-ɏА-яё'’-]{1,30}"
_ADDRESS_PARTS = {
    "word": _CAPITALISED_WORD,
    "street": rf"(?:[a-z]{{1,5}} |[dl]['’]){{0,3}}(?:\d\d? )?{_CAPITALISED_WORD}\.?"
    rf"(?: (?:[a-z]{{1,5}} ){{0,2}}{_CAPITALISED_WORD}){{0,3}}",
    "name": NAME_MARKER,
    "number": r"\d{1,5}(?:[/-]\d{1,4})?(?:[A-Za-z]{1,3})?\b",
} | {script: f"[{letters}]" for script, letters in SCRIPT_LETTERS.items()}
_LOOSE_PARTS = _ADDRESS_PARTS | {"word": r"\S+", "street": r"[^\n]+", "number": r"\d\S*"}
_ID_FORMATS = [
    (validator, pattern)
    for language in load_languages().values()
    for validator, pattern in language.national_ids.items()
]
_ID = re.compile(
    r"(?<![\w.-])(?<!\d )(?:" + "|".join(f"({pattern})" for _, pattern in _ID_FORMATS) + r")(?![\w-]|[. ]\d)", re.ASCII
)
_PHONE = re.compile(rf"(?:\(\d|{FIRST_DIGIT})(?:[ .-]?\d|\) ?\d| ?\(\d){{7,13}}+{NUMBER_END}", re.ASCII)
_NOT_PHONE = re.compile(
    r"\d{1,3}(?:[. ]\d{3})+(?<=000)|\d{1,3}(?:\.\d{3})+|.*\b(?:19|20)\d\d\b.*\b\d\d?\b.*|.*[-. ](?:19|20)\d\d"
)
_MIN_UNGROUPED_DIGITS = 11
_MAX_CUE_DISTANCE = 50
_SECTION_NUMBER_END = re.compile(r"\.\d\d?\.\d")  # As in `C. Bishop, 12.2.1`.
_LETTER = re.compile("[A-Za-zÀ-ɏЀ-ӿ]")


def find_national_phone_numbers(text: str, start: int, end: int, language_code: str) -> Iterator[EntityMatch]:
    """Yield the numbers in `text[start:end]` that are valid in a region where the language is spoken."""
    regions = load_languages()[language_code].phone_regions
    prepositions = tuple(f" {word} " for word in load_languages()[language_code].phone_prepositions)
    for match in _PHONE.finditer(text, start, end) if regions else ():
        if _NOT_PHONE.fullmatch(match[0]) or follows_business_id_label(match):
            continue
        has_trunk_prefix = match[0].startswith("0")
        may_be_id = match[0].isdigit() and len(match[0]) + has_trunk_prefix < _MIN_UNGROUPED_DIGITS
        is_dialled = text.endswith(prepositions, 0, match.start()) and is_distinctive_value("PHONE_NUMBER", match[0])
        is_dialled = is_dialled and not match[0].endswith("000")  # A round amount.
        if (is_dialled or not may_be_id) and any(
            _is_valid_phone_number(match[0], region, is_dialled) for region in regions
        ):
            yield EntityMatch(*match.span(), "PHONE_NUMBER", "a national phone number")


def _is_valid_phone_number(text: str, region: str, is_dialled: bool) -> bool:
    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return False
    if is_dialled or TRUNK_NUMBER.fullmatch(text):  # The library's ranges lag behind new ones.
        return phonenumbers.is_possible_number(number)
    is_mobile = phonenumbers.number_type(number) == phonenumbers.PhoneNumberType.MOBILE
    may_be_id = text.isdigit() and not is_mobile
    return phonenumbers.is_valid_number_for_region(number, region) and not may_be_id


def _find_national_ids(text: str) -> Iterator[EntityMatch]:
    for match in _ID.finditer(text):
        validator = _ID_FORMATS[(match.lastindex or 0) - 1][0]
        is_valid = validator == _NO_CHECKSUM or import_module(f"stdnum.{validator}").is_valid(match[0])
        if is_valid and not follows_business_id_label(match):
            yield EntityMatch(*match.span(), "ID_NUMBER", "the form of a national id")


def is_street_name(value: str) -> bool:
    """Return whether the whole `value` is a street in a Latin-script language, even without a house number."""
    languages = (language for language in load_languages().values() if language.script == "latin")
    templates = (template for language in languages for template in language.cued_addresses)
    return " " in value and any(_compile_template(template).fullmatch(value) for template in templates)


def _expand_template(template: str, parts: dict[str, str]) -> str:
    return re.sub(r"\{([a-z]+)\}", lambda part: parts[part[1]], template)


def _find_addresses(templates: list[str], text: str, language_code: str = "") -> Iterator[tuple[int, int]]:
    """Yield the offsets of each match of `templates` that starts at a word boundary, longest first."""
    spans = []
    for pattern in map(_compile_template, templates):
        for match in pattern.finditer(text):
            compound, *names = map(match.groupdict().get, ("compound", "given_name", "surname"))
            if compound and load_lexicon().get(compound.lower()).frequency:  # `String 1` ends like `Ostring 1`.
                continue
            if all(lookup_codes(language_code, fold_word(name))[1] for name in names if name):
                spans.append(match.span(pattern.groupindex.get("address", 0)))
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if _SECTION_NUMBER_END.match(text, end):
            continue
        if not (start and _LETTER.match(text, start - 1) and (_LETTER.match(text, start) or text[start].isdigit())):
            yield start, end


@cache
def _compile_template(template: str) -> Any:
    """Compile on first use, as most deployments never need most templates."""
    return re2.compile(_expand_template(template, _ADDRESS_PARTS))


def _build_prefilter(templates: list[str]) -> str:
    # A bound on a repetition costs the automaton a state for each count.
    prefilter = re.sub(r"\{[123],\d\d\}", "+", "|".join(_expand_template(item, _LOOSE_PARTS) for item in templates))
    return re.sub(r"\?P<\w+>", "?:", prefilter)


def _build_address_recognizer(templates: list[str], trigger: str) -> Recognizer:
    def find_entities(text: str) -> Iterator[EntityMatch]:
        for start, end in _find_addresses(templates, text):
            yield from expand_address(text, start, end, "the form of an address")

    return Recognizer(_build_prefilter(templates), find_entities, trigger=trigger)


def _build_cued_address_recognizer(code: str, language: Language) -> Recognizer:
    letter = f"[{SCRIPT_LETTERS[language.script]}]"
    stems = build_prefilter_alternation(cue.rstrip("*") for cue in language.cues["LOCATION"])
    cues = "|".join(cue.replace("*", f"{letter}*") for cue in language.cues["LOCATION"])
    cue_pattern = f"(?i)(?<!{letter})(?:{cues})(?!{letter})" if language.has_word_boundaries else cues

    def find_entities(text: str) -> Iterator[EntityMatch]:
        if not (_is_in_language(text, code) and re.search(cue_pattern, text)):
            return
        for start, end in _find_addresses(language.cued_addresses, text, code):
            context = text[max(0, start - _MAX_CUE_DISTANCE) : end + _MAX_CUE_DISTANCE]
            is_cued = re.search(cue_pattern, context) and _is_in_language(context, code)
            if is_cued and not has_business_id_label(text, start):
                yield from expand_address(text, start, end, "an address near a word such as deliver")

    trigger = rf"(?i)(?:^|\W)(?:{stems})" if language.script == "latin" else stems
    return restrict_to_prose(Recognizer(_build_prefilter(language.cued_addresses), find_entities, trigger=trigger))


def _is_in_language(text: str, code: str) -> bool:
    """Many cues are also English words, such as `send` and `log`."""
    return load_languages()[code].script != "latin" or not is_plain_english(text)


def _build_address_recognizers() -> Iterator[Recognizer]:
    """Yield one recognizer for the Latin script and one for all others, whose prefilters stay small."""
    languages = load_languages().values()
    latin = [template for language in languages if language.script == "latin" for template in language.addresses]
    others = [template for language in languages if language.script != "latin" for template in language.addresses]
    yield _build_address_recognizer(latin, r"(?:^|[\s,(\"'>|;:º°])\d")
    yield _build_address_recognizer(
        others, r"[\x{400}-\x{1fff}\x{3400}-\x{d7af}][,. ]*\d|座|\d[, ]*[\x{600}-\x{97f}\x{fdd0}]"
    )
    for code, language in load_languages().items():
        if language.cued_addresses:
            yield _build_cued_address_recognizer(code, language)


ID_RECOGNIZER = Recognizer("|".join(pattern for _, pattern in _ID_FORMATS), _find_national_ids, trigger=r"\d{3}")
ADDRESS_RECOGNIZERS = list(_build_address_recognizers())
