"""Result and error types of redaction."""

from typing import NamedTuple


class RedactionError(Exception):
    """Redaction failed, so the caller must reject the data. The message never contains the data."""


class Finding(NamedTuple):
    """A personal value at `text[start:end]`, as reported by `Redactor.find`."""

    start: int
    end: int
    type: str
    why: str


class EntityMatch(NamedTuple):
    """A detected value at `text[start:end]`, with the data needed to write its pseudonym."""

    start: int
    end: int
    type: str
    reason: str
    value: str = ""
    """The value to hash, with escapes decoded. If a recognizer leaves it empty, the matched text is used."""
    template: str = "{}"
    """The replacement text, with `{}` for the pseudonym. For example, quotes keep a replaced JSON number valid."""


EntityMatches = tuple[EntityMatch, ...]
