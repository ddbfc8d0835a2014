"""Recognize postcodes outside a street address, and Japanese addresses."""

import re
from collections.abc import Iterator

from tracesieve.redaction.core.business_labels import has_business_id_label
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import ADDRESS_MARKER, NAME_MARKER
from tracesieve.redaction.names.lexicon import EVERYDAY, MAJOR_LOCATION, lookup_word
from tracesieve.redaction.recognizers.addresses import STATE_CODES
from tracesieve.redaction.recognizers.base import (
    FIRST_DIGIT,
    Recognizer,
    build_context_validator,
    build_pattern_recognizer,
    follows_business_id_label,
    restrict_to_prose,
)

_ZIP_WORDS = r"(?<!\w\.)\bzip(?!ped|ping|per|\(| -|[ _]?(?:file|archive|drive))|post(?:al)? ?code"
_ZIP_WORD = re.compile(_ZIP_WORDS, re.ASCII | re.IGNORECASE)
_ZIP = re.compile(
    rf"{FIRST_DIGIT}(?<!\d,\d)(?<![a-z]/\d)(?<!\bport \d)\d{{4}}(?:-\d{{4}})?"
    r"(?![\w%]|[.,:/-]\d|-\w| (?:miles|points|dollars|USD|tokens|ms)\b)"
    r"(?! \d{4}-\d\d-\d\d \d\d:| [A-Z][a-z]{2} [ \d]\d [ \d]\d[:\d]\d\d )",  # A file's size, before its time.
    re.ASCII,
)
_follows_state = build_context_validator(rf"(?-i:\b(?!ID)(?:{STATE_CODES})|USA|[a-z], ID),? {{1,2}}$", 8)
_follows_name_or_street = build_context_validator(
    rf"[{NAME_MARKER}{ADDRESS_MARKER}][ ,;(\n*-]{{1,4}}(?:and |at |in |from )?$", 12
)
_WORDS_BEFORE = re.compile(r"(?:([A-Za-z]+) )?([A-Za-z]+),? $")


def _find_zip_codes(text: str) -> Iterator[EntityMatch]:
    mentions_postcode = _ZIP_WORD.search(text)
    for match in _ZIP.finditer(text):
        if follows_business_id_label(match):
            continue
        if mentions_postcode:
            yield EntityMatch(*match.span(), "ZIP_CODE", "five digits in a text about postcodes")
        elif _follows_state(match) or _follows_name_or_street(match) or _follows_major_location(match):
            yield EntityMatch(*match.span(), "ZIP_CODE", "five digits after a place or a name")


def _follows_major_location(match: re.Match[str]) -> bool:
    words = _WORDS_BEFORE.search(match.string[max(0, match.start() - 30) : match.start()])
    if not words:
        return False
    entries = map(lookup_word, (words[2], f"{words[1]} {words[2]}"))
    return any(entry.location == MAJOR_LOCATION and entry.frequency < EVERYDAY for entry in entries)


_KANJI = "\u3400-\u9fff々ヶケノ"
_KATAKANA = "\u30a1-\u30fc"
_NUMERAL = r"[\d一二三四五六七八九十]{1,4}"
_PREFECTURE = rf"(?:東京都|北海道|京都府|大阪府|(?:神奈川|和歌山|鹿児島|[{_KANJI}]{{2}})県)"
_JAPANESE_ADDRESS = (
    rf"(?:{_PREFECTURE} ?[{_KANJI}ぁ-ん{_KATAKANA}]{{1,8}}?|(?:さいたま|つくば|いわき|[{_KANJI}]{{1,5}}))[市区町村郡] ?"
    rf"(?:[{_KANJI}{_KATAKANA}A-Z]|[ぁ-ん](?<![はをにでへ])){{0,16}}? ?"
    rf"(?:{_NUMERAL}(?:丁目|番地?|号)(?:[ の-]?{_NUMERAL}(?:番地?|号)|[ の-]?\d{{1,4}}){{0,3}}|"
    rf"\d{{1,4}}(?:[-ー−の]\d{{1,4}}){{1,3}}|(?<=町)\d{{2,4}}(?![円店軒か]))"
    rf"(?![\d年月日時人件町])"
    rf"(?: ?[{_KANJI}{_KATAKANA}A-Za-z]{{2,20}} ?\d{{1,4}}(?:号室?|階|F|(?<=\d{{3}})(?![\d円-])))?"
)
_follows_postcode_sign = build_context_validator(r"(?:〒|郵便番号)\D{0,4}$", 10)
_ADDRESS_AFTER = re.compile(rf"\s{{0,2}}(?:{ADDRESS_MARKER}|{_PREFECTURE})")
# A word of a town's name. In a script without capitals, only the word after a comma or a line break counts.
_TOWN_WORD = (
    rf"(?:[A-ZÀ-ÞА-Я][a-zA-Zß-ɏа-я'.]{{1,30}}+|[A-Z](?=,)|d[aeo]s?(?= )|[{NAME_MARKER}{ADDRESS_MARKER}]|"
    r"(?:(?<=[,،] )|(?<=\n))[\u0600-\u0963]{2,20}+(?: [\u0600-\u0963]{2,20}+)?)"
)

RECOGNIZERS = [
    build_pattern_recognizer(
        "LOCATION", "the form of a Japanese address", r"[市区町村郡][^\n]*(?:\d|丁目|番)", _JAPANESE_ADDRESS
    ),
    build_pattern_recognizer(
        "ZIP_CODE",
        "a Japanese postcode",
        r"\d{3}[-ー]\d{4}|〒|郵便番号",
        r"\d(?<![\w-]\d)\d\d[-ー]?\d{4}(?![\w-])",
        lambda match: _follows_postcode_sign(match) or _ADDRESS_AFTER.match(match.string, match.end()),
    ),
    build_pattern_recognizer(
        "ZIP_CODE",
        "a British or Canadian postcode",
        r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d]\b",
        r"(?<![\w-])(?:[A-PR-UWYZ][A-HK-Y]?\d[A-Z\d]? \d(?![GKT]B)[ABD-HJLNP-UW-Z]{2}|[A-Y]\d[A-Z] \d[A-Z]\d)(?![\w-])",
    ),
    build_pattern_recognizer(
        "ZIP_CODE",
        "a number after an address and its town",
        rf"{ADDRESS_MARKER}[^\d]*\d{{4}}",
        rf"{ADDRESS_MARKER}(?:[ ,،\n/()-]{{1,3}}+{_TOWN_WORD}){{0,7}}[ ,،，、\n(-]{{1,3}}+"
        r"(?P<value>\d{4}[a-z]{2}|\d{5}-?\d{3}|\d{4}-\d{3}|\d{5,6}(?:-\d{4})?)(?![\w%]|[.,:/-]\d| ?[$€£₹元원円])",
        lambda match: not has_business_id_label(match.string, match.start("value")),
        trigger=ADDRESS_MARKER,
    ),
    restrict_to_prose(Recognizer(r"(?:^|[^\w#$-])\d{5}\b", _find_zip_codes)),
]
