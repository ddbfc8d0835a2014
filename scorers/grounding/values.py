"""Extracts the numbers, dates, ids and URLs from text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tracesieve.scorers.grounding.dates import DATE_PATTERN
from tracesieve.scorers.word_lists import load_patterns

ValueKind = Literal["number", "date", "id", "url"]
MAX_QUANTITY_CHARACTERS = 24
PATTERNS = load_patterns(__file__)
_URL = r"https?://[a-z0-9][!#-&*-;=?-Z^_a-z~]*(?:<\w+>[!#-&*-;=?-Z^_a-z~]*)*"
_TOKEN = re.compile(
    rf"(?P<url>{_URL})|(?P<pseudonym><\w{{1,64}}_[0-9a-f]{{12}}>)|(?P<date>{DATE_PATTERN.pattern})"
    r"|(?P<time>\d{1,2}:\d\d(?::\d\d)?|\d{1,9}(?:\.\d+){2,})"
    r"|(?P<number>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,20}\.\d+|(?![0-9a-f]{7,64}\b(?<![0-9]{7}))\d{1,20}(?![a-z_]{0,9}\d|-\d{3,}-))"
    r"|(?P<word>[a-z0-9]+(?:[-_][a-z0-9]+)*)",
    re.ASCII | re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_HEXADECIMAL = re.compile(r"[0-9a-f]{7,}")


class Value(NamedTuple):
    """A value as it is written, and its offset in the text."""

    kind: ValueKind
    text: str
    offset: int = 0


def extract_values(text: str) -> Iterator[Value]:
    """Yield the values in `text`, in order. Times, versions and names such as `UTF-8` are omitted.

    The pseudonym of an email address is an id. Other pseudonyms are omitted, because redaction may have recognized a
    value in one message and missed it in another.
    """
    for match in _TOKEN.finditer(text):
        token = match[0]
        match match.lastgroup:
            case "word" if not token.isalpha() and is_identifier(token):
                yield Value("id", token, match.start())
            case "number" if len(token) <= MAX_QUANTITY_CHARACTERS:
                yield Value("number", token, match.start())
            case "url":
                yield Value("url", token.rstrip(".,;:!?*_"), match.start())
            case "date":
                yield Value("date", token, match.start())
            case "pseudonym" if token.startswith("<EMAIL_ADDRESS"):
                yield Value("id", token, match.start())


def is_identifier(token: str) -> bool:
    """Return whether `token` looks like the id of a record, such as `INC-2041`, `ZFA04Y` or a commit hash."""
    digit_count = len(_DIGIT.findall(token))
    if len(token) < 5 or not digit_count:
        return False
    if _HEXADECIMAL.fullmatch(token):
        return True
    is_code = token.isalnum() and len(token) >= 6 and token.isupper()
    return (digit_count >= 3 or is_code) and not PATTERNS["standard_names"].fullmatch(token.lower())
