"""The form of the value that follows each kind of label in a sentence, and how far from the label it may be."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tracesieve.redaction.core import field_categories as categories
from tracesieve.redaction.core.languages import build_alternation, fold_text, load_cldr_words

_MONTH = build_alternation(month for months in load_cldr_words().months.values() for month in months)
_YEAR = r"(?:19|20)\d\d"
DATE = (
    rf"{_YEAR} ?[-/.年년] ?\d\d? ?[-/.月월] ?\d\d?(?: ?[日일号])?|\d\d?([-/.]) ?\d\d?\1 ?(?:{_YEAR}|\d\d)|"
    rf"{_YEAR}[01]\d[0-3]\d|[0-3]?\d [0-3]?\d {_YEAR}|1[34]\d\d/[01]?\d/[0-3]?\d|"  # The last is a Hijri date.
    r"(?:(?:大正|昭和|平成|令和|民[国國]) ?\d|\d\d)\d? ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일号]|"
    rf"\d\d?-?(?:{_MONTH})-?(?:{_YEAR}|\d\d)|"
    rf"\d\d?(?:\.|º|°|er|st|nd|rd|th|-?го)? (?:de |of )?(?:{_MONTH})\b\.?(?:,? (?:de |del |عام )?{_YEAR}(?: ?г\b)?)?|"
    rf"\d\d? (?:{_MONTH}),? {_YEAR}|\b(?:{_MONTH})\.? (?:the )?\d\d?(?:st|nd|rd|th)?,? {_YEAR}|"
    rf"\b[a-z-]{{3,15}}+ (?:de|of) (?:{_MONTH}),? (?:de )?{_YEAR}|\d\d?[月월] ?\d\d?[日일号]"
)
"""A date in folded text, in any supported language."""

_START = r"(?<![0-9a-z_#$€£¥/@])(?<![0-9a-z][.-])"
_END = r"(?![0-9a-z_@%]|[.,/-][0-9]| ?[€$£元원円₽])"
_DATE_PATTERN = re.compile(DATE)
_PASSWORD_PART = r"[!#-&(-+\--9=?-_a-~]"
PUNCTUATED_PASSWORD = (
    rf"(?=[^\s=:]{{0,40}}?[\d!#$%&*@])\w{_PASSWORD_PART}{{0,30}}+"
    rf"""(?:(?:[,;'"`>]|<(?=\d))(?![)\]}}/.]|(?:[A-Za-z]++ ){{0,2}}[\w.-]++[=:]){_PASSWORD_PART}{{1,30}}){{1,4}}"""
    r"(?![.)\]}]*+[\w:=])"
)
"""A password with a character that usually ends a value, as in `p@ss,word9`, unless another field follows that."""
_SECRET_TOKEN = (
    r"(?<![а-я])[а-я]{3,30}+\d[\d!#$%&*@_а-я]*+|"
    r"(?<![!#-&*-+\--9;-Z^-z])"
    rf"(?:(?a:{PUNCTUATED_PASSWORD})|[!#-&*-+\--9;-Z^-zÀ-ɏ][!#-&(-+\--~À-ɏ]{{3,200}})(?<![.:;()\]}}`])"
)
_STRONG_SECRET = re.compile(
    r"(?=.*[A-Za-zА-я])(?=.*(?:\d|[!#$%&*+?@^~].))(?!.*://|[\w.]+\((?!\w+\)\w)|\W*[%$<{]|\d+-\D+$).{6,}"
)
_CHARACTER_CLASSES = ("[a-z]", "[A-Z]", "[!#$%&*+?@^~]")
_MIN_UNMISTAKABLE_LENGTH = 8
_MAX_PASSWORD_LENGTH = 28
_WORD_AND_NUMBER = re.compile(r"[a-z]{6,}+\d{2,4}")
_POSTCODE_LETTERS = re.compile(r" [A-Z]{2}\b")
# An e-mail address, a path, a file, a call, or a name such as `SHA-256`, `OAuth2Client` or `#W1234567`.
_TECHNICAL_TOKEN = re.compile(r"\w\.[A-Za-z]{2}|[/\\(\[{]|\*\*|^#| |^[\w.]+-[\w.-]+$|^[A-Za-z_]++\d[A-Za-z_]*+$")
_DATE_OR_AMOUNT = re.compile(r"\d{4}-\d\d-\d\d(?!\d)|\d{1,3}(?:[ .]\d{3})*[ .]000$|\d+\.\d\d?$")


class ValueForm(NamedTuple):
    pattern: re.Pattern[str]
    """Matches the value in folded text."""
    is_valid: Callable[[str], object]
    """Checks the value as it was written."""
    max_gap_words: int
    """How many words other than link words can be between the label and the value."""


def is_strong_secret(value: str) -> bool:
    """Return whether `value` mixes letters with digits or symbols in the way that a password does."""
    return bool(_STRONG_SECRET.fullmatch(value))


def is_unmistakable_secret(value: str) -> bool:
    """Return whether `value` is a password even without a word such as `is` after its label."""
    class_count = sum(bool(re.search(pattern, value.rstrip("*"))) for pattern in _CHARACTER_CLASSES)
    is_mixed = class_count >= 2 and any(map(str.isdigit, value)) and "=" not in value
    return len(value) >= _MIN_UNMISTAKABLE_LENGTH and is_mixed and is_strong_secret(value)


def extend_postcode(text: str, start: int, end: int) -> int:
    """Return the end of the postcode whose digits are `text[start:end]`. A Dutch one also has two letters."""
    letters = _POSTCODE_LETTERS.match(text, end) if end - start == 4 else None
    return letters.end() if letters else end


def _build_number_form(pattern: str, min_digits: int, max_digits: int, max_gap_words: int) -> ValueForm:
    def is_valid(value: str) -> bool:
        is_date = not value.isdigit() and _DATE_PATTERN.fullmatch(value)
        return min_digits <= sum(map(str.isdigit, value)) <= max_digits and not is_date

    return ValueForm(re.compile(f"{_START}(?:{pattern}){_END}"), is_valid, max_gap_words)


_ID_FORM = _build_number_form(
    r"(?:[a-z]{1,6}-?)?\d[a-z\d]{0,24}+(?:(?:[ ./-]| ?№ ?| номер )\d[a-z\d]{0,12}+){0,7}(?:-[a-z])?", 5, 22, 4
)
_POSTCODE_FORM = _build_number_form(
    r"\d{4}[a-z]{2}|\d{4,8}(?:-\d{3,4})?|\d{3}-\d{4}|\d\d\.\d{3}-\d{3}|\d\d-\d{3}|\d{3} \d{2,3}|"
    r"[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d",
    2,
    9,
    3,
)
VALUE_FORMS = {
    "SECRET": ValueForm(re.compile(_SECRET_TOKEN), lambda value: "://" not in value, 5),
    "ID_NUMBER": _ID_FORM,
    "PHONE_NUMBER": _build_number_form(
        r"(?!\d\d?[ .]\d{3}[ .]000\b)\+?(?:\((?=\d{1,5}\)))?\d(?:[ ()./-]{0,3}\d){6,14}+", 7, 15, 3
    ),
    "CREDIT_CARD": _build_number_form(r"\d(?:[ -]?\d){12,18}+", 13, 19, 3),
    "CARD_DIGITS": _build_number_form(r"\d{4}", 4, 4, 5),
    "ZIP_CODE": _POSTCODE_FORM,
    categories.POSSIBLE_POSTCODE: _POSTCODE_FORM._replace(max_gap_words=0),
    "DATE_OF_BIRTH": ValueForm(re.compile(rf"(?<![0-9a-z/-])(?:{DATE})(?![0-9]|[/-]\d)"), bool, 3),
    "USER_ID": ValueForm(
        re.compile(r"(?<![\w.@-])[a-z][a-z0-9_.-]{2,40}+(?<![.-])(?![@(])", re.ASCII),
        lambda value: not value.replace("-", "").isalpha(),
        0,
    ),
}


def _is_distinctive_password(value: str) -> bool:
    is_token = len(value) <= _MAX_PASSWORD_LENGTH and not _TECHNICAL_TOKEN.search(value)
    return is_token and (is_unmistakable_secret(value) or bool(_WORD_AND_NUMBER.fullmatch(value)))


def _has_digits(min_count: int, value: str) -> bool:
    return sum(map(str.isdigit, value)) >= min_count and not _DATE_OR_AMOUNT.match(value)


DISTINCTIVE_VALUES: dict[str, Callable[[str], object]] = {
    "SECRET": _is_distinctive_password,
    "ID_NUMBER": lambda value: _has_digits(7 if value[0].isalpha() else 8, value),
    "PHONE_NUMBER": lambda value: _has_digits(9, value),
    "DATE_OF_BIRTH": re.compile(r"(?<!\d)(?:19\d\d|200\d|201[0-2])(?!\d)").search,
    "ZIP_CODE": re.compile(
        r"(?!\d+000$)(?:\d{5,6}|\d{5}-?\d{3}|\d{3,4}-\d{3,4}|\d\d-\d{3}|\d{3} \d\d|\d{4} ?(?![KM]G|[GM]B)[A-Z]{2})"
    ).fullmatch,
}
"""Further checks on a value of `VALUE_FORMS`, with which it may be at a distance from its label, or before it."""


def is_distinctive_value(category: str, value: str) -> bool:
    """Return whether `value` has the form of `category`, and passes its check in `DISTINCTIVE_VALUES`."""
    form = VALUE_FORMS[category]
    return bool(
        form.pattern.fullmatch(fold_text(_POSTCODE_LETTERS.sub("", value)))
        and form.is_valid(value)
        and DISTINCTIVE_VALUES[category](value)
    )
