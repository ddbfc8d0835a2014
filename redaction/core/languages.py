"""Load the language files in `redaction/languages/`. Each file describes one language, and its name is the code."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import yaml

LANGUAGE_DIRECTORY = Path(__file__).parents[1] / "languages"
MODEL_DIRECTORY = LANGUAGE_DIRECTORY / "models"
CLDR_FILE = MODEL_DIRECTORY / "cldr.json"

SCRIPT_LETTERS = {
    "latin": "A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u036fḀ-ỿ",
    "greek": "Ά-Ͽ",
    "cyrillic": "Ѐ-ӿ",
    "arabic": "\u0621-\u065f\u066e-\u06d3",
    "devanagari": "\u0900-\u0963\u0971-\u097f",
    "hangul": "가-힣",
    "han": "\u3400-\u9fff",
}
"""The content of a regex character class for each script."""

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # Reads every scalar as a string, even `yes` and `no`.
# A `str.translate` table that removes accents and letter variants, and keeps each character's offset.
_BASE_LETTERS = {
    code: unicodedata.normalize("NFD", chr(code))[0] for code in (*range(0xC0, 0x250), *range(0x958, 0x960))
} | str.maketrans("ё’أإآىة", "е'ااايه")
_FOLDABLE_LETTER = re.compile(f"[{''.join(map(chr, _BASE_LETTERS))}]")  # Searching is much faster than translating.


class TaggerSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    unit: Literal["word", "character"]
    """What the tagger labels. Use characters if words are not delimited, or if particles are attached to them."""
    threshold: float
    """The probability above which a unit is part of a name."""
    further_threshold: float | None = None
    """A lower threshold for a sentence in which one name exceeds `threshold`, since names tend to occur together."""


class SpeechWords(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The words with which a speaker dictates an e-mail address or a number. CLDR supplies the standard numerals."""

    at: list[str] = []
    dot: list[str] = []
    underscore: list[str] = msgspec.field(default_factory=list, name="_")
    hyphen: list[str] = msgspec.field(default_factory=list, name="-")
    digits: dict[str, int] = {}
    repeats: dict[str, int] = {}
    """Words that repeat the next digit, as in `double five`."""


class PasswordWords(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The words that distinguish `my password is sunshine` from `my password is wrong`."""

    statements: list[str] = []
    """Patterns of the folded text that introduces a password. Each must contain a `SECRET` label of any language."""
    owners: list[str] = []
    """Possessives such as `my`. After one, any words but `predicates` and function words are a password."""
    endings: list[str] = []
    """Words other than conjunctions that can directly follow a password."""
    predicates: list[str] = []
    """Words that describe a password, other than the most frequent words. A `*` matches any letters."""
    adjective_suffixes: list[str] = []
    """Suffixes that only an adjective takes, such as `ly`. A word is a predicate if the language has such a form."""


class Language(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The content of one language file. Phrases match in any letter case, with or without accents."""

    script: str
    """A key of `SCRIPT_LETTERS`."""
    excluded_letters: str = ""
    """Letters of the script that only other languages use."""
    accented_letters: str = ""
    """For the Latin script, the lower-case non-ASCII letters of the language's own words. A name can have others."""
    has_word_boundaries: bool = True
    """False lets a phrase match inside a longer sequence of letters."""
    tagger: TaggerSettings | None = None
    labels: dict[str, list[str]] = {}
    """The keys and labels of each field category. A final `*` matches any inflection."""
    key_stems: dict[str, list[str]] = {}
    """Parts of words that suggest each type anywhere in a key that has no label. The value's form must confirm it."""
    business_labels: list[str] = []
    """Labels of numbers that are not personal, such as order numbers."""
    cues: dict[str, list[str]] = {}
    """Words such as `log in` that are not labels, but near which a value of each type is found by its form."""
    requests: list[str] = []
    """Words that ask for a value without a question mark."""
    links: list[str] = []
    """Words that can be between a label and its value, or around the answer to a question."""
    conjunctions: list[str] = []
    """Words that start another clause."""
    introductions: list[str] = []
    """Phrases that are always followed by a name."""
    titles: list[str] = []
    greetings: list[str] = []
    """Phrases that are often followed by a name. They only generate training sentences."""
    honorifics: list[str] = []
    """Phrases that often follow a name. They only generate training sentences."""
    particles: list[str] = []
    """Lower-case words inside a name."""
    key_links: list[str] = []
    """Words other than `particles` that join the words of a key, as `of` does."""
    passwords: PasswordWords = PasswordWords()
    speech: SpeechWords = SpeechWords()
    phone_regions: list[str] = []
    """The regions whose national phone number formats are recognized without a label."""
    phone_prepositions: list[str] = []
    """Words such as the `at` of `call me at`, after which a number of a phone number's length is one."""
    national_ids: dict[str, str] = {}
    """The pattern of each id that needs no label, by the `stdnum` module that validates it, or by `no_checksum`."""
    addresses: list[str] = []
    """RE2 patterns of street addresses. They can use `{street}`, `{word}`, `{number}` and `{<script>}`.

    `{name}` matches a redacted name. A group named `address` limits what is replaced, `given_name` and
    `surname` must be listed names, and `compound` must not be an English word.
    """
    cued_addresses: list[str] = []
    """Patterns that are too general without a `LOCATION` cue, such as that of a street without a number."""


@cache
def load_languages() -> dict[str, Language]:
    """Return every language, by code."""
    return {
        path.stem: msgspec.convert(yaml.load(path.read_text(encoding="utf-8"), _LOADER), Language, strict=False)
        for path in sorted(LANGUAGE_DIRECTORY.glob("*.yaml"))
    }


class CldrWords(msgspec.Struct):
    """Folded words from the Unicode CLDR."""

    months: dict[str, list[str]]
    """The month names of each language."""
    numbers: dict[str, int]
    """The value of each numeral of any language. Hyphens are written as spaces."""


@cache
def load_cldr_words() -> CldrWords:
    return msgspec.json.decode(CLDR_FILE.read_bytes(), type=CldrWords)


def build_alternation(phrases: Iterable[str]) -> str:
    """Return a regex alternation of `phrases`, longest first, which both `re` and RE2 accept."""
    ordered_phrases = sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase))
    return "|".join(re.escape(phrase).replace("\\ ", " ") for phrase in ordered_phrases)


def build_prefilter_alternation(phrases: Iterable[str]) -> str:
    """Return an alternation of `phrases` in alphabetical order, which lets RE2 merge their common prefixes."""
    return "|".join(re.escape(phrase).replace("\\ ", " ") for phrase in sorted(set(phrases)))


def fold_text(text: str) -> str:
    """Return `text` in lower case and without accents. The result has the same length as `text`."""
    if text.isascii():
        return text.lower()
    text = text.replace("İ", "i").replace("’", "'").lower()
    return text.translate(_BASE_LETTERS) if _FOLDABLE_LETTER.search(text) else text
