"""Option types that search text for configured phrases and regular expressions."""

import re
import unicodedata
from typing import Any

from pydantic import PrivateAttr, ValidationInfo, model_validator

from tracesieve.schemas.base import StrictModel
from tracesieve.scorers.matching import get_redact_function
from tracesieve.scorers.regexes import Regex, compile_re2
from tracesieve.scorers.word_lists import load_word_lists

_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}\b)")
_ZERO_FRACTION = re.compile(r"(?<=\d)\.0+(?![\d.]\d|\d)")
_ASCII_ALPHANUMERIC = re.compile(r"[a-z0-9]")
_MAX_NEGATION_CHARACTERS = 60
_NEGATIONS = {name: "|".join(entries) for name, entries in load_word_lists(__file__).items()}
_PRECEDING_NEGATION = re.compile(rf"\b(?:{_NEGATIONS['preceding']}) (?:(?:{_NEGATIONS['fillers']}) )*$")
_FOLLOWING_NEGATION = re.compile(_NEGATIONS["following"])
_TYPOGRAPHY_TABLE = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-", "*": "", "`": ""})


def normalize_text(text: str) -> str:
    """Normalize case, whitespace, Markdown emphasis and number formatting, so that `1,200.00` becomes `1200`."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_TYPOGRAPHY_TABLE)
    text = _ZERO_FRACTION.sub("", _THOUSANDS_SEPARATOR.sub("", text))
    return " ".join(text.split())


class Phrase(StrictModel):
    """A string, a list of alternative wordings, or `{pattern: ...}`."""

    any_of: list[str] = []  # noqa: RUF012
    pattern: Regex | None = None
    _wording_patterns: list[re.Pattern[str]] = PrivateAttr()
    _redacted_label: str = PrivateAttr()

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, bool) or (isinstance(value, dict) and value.keys().isdisjoint(cls.model_fields)):
            raise ValueError("expected words, or {pattern: ...}. Quote text that contains a colon or is true or false.")
        if isinstance(value, dict):
            return value
        return {"any_of": value if isinstance(value, list) else [value]}

    @model_validator(mode="after")
    def _compile_wordings(self, info: ValidationInfo) -> "Phrase":
        if not (self.any_of or self.pattern) or not all(map(normalize_text, self.any_of)):
            raise ValueError("expected words, a list of wordings, or {pattern: ...}.")
        redact = get_redact_function(info)
        redacted_wordings = [redact(wording) for wording in self.any_of]
        self._wording_patterns = [
            _compile_whole_word_pattern(normalize_text(wording)) for wording in {*self.any_of, *redacted_wordings}
        ]
        self._redacted_label = redacted_wordings[0] if redacted_wordings else redact(self.pattern)
        return self

    def occurs_in(self, text: str, normalized_text: str, *, include_negated: bool = False) -> bool:
        """Return whether the phrase occurs in `text`.

        Args:
            text: The original text, which `pattern` is matched against.
            normalized_text: `normalize_text(text)`, which the caller computes once for all phrases.
            include_negated: Whether a wording that is directly negated counts.
        """
        if self.pattern and compile_re2(self.pattern).search(text):
            return True
        matches = (match for pattern in self._wording_patterns for match in pattern.finditer(normalized_text))
        return any(matches) if include_negated else not all(map(_is_negated, matches))

    def __str__(self) -> str:
        """Format the redacted phrase, so that it is safe to store."""
        return f"'{self._redacted_label}'"


def _is_negated(match: re.Match[str]) -> bool:
    preceding_text = match.string[max(0, match.start() - _MAX_NEGATION_CHARACTERS) : match.start()]
    return bool(_PRECEDING_NEGATION.search(preceding_text) or _FOLLOWING_NEGATION.match(match.string, match.end()))


def _compile_whole_word_pattern(wording: str) -> re.Pattern[str]:
    """Match `15` but not `150` or `1.15`. Only ASCII gets word boundaries, because some scripts have no spaces."""
    prefix = r"(?<![a-z0-9])(?<!\d\.)" if _ASCII_ALPHANUMERIC.match(wording) else ""
    suffix = r"(?![a-z0-9])" if _ASCII_ALPHANUMERIC.match(wording[-1]) else ""
    if wording[-1].isdigit():
        suffix += r"(?!\.\d)"
    return re.compile(prefix + re.escape(wording) + suffix)
