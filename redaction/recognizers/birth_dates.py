"""Recognize dates of birth by a context word or by their age. Other dates are kept."""

import re
from collections.abc import Iterator

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import NAME_MARKER
from tracesieve.redaction.recognizers.base import Recognizer, build_context_validator, build_pattern_recognizer
from tracesieve.redaction.recognizers.phrase_values import DATE

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?<![\w/-])(?:{_YEAR}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:{_YEAR}|\d\d)|{_YEAR}[01]\d[0-3]\d"
    rf"|{_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?|{_DAY}(?: of)?[ -]{_MONTH}(?:,?[ -]{_YEAR})?"
    rf"|(?:(?:{_YEAR}|(?:大正|昭和|平成|令和) ?(?:\d\d?|元))年 ?)?\d\d?月 ?\d\d?日)(?:(?<=日)|(?!\d|[/-]\d|T\d))",
    re.ASCII | re.IGNORECASE,
)
_BIRTH_WORDS = r"birth|\bborn\b|\bd\.?o\.?b\b|\bb-?day|生年月日|誕生日|生まれ"
_BIRTH_WORD = re.compile(_BIRTH_WORDS, re.ASCII | re.IGNORECASE)
_follows_birth_label = build_context_validator(
    rf"(?:{_BIRTH_WORDS})(?:day|date|[^A-Za-z\d\u3400-\u9fff。]|"
    r"\b(?:date|is|was|on|the|it'?’?s|to|as|of|yyyy|mm|dd)\b)*+$",
    40,
)
_MAX_PREFIX_LENGTH = 40
_follows_name_or_starts_reply = build_context_validator(
    rf"{NAME_MARKER}(?:[^\w#]|\d)*+$|^\W*+(?:(?:it'?’?s|it is|sure|yes|that'?’?s)\W++)*+$", _MAX_PREFIX_LENGTH
)
_NON_LATIN_CLAUSE = re.compile("(?:[\u0400-\u1dff\u3400-\ud7af][,， ]*+){6}$")
_LONG_CLAUSE = re.compile(r"[^\n.。]{12}")
_TIME_OF_DAY = re.compile(r",? (?!00?:00|12:00(?::00)? AM)\d\d?:\d\d")  # Databases export a birth date with midnight.
_DIGIT = re.compile(r"\d")
_MAX_UNLABELLED_BIRTH_YEAR = 2012
_ERA_YEAR_OFFSETS = {"大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}


def _find_birth_dates(text: str) -> Iterator[EntityMatch]:
    if not _DIGIT.search(text):
        return
    mentions_birth = _BIRTH_WORD.search(text)
    for match in _DATE.finditer(text):
        precedes_birth_suffix = text[match.end() : match.end() + 4].lstrip().startswith("生")
        if mentions_birth and (precedes_birth_suffix or _follows_birth_label(match)):
            yield EntityMatch(*match.span(), "DATE_OF_BIRTH", "a date beside a word such as born")
            continue
        year = _parse_year(match[0])
        if year and year <= _MAX_UNLABELLED_BIRTH_YEAR and (mentions_birth or _is_unlabelled_birth_date(match)):
            yield EntityMatch(*match.span(), "DATE_OF_BIRTH", "an old date, beside a name or a word such as born")


def _is_unlabelled_birth_date(match: re.Match[str]) -> bool:
    """Return whether the date follows a name or starts a reply, and is not a timestamp or part of a narrative."""
    text, (start, end) = match.string, match.span()
    prefix = text[max(0, start - _MAX_PREFIX_LENGTH) : start]
    is_inside_sentence = (
        NAME_MARKER not in prefix and _NON_LATIN_CLAUSE.search(prefix) and _LONG_CLAUSE.match(text, end)
    )
    return bool(_follows_name_or_starts_reply(match)) and not (is_inside_sentence or _TIME_OF_DAY.match(text, end))


def _parse_year(date: str) -> int | None:
    if date[:2] in _ERA_YEAR_OFFSETS:
        return _ERA_YEAR_OFFSETS[date[:2]] + int(date[2:].partition("年")[0].replace("元", "1"))
    year = re.search(_YEAR, date)
    return int(year[0]) if year else None


def parse_date_to_iso(text: str) -> str | None:
    """Return `text` as YYYY-MM-DD, or None if it is not a complete date. An ambiguous date is read month first."""
    if not _DATE.fullmatch(text) or not (year := _parse_year(text)):
        return None
    month_and_day = text.partition("年")[2] or re.sub(_YEAR, "", text, count=1)
    numbers = [int(number) for number in re.findall(r"\d\d?", month_and_day)]
    if month_name := re.search(_MONTH, month_and_day):
        numbers.insert(0, _MONTHS.index(month_name[0][:3]) + 1)
    if len(numbers) != 2:
        return None
    month, day = numbers if numbers[0] <= 12 else reversed(numbers)
    return f"{year}-{month:02}-{day:02}"


_OLD_YEAR = r"(?:19\d\d|200\d|201[012])"
RECOGNIZERS = [
    Recognizer(
        rf"(?i)\b{_YEAR}[01]\d[0-3]\d|\d[-/.]\d\d?[-/.]\d|{_MONTH} (?:the )?\d|"
        rf"\d(?:st|nd|rd|th)?(?: of)?[ -]{_MONTH}|\d月",
        _find_birth_dates,
        trigger=rf"(?i){_BIRTH_WORDS}|\b{_OLD_YEAR}(?:[-/.]\d|年)|[-/. ]{_OLD_YEAR}\b|昭和|平成",
    ),
    build_pattern_recognizer(
        "DATE_OF_BIRTH",
        "a date before the Korean suffix for born",
        r"[\d일] ?생",
        rf"(?<!\d)(?=\d)(?:{DATE})(?= ?생(?:[이인입은의으]|(?![가-힣])))",
    ),
]
