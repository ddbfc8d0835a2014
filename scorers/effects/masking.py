"""Hides the angle brackets of pseudonyms from parsers, which would read them as redirections or comparisons."""

from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

# Both are letters in Unicode, so a masked pseudonym is one word in the shell and in SQL.
_OPENING_MASK, _CLOSING_MASK = "\u1438", "\u1433"


def mask_pseudonyms(text: str) -> str:
    """Replace the brackets of each pseudonym in `text` with letters."""
    return PSEUDONYM_PATTERN.sub(lambda match: _OPENING_MASK + match[0][1:-1] + _CLOSING_MASK, text)


def unmask_pseudonyms(text: str) -> str:
    """Reverse `mask_pseudonyms`."""
    return text.replace(_OPENING_MASK, "<").replace(_CLOSING_MASK, ">")
