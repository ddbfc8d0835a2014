"""Recognize dictated values: numbers and dates in words, digits with pauses, and spelled-out e-mail addresses.

Numbers are decoded to digits, and the ordinary recognizers then run on the decoded text.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from ahocorasick_rs import AhoCorasick, MatchKind

from tracesieve.redaction.core.languages import (
    build_alternation,
    build_prefilter_alternation,
    fold_text,
    load_cldr_words,
    load_languages,
)
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import Edit, NormalizedText
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.handles import is_full_name_handle, is_handle
from tracesieve.redaction.names.routing import ENGLISH
from tracesieve.redaction.names.words import rate_as_name
from tracesieve.redaction.recognizers.base import NON_ASCII_LETTERS, Recognizer, follows_business_id_label
from tracesieve.redaction.recognizers.word_passwords import is_predicate

_SPEECH = [language.speech for language in load_languages().values()]
_NUMBERS = load_cldr_words().numbers | {
    fold_text(word): digit for speech in _SPEECH for word, digit in speech.digits.items()
}
_REPEATS = {word: count for speech in _SPEECH for word, count in speech.repeats.items()}
_MIN_RUN_LENGTH = 4
_MIN_UNLABELLED_DIGITS = 9
_FIRST_YEAR = 1900
_SPACED_LETTER = re.compile("[a-zа-я\u0621-\u064a\u0900-\u0963]")
# `um` is 1 in Portuguese, but not before an English numeral.
_HESITATION = re.compile(r"um(?<=\bum)(?=[ ,.]{1,5}(?:oh|one|two|three|four|five|six|seven|eight|nine|double)\b)")
_PAUSE = re.compile(r"[ ,.،、]{0,3}")
_LOCAL_DIGIT = "[\u0660-\u0669\u06f0-\u06f9\u0966-\u096f]"
_SPACED_DIGITS = re.compile(  # A leading character class makes the search much faster.
    rf"\d(?:(?<![\w.,]\d)(?:,? \d){{3,30}}+(?!\w|[.,]\d)|(?<={_LOCAL_DIGIT}){_LOCAL_DIGIT}*)"
)
_LONG_NUMBER = re.compile(rf"\d{{{_MIN_UNLABELLED_DIGITS},}}")
_COUNTING = "01234567890"

_SYMBOLS = {
    fold_text(word): symbol
    for speech in _SPEECH
    for symbol, words in (("@", speech.at), (".", speech.dot), ("_", speech.underscore), ("-", speech.hyphen))
    for word in words
}
_DOT, _INNER = (
    build_alternation(word for word, symbol in _SYMBOLS.items() if symbol in symbols) for symbols in (".", "._-")
)
_FOREIGN_AT = build_alternation(word for word, symbol in _SYMBOLS.items() if symbol == "@" and word != "at")
# `at` takes only its own languages' separators, except before a common domain: `at this point we` is not an address.
_AFTER_AT = build_alternation(
    word for speech in _SPEECH if "at" in speech.at for word in (*speech.dot, *speech.underscore, *speech.hyphen)
)
_SPOKEN_EMAIL = re.compile(
    rf"(?<![\w.+@-])(?:(?<!\w')(?:[a-z] ){{2,30}}(?=[a-z] ))?[\w.+-]{{1,64}}+"
    rf"(?: ?(?:{_INNER}) ?\w{{1,30}}+| \d{{1,4}}+){{0,4}}"
    rf"(?: ?[\[({{]at[\])}}] ?| at (?=[\w-]{{1,63}}+ (?:(?:{_AFTER_AT}) |(?:{_DOT}) (?:com|net|org|fr|de)\b))|"
    rf" ?(?:{_FOREIGN_AT}) ?)"
    rf"[\w-]{{1,63}}+(?: (?:{_INNER}) \w{{1,30}}+(?= (?:{_DOT}) ))?"
    rf"(?:(?:\.| ?[\[(]dot[\])] ?| ?(?:{_DOT}) ?)[a-z]{{2,12}}\b){{1,3}}",
    re.ASCII,
)
_REASON = "a spelled-out address"
_MAIL_PROVIDERS = tuple(f"{name}." for name in load_word_set(__package__, "mail_providers"))
_EMAIL_LABELS = build_alternation(
    fold_text(label) for language in load_languages().values() for label in language.labels.get("EMAIL_ADDRESS", ())
)
_EMAIL_LABEL = re.compile(rf"(?:mail|{_EMAIL_LABELS})[^.!?\n]{{0,24}}$")
# An address with only one part spelled out, or with spaces for its signs. Unlike the others, it can also be prose.
_PARTLY_SPOKEN_EMAIL = re.compile(
    r"(?<![\w.+@'-])(?P<local_part>\w[\w.+-]{1,63}+)(?: at | ?@ ?)"
    rf"(?P<domain>[a-z][a-z\d-]{{0,62}}+(?:(?:\.| (?:{_DOT}) | (?=com\b))[a-z]{{2,12}}\b){{1,3}}+)(?![/(@-])",
    re.ASCII,
)
_DOMAIN_SEPARATOR = re.compile(rf"\.| (?:(?:{_DOT}) )?")


def build_number_recognizer(find_values: Callable[[str], Iterable[EntityMatch]]) -> Recognizer:
    """Build a recognizer that applies `find_values` to a text whose spoken numbers are written as digits."""

    def find_entities(text: str) -> Iterator[EntityMatch]:
        word_edits = list(_decode_number_words(_HESITATION.sub("  ", fold_text(text).replace("-", " "))))
        edits = sorted([*word_edits, *_decode_digits(text)])
        if not edits:
            return
        decoded = NormalizedText(text)
        decoded.apply_edits(edits)
        entities = sorted(find_values(decoded.text))
        # Nobody dictates a long number that is not an id, unless a label says that it is an order's.
        spoken_numbers = {digits for _, _, digits in word_edits if digits not in _COUNTING}
        entities += [
            EntityMatch(*match.span(), "ID_NUMBER", "a long number in words")
            for match in _LONG_NUMBER.finditer(decoded.text)
            if match[0] in spoken_numbers and not follows_business_id_label(match)
        ]
        for entity in sorted(entities, key=lambda entity: entity.start):
            start, end = decoded.get_source_span(entity.start, entity.end)
            if (value := decoded.text[entity.start : entity.end]) != text[start:end]:
                # Digits of another script are hashed as written, as they are under a key.
                is_spoken = len(value) != end - start
                yield entity._replace(start=start, end=end, value=value if is_spoken else "")

    return Recognizer(_build_number_prefilter(), find_entities)


def _build_number_prefilter() -> str:
    def list_words(is_selected: Callable[[int], bool]) -> list[str]:
        return [word for word, number in _NUMBERS.items() if is_selected(number) and word.isascii()]

    small_number = build_prefilter_alternation(
        word for word in list_words(lambda number: number < 100) if " " not in word
    )
    year_start = build_prefilter_alternation(word[:12] for word in list_words(lambda number: number >= _FIRST_YEAR))
    return (
        rf"(?i:\b(?:{small_number}|double|triple)(?:[ ,.-]+(?:{small_number})){{2}}\b|{year_start})|"
        rf"\b\d(?:,? \d){{3}}\b|"
        f"[{NON_ASCII_LETTERS}]"
    )


@cache
def _build_automaton() -> tuple[AhoCorasick, list[str]]:
    words = [*_NUMBERS, *_REPEATS]
    return AhoCorasick(words, matchkind=MatchKind.LeftmostLongest), words


def _decode_number_words(folded_text: str) -> Iterator[Edit]:
    """Yield an edit for each run of dictated digits, and for each single numeral if the text has a year in words."""
    automaton, words = _build_automaton()
    runs: list[list[Edit]] = []
    repeat_count, repeat_start = 1, 0
    for index, start, end in automaton.find_matches_as_indexes(folded_text):
        if (start and _SPACED_LETTER.match(folded_text, start - 1)) or _SPACED_LETTER.match(folded_text, end):
            continue
        if words[index] in _REPEATS:
            repeat_count, repeat_start = _REPEATS[words[index]], start
            continue
        digits = str(_NUMBERS[words[index]])
        if repeat_count > 1 and start - repeat_start < 8:
            start, digits = repeat_start, digits * repeat_count
        repeat_count = 1
        if not runs or not _PAUSE.fullmatch(folded_text, runs[-1][-1][1], start):
            runs.append([])
        runs[-1].append((start, end, digits))
    has_year = any(len(digits) == 4 for run in runs for _, _, digits in run)
    for run in runs:
        digits = "".join([digits for _, _, digits in run])
        if len(run) > 2 and len(digits) >= _MIN_RUN_LENGTH:
            yield run[0][0], run[-1][1], digits
        elif has_year:
            yield from run


def _decode_digits(text: str) -> Iterator[Edit]:
    for match in _SPACED_DIGITS.finditer(text):
        yield *match.span(), "".join([str(unicodedata.digit(digit)) for digit in match[0] if digit.isdigit()])


def _find_spoken_emails(text: str) -> list[EntityMatch]:
    folded_text = fold_text(text)
    entities = [EntityMatch(*match.span(), "EMAIL_ADDRESS", _REASON) for match in _SPOKEN_EMAIL.finditer(folded_text)]
    for match in _PARTLY_SPOKEN_EMAIL.finditer(folded_text):
        domain = _DOMAIN_SEPARATOR.sub(".", match["domain"])
        if _is_email_address(match, domain):  # It gets the pseudonym of the written address.
            entities.append(EntityMatch(*match.span(), "EMAIL_ADDRESS", _REASON, f"{match['local_part']}@{domain}"))
    return sorted(entities, key=lambda entity: entity.start)


def _is_email_address(match: re.Match[str], domain: str) -> bool:
    """Return False for `look at example.com`. A label, a mail provider and a name are evidence, and two must agree."""
    local_part = match["local_part"]
    is_name = is_handle(local_part, is_user_context=True) or rate_as_name(local_part) == 2
    if local_part in domain.split(".") or local_part.endswith("mail"):  # As in `Contoso at contoso.com`.
        return False
    if not is_name and is_predicate(local_part, ENGLISH):
        return False
    has_label = bool(_EMAIL_LABEL.search(match.string[max(0, match.start() - 50) : match.start()]))
    is_provider = f"{domain}.".startswith(_MAIL_PROVIDERS)
    return has_label + is_provider + is_name + is_full_name_handle(local_part) >= 2


EMAIL_RECOGNIZER = Recognizer(
    rf"(?i)[\[({{]at[\])}}]| at \S+ (?:{_INNER}) |{_FOREIGN_AT}|(?: at | @ ?|@ )[a-z][\w-]*(?:\.[a-z]| com\b)|"
    rf"@ ?\w+ (?:{_DOT}) ",
    _find_spoken_emails,
    trigger=rf"(?i)@|[\[({{ ]at[\])}} ]|{_FOREIGN_AT}",
)
