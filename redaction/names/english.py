"""Find names in Latin script. The lexicon and the context decide most; the rest are returned for the tagger."""

import re
from functools import lru_cache
from typing import NamedTuple

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import NAME_MARKER
from tracesieve.redaction.core.source_code import TextKind, TextKindMap
from tracesieve.redaction.names.candidates import (
    CERTAIN_CONFIDENCES,
    Confidence,
    ContextCue,
    NameCandidate,
    extract_candidates,
)
from tracesieve.redaction.names.english_context import detect_cue, is_address_part, may_follow_introduction
from tracesieve.redaction.names.japanese_words import HONORIFIC
from tracesieve.redaction.names.lexicon import (
    FAMILIAR,
    POPULAR,
    lookup_word,
)
from tracesieve.redaction.names.routing import FUNCTION_WORD_ZIPF, get_peak_zipf
from tracesieve.redaction.names.words import LETTER, PARTICLES, UPPER, WORD

_FIRST_WORD = WORD.replace(f"[{UPPER}]", rf"[{UPPER}](?<![\w{LETTER}].)(?<![a-z]\..)", 1)
_WORD_SEPARATOR = rf"(?:(?<=\b[A-Z])\. ?| (?:(?:{'|'.join(sorted(PARTICLES))})[ -]){{0,2}})"
_CAPITALISED_SEQUENCE = re.compile(
    rf"{_FIRST_WORD}(?:{_WORD_SEPARATOR}{WORD}){{0,7}}(?![\w]|@(?![A-Z]{{3}})|\.[a-z]{{2}}|['’]t\b)", re.ASCII
)
_OTHER_SCRIPT = re.compile("[\u0600-\u1dff\u3041-\ud7af]|\\b[а-я]")
_LOWERCASE_WORD_AFTER = re.compile(" [a-z]")
_CODE_SUFFIX = re.compile(r"-\d")
_OPTION = re.compile(r" -[A-Za-z]++(?::[a-z]|=\w)")  # As in `-Xlint:unchecked`.
_CALL_OR_SCOPE = re.compile(r"\((?![^\0-\x7f])|::[A-Z]")
_ACRONYM_PLURAL = re.compile("[A-Z]{2,4}s")
_TIME_ZONE_AREAS = ("Africa/", "America/", "Antarctica/", "Asia/", "Atlantic/", "Australia/", "Europe/", "Pacific/")
_ROUTE_AFTER_PASSENGER = re.compile(rf"(?<={NAME_MARKER} )(?:MRS?|MS|MISS|DR) [A-Z]{{3}}[/-][A-Z]{{3}}\b")
# The evidence that the tagger does not see, in log-odds.
_LOG_ODDS_BY_CONFIDENCE = {
    Confidence.VERY_LIKELY: 2.5,
    Confidence.LIKELY: 0.5,
    Confidence.NEUTRAL: 0.25,
    Confidence.UNLIKELY: 0.0,
    Confidence.VERY_UNLIKELY: -4.0,
    Confidence.UNRATED: 0.0,
}
_LOG_ODDS_BY_CUE = {ContextCue.ADDRESSEE: 1.5, ContextCue.SPEAKER: 1.0}
# The tagger learns `will` and `hope` as words, and undervalues their capital where no sentence starts.
_GIVEN_NAME_LOG_ODDS = 2.5
_LONE_CAPITAL_LOG_ODDS = 2.0
_COMMENT_LOG_ODDS = -3.5
_OTHER_SCRIPT_LOG_ODDS = -2.5  # Latin words in a sentence in another script are mostly products and titles.


class AmbiguousCandidate(NamedTuple):
    """A possible name at `text[start:end]` that no rule decides."""

    start: int
    end: int
    prior_log_odds: float
    """What the lexicon and the context add to the tagger's log-odds that the words are a name."""
    entity_type: str
    """PERSON, or LOCATION if a name at this position would be that of a street or a town."""


def find_names(
    text: str, cased_text: str, kinds: TextKindMap, is_mostly_prose: bool
) -> tuple[list[EntityMatch], list[AmbiguousCandidate]]:
    """Return the certain names and the ambiguous candidates in `text`.

    Args:
        text: Normalized text.
        cased_text: The result of `restore_name_case` for `text`.
        kinds: Tells code from prose in `text`. Less is accepted in a comment, and only full names in code.
        is_mostly_prose: Whether `text` is mostly English prose, and not code or another language.
    """
    names: list[EntityMatch] = []
    ambiguous_candidates: list[AmbiguousCandidate] = []
    for sequence in _CAPITALISED_SEQUENCE.finditer(cased_text):
        words, offset = sequence[0], sequence.start()
        if not is_mostly_prose:
            # Classifying a line is slow, and most capitalised words could be a name only in prose.
            if not (_may_have_name_outside_prose(words) or kinds.may_be_prose(offset)):
                continue
            if not _may_have_name(words, kinds.get_kind(offset)):
                continue
        if _needs_introduction(words) and not may_follow_introduction(cased_text, offset):
            continue
        cue, is_truecased = detect_cue(cased_text, sequence), text[offset].islower()
        if not (candidates := extract_candidates(words, cue, is_truecased)) or _is_term(text, sequence):
            continue
        kind = kinds.get_kind(offset)
        for candidate in candidates:
            start, end = offset + candidate.start, offset + candidate.end
            is_prose = kind is TextKind.PROSE
            if not is_prose and (is_truecased or not _is_plausible_in_code(text[start:end], candidate, cue, kind)):
                continue
            # The tagger knows only English prose, so it cannot overrule the lexicon elsewhere.
            is_english_prose = is_prose and is_mostly_prose
            if candidate.confidence is Confidence.CERTAIN or (
                candidate.confidence in CERTAIN_CONFIDENCES and not is_english_prose
            ):
                names.append(EntityMatch(start, end, "PERSON", candidate.reason))
                continue
            log_odds = _LOG_ODDS_BY_CONFIDENCE[candidate.confidence] + _LOG_ODDS_BY_CUE.get(cue, 0)
            log_odds += _COMMENT_LOG_ODDS * (not is_prose) + _OTHER_SCRIPT_LOG_ODDS * _is_embedded(text, start, end)
            if not is_truecased and _is_word_like_given_name(text[start:end], cue):
                is_lone_capital = words == text[start:end] and _LOWERCASE_WORD_AFTER.match(text, end)
                is_inside_sentence = is_lone_capital and text[max(0, start - 2) : start].rstrip(" ").islower()
                log_odds += _GIVEN_NAME_LOG_ODDS + _LONE_CAPITAL_LOG_ODDS * bool(is_inside_sentence)
            entity_type = "LOCATION" if is_address_part(text, start, end) else "PERSON"
            ambiguous_candidates.append(AmbiguousCandidate(start, end, log_odds, entity_type))
    return names, ambiguous_candidates


def _may_have_name(words: str, kind: TextKind) -> bool:
    """Return False if `_is_plausible_in_code` would reject every candidate in `words`. This test is much faster."""
    if kind is TextKind.PROSE:
        return True
    if kind is not TextKind.COMMENT:
        return " " in words and any(lookup_word(word).given_name for word in words.split()[:-1])
    if words.isupper():
        return False
    return not words.isalpha() or ((entry := lookup_word(words)).is_listed_name and entry.frequency < FAMILIAR)


@lru_cache(maxsize=20_000)
def _may_have_name_outside_prose(words: str) -> bool:
    return _may_have_name(words, TextKind.COMMENT) or _may_have_name(words, TextKind.CODE)


def _is_word_like_given_name(name: str, cue: ContextCue) -> bool:
    entry = lookup_word(name.partition(" ")[0])
    if entry.frequency < FAMILIAR or cue in (ContextCue.SENTENCE_START, ContextCue.NON_PERSON):
        return False
    return entry.given_name == POPULAR or (bool(entry.given_name) and cue is ContextCue.ADDRESSEE)


def _is_term(text: str, sequence: re.Match[str]) -> bool:
    """Return whether the characters around `sequence` make it an identifier, a code, a route or a foreign term."""
    start = sequence.start()
    is_time_zone = text.startswith(_TIME_ZONE_AREAS, start) or text.endswith(_TIME_ZONE_AREAS, 0, start)
    if (is_time_zone and " " not in sequence[0]) or _ACRONYM_PLURAL.fullmatch(sequence[0]):
        return True
    if start > 1 and _OPTION.match(text, start - 2):
        return True
    if sequence[0].isupper() and _CODE_SUFFIX.match(text, sequence.end()):
        return True
    # In `NAKAMURA/HIROSHI MR JFK/LAX`, the title belongs to the preceding name.
    is_route = _ROUTE_AFTER_PASSENGER.match(text, start)
    return bool(is_route) or _is_function_or_namespace(sequence) or _is_embedded_term(text, sequence)


def _is_embedded_term(text: str, sequence: re.Match[str]) -> bool:
    """Return whether `sequence` is an unlisted word inside a sentence in another script, which is mostly a product."""
    if " " in sequence[0] or not _is_embedded(text, *sequence.span()):
        return False
    return text[sequence.start()].islower() or not lookup_word(sequence[0]).is_listed_name


def _is_embedded(text: str, start: int, end: int) -> bool:
    """Return whether another script is next to `text[start:end]`, other than an honorific."""
    if text.isascii() or not _OTHER_SCRIPT.search(text, max(0, start - 3), end + 3):
        return False
    return not HONORIFIC.match(text, end)


def _is_plausible_in_code(name: str, candidate: NameCandidate, cue: ContextCue, kind: TextKind) -> bool:
    """Return whether `name` can be a name in code or in a comment. Other languages are treated in the same way."""
    if name.isupper() or name[-2:].isupper():  # A constant or an SQL keyword.
        return False
    if kind is not TextKind.COMMENT:
        first_word, *other_words = name.split()
        given_name = lookup_word(first_word).given_name
        accepts_any_surname = given_name == POPULAR and kind is TextKind.CODE
        is_full_name = other_words and given_name and (accepts_any_surname or lookup_word(other_words[-1]).surname)
        is_certain = candidate.confidence in CERTAIN_CONFIDENCES and get_peak_zipf(first_word) < FUNCTION_WORD_ZIPF
        return bool(is_full_name) and is_certain
    if " " in name:
        return candidate.confidence is not Confidence.UNRATED
    entry = lookup_word(name)
    if cue in (ContextCue.INTRODUCTION, ContextCue.ADDRESSEE, ContextCue.AFTER_NAME):
        return entry.is_listed_name and entry.frequency < FAMILIAR
    return entry.given_name == POPULAR and entry.frequency < FAMILIAR and get_peak_zipf(name) < FUNCTION_WORD_ZIPF


@lru_cache(maxsize=50_000)
def _needs_introduction(sequence: str) -> bool:
    """Return whether `sequence` can be a name only after a title, an introduction or another name."""
    weak_cues = (ContextCue.ADDRESSEE, ContextCue.NONE, ContextCue.SPEAKER)
    return not any(extract_candidates(sequence, cue, False) for cue in weak_cues)


def _is_function_or_namespace(sequence: re.Match[str]) -> bool:
    return " " not in sequence[0] and bool(_CALL_OR_SCOPE.match(sequence.string, sequence.end()))
