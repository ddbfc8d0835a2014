"""Split a sentence into tokens, and describe each token for the name tagger. Training uses the same functions.

`scripts/taggers/word_tables.py` documents the codes in the word tables.
"""

import json
import re
import unicodedata
from functools import cache, lru_cache
from itertools import repeat
from string import digits

import msgspec

from tracesieve.redaction.core.languages import MODEL_DIRECTORY, SCRIPT_LETTERS, fold_text, load_languages
from tracesieve.redaction.names.lexicon import UNKNOWN_WORD, load_lexicon
from tracesieve.redaction.names.subwords import MAX_SUBWORD_COUNT, load_subword_table
from tracesieve.redaction.names.word_table import load_word_table

HAN_VARIANTS_FILE = MODEL_DIRECTORY / "han_variants.json"
# From this word code of `lookup_codes` on, a word is a function word.
FUNCTION_WORD_CODE = "6"
MAX_WORD_CHARACTERS = 5  # The longest dictionary word that character features look up.

_MARKS = "".join(chr(code) for code in range(0x300, 0xE00) if unicodedata.category(chr(code))[0] == "M")
WORD_UNIT = re.compile(rf"(?:[^\W\u3041-\ud7af]|[{_MARKS}]){{1,40}}+|\S")
_SYLLABIC_LETTERS = SCRIPT_LETTERS["han"] + SCRIPT_LETTERS["hangul"]
_CHARACTER_UNIT = re.compile(r"[A-Za-z]{1,40}|\d{1,40}|\S")
_CHARACTER_SEQUENCE = re.compile(f"( ?)(?:([{_SYLLABIC_LETTERS}]+)|({_CHARACTER_UNIT.pattern}))")
_HAN_LETTER = re.compile(f"[{SCRIPT_LETTERS['han']}]")
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0640\u064b-\u0652\u093c]")
_PLAIN_WORD = re.compile("[А-я\u0900-\u093b\u093d-\u0957가-힣]+")  # Folding changes only the case of these letters.
UNCASED, INITIAL = "u", "^"
"""The positions of a word in a sentence without inner capitals, and of a word that starts a sentence or a quotation."""
_INITIAL_POSITIONS = {inner: dict.fromkeys('.!?:¿¡-—"«“„*(', INITIAL + inner) for inner in ("", UNCASED)}

Span = tuple[int, int]
Token = tuple[str, str]
"""A word or a symbol, and the properties of its position that the tagger cannot infer from its neighbours."""
PADDING: Token = ("", "")


class Unit(msgspec.Struct, gc=False):
    """The description of a word or a character, which gets one label."""

    features: list[str]
    subword_ids: list[int]


def fold_word(word: str) -> str:
    """Return the form in which the word tables store `word`."""
    if word.isascii():
        return word.lower()
    return word.lower() if _PLAIN_WORD.fullmatch(word) else _OPTIONAL_MARKS.sub("", fold_text(word))


def simplify_han(text: str) -> str:
    """Replace traditional Chinese characters with simplified ones, so that one model covers both."""
    return text.translate(_load_han_variants())


def lookup_codes(language: str, word: str) -> tuple[str, str]:
    """Return the codes of the folded `word` in the table of `language` and in the name table of its script."""
    script = load_languages()[language].script
    return load_word_table(language).get_code(word), load_word_table(script).get_code(word)


def is_tagged_by_character(language: str) -> bool:
    settings = load_languages()[language].tagger
    return settings is not None and settings.unit == "character"


def tokenize_sentence(language: str, sentence: str) -> tuple[list[Span], list[Token]]:
    """Return the offsets of each unit of `sentence`, and its tokens. A token has one or more units."""
    return find_unit_spans(language, sentence), split_tokens(language, sentence)


def find_unit_spans(language: str, sentence: str) -> list[Span]:
    unit = _CHARACTER_UNIT if is_tagged_by_character(language) else WORD_UNIT
    return list(map(re.Match.span, unit.finditer(sentence)))


def split_tokens(language: str, sentence: str) -> list[Token]:
    if is_tagged_by_character(language):
        return _segment_characters(language, simplify_han(sentence) if _HAN_LETTER.search(sentence) else sentence)
    words = WORD_UNIT.findall(sentence)
    inner = UNCASED if sentence[1:].islower() else ""
    positions = map(_INITIAL_POSITIONS[inner].get, [".", *words], repeat(inner))
    return list(zip(words, positions, strict=False))


def describe_token(language: str, token: Token) -> list[Unit]:
    """Return the units of `token`. They depend on nothing else in the sentence, so the tagger can cache them."""
    text, position = token
    if not text[:1].isalpha():
        return [Unit([f"#{'0' if text[:1].isdigit() else text[:1]}", f"#symbol{position}"], [])]
    if is_tagged_by_character(language):
        return _describe_characters(language, text, position)
    return [_describe_word(language, text, position)]


@cache
def _load_han_variants() -> dict[int, int]:
    variants = json.loads(HAN_VARIANTS_FILE.read_bytes())
    return str.maketrans(variants["traditional"], variants["simplified"])


def _describe_word(language: str, word: str, position: str) -> Unit:
    script = load_languages()[language].script
    folded, shape = fold_word(word), _get_shape(word) + position
    word_code, name_code = load_word_table(language).get_code(folded), load_word_table(script).get_code(folded)
    stem_code = "" if name_code or word_code[1:] == "w" else _lookup_stem(script, folded)
    frequency, listed = word_code[:1], name_code[2:] or stem_code[3:]
    subword_ids = load_subword_table(script).split_word(folded)
    features = [
        f"#{shape}",
        f"w{folded}",
        f"s{folded[-2:]}",
        f"t{folded[-3:]}",
        f"p{folded[:3]}",
        f"c{len(subword_ids)}{min(len(word), 6)}",
        f"f{shape}{frequency}",
        f"u{shape}{word_code[1:]}",
        f"n{name_code[:2]}{stem_code[:3]}",
        f"l{listed}{frequency}",
    ]
    if script == "latin" and (entry := load_lexicon().get(folded)) is not UNKNOWN_WORD:
        features += (f"e{entry.frequency}{entry.given_name}{entry.surname}", f"r{entry.person_score}{entry.location}")
    return Unit(features, subword_ids)


def _get_shape(word: str) -> str:
    if word.islower():
        return "x"
    if word.isupper():
        return "I" if len(word) == 1 else "X"
    if word.istitle():
        return "T"
    return "M" if word.lower() != word else "o"


def _lookup_stem(script: str, word: str) -> str:
    """Return the name code of `word` without an ending or an attached preposition, after the kind of affix."""
    get_code = load_word_table(script).get_code
    for affix, stem in ("e", word[:-1]), ("e", word[:-2]), ("p", word[1:] if word.upper() == word else ""):
        if len(stem) > 2 and (code := get_code(stem)):
            return affix + code
    return ""


def _segment_characters(language: str, sentence: str) -> list[Token]:
    """Split `sentence` into the longest dictionary words. Each of their characters is a unit."""
    find_prefixes = load_word_table(language).find_prefixes
    tokens: list[Token] = []
    for space, letters, other in _CHARACTER_SEQUENCE.findall(sentence):
        position = "_" if space else ""
        if other:
            tokens.append(("A" if other.isalpha() else other, position))
        while letters:
            word = prefixes[-1] if (prefixes := find_prefixes(letters[:MAX_WORD_CHARACTERS])) else letters[0]
            tokens.append((word, position))
            letters, position = letters[len(word) :], ""
    return tokens


def _describe_characters(language: str, word: str, position: str) -> list[Unit]:
    script = load_languages()[language].script
    word_code, length = load_word_table(language).get_code(word), len(word)
    word_subword_ids = load_subword_table(script).split_word(word)[: MAX_SUBWORD_COUNT - 1] if length > 1 else []
    word_class = f"y{word_code.strip(digits)}"
    units = []
    for index, character in enumerate(word):
        spacing = "" if index else position
        (identity, placement, surname_role, other_roles), subword_ids = _describe_character(
            script, character, bool(index), spacing
        )
        features = [
            f"#{index}{length}{spacing}",
            identity,
            placement,
            f"w{index}{word}",
            f"x{index}{length}{word_code}",
            surname_role,
            other_roles,
            word_class,
        ]
        units.append(Unit(features, subword_ids + word_subword_ids))
    return units


@lru_cache(maxsize=10_000)
def _describe_character(script: str, character: str, is_inner: bool, spacing: str) -> tuple[list[str], list[int]]:
    """Return the features and the subword ids of `character` that do not depend on its word."""
    role = load_word_table(script).get_code(character)
    features = [f"c{character}", f"p{character}{is_inner:d}{spacing}", f"s{role[:1]}{spacing}", f"g{role[1:]}"]
    return features, load_subword_table(script).split_word(character)
