"""Classify the text around a sequence of capitalised English words."""

import re
from functools import lru_cache

import re2

from tracesieve.redaction.core.normalized_text import ADDRESS_MARKER, NAME_MARKER, OTHER_MARKER
from tracesieve.redaction.core.word_lists import load_alternation
from tracesieve.redaction.names.candidates import ContextCue
from tracesieve.redaction.names.japanese_words import HONORIFIC, JAPANESE
from tracesieve.redaction.names.lexicon import EVERYDAY, FAMILIAR, MAJOR_LOCATION, POPULAR, lookup_word
from tracesieve.redaction.names.words import CALENDAR_WORDS, TITLES, WORD, starts_sentence_in_cell

_RELATIVES = load_alternation(__package__, "relative_patterns")
# The phrases that signal each cue when they directly precede a capitalised sequence, in order of precedence.
_CUE_PATTERNS = {
    ContextCue.INTRODUCTION: rf"(?:{'|'.join(sorted(TITLES - {'miss'}))})\.?|call me|surname is|"
    r"under the name(?: of)?|(?:first|last|family|given) (?-i:name)|"
    r"(?:my|his|her|first|last|full|family|whose|customer|passenger|patient)(?:['’]s)? name(?: is|['’]s|\?)|"
    rf"name on (?:the|my) \w+ is|(?:my|his|her|our|your) (?:{_RELATIVES})",
    ContextCue.NON_PERSON: "the|an?|work(?:s|ed|ing)? (?:at|for)|"
    "(?:product|item|file|project|company|brand|model) name(?: is|:)",
    ContextCue.ADDRESSEE: r"(?:hi|hello|hey|dear|thanks|thank you|regards|sincerely|cheers|best|signed|i['’]m|i am|"
    r"this is|morning|afternoon|evening|welcome|sorry|named|called|said|says|asked|ask|tell|told|name:|friend|"
    rf"colleague|partner|kid|child|boss|neighbou?r|{_RELATIVES})[,!]?",
    ContextCue.PREPOSITION: "in|to|from|at|via|near|of|through|between|for",
}
_CUES = list(_CUE_PATTERNS)
_CUES_BEFORE = re2.Set.SearchSet()
for _pattern in _CUE_PATTERNS.values():
    _CUES_BEFORE.Add(rf"(?i)(?:^|[^\wÀ-ɏ])(?:{_pattern})[\s*]+$")
_CUES_BEFORE.Compile()
_HOUSEHOLD_AFTER = re.compile(
    r" (?:family|household|residence|party|account|booking|reservation|order|file|case|claim)"
)
_SPEECH_VERBS = "said|says|asked|told|wrote|replied"
_SPEECH_VERB_AFTER = re.compile(rf" (?:{_SPEECH_VERBS})\b")
_VERB_AFTER = re.compile(rf" (?:{_SPEECH_VERBS}|wants|called|is|was|has|and I)\b|, {NAME_MARKER}")
_REGION_AFTER = re.compile(rf", ([A-Z][a-z]+(?: [A-Z][a-z]+)?) [\d{OTHER_MARKER}]")
_COMPANY_AFTER = re.compile(r" (?:and|&) (?:[Ss]ons|Co|Partners|[Aa]ssociates)\b")
_DAY_AFTER = re.compile(r",? \d")
_PRONOUN_AFTER = re.compile(r" (?:I|we|you)\b")
_OBJECT_AFTER = re.compile(r" (?:me|us|him|them|it|my|our)\b(?!['’]| is\b| was\b)")
_LOCATION_CODE_AFTER = re.compile(r"\** ?(?:\((?!C[EFTO]O|DOB)[A-Z]{3}\)|, (?!MD)[A-Z]{2}\b)")
_CUE_ENDINGS = (f"{NAME_MARKER} ", f"{NAME_MARKER}/", ", ", "r. ", "s. ", "f. ", "r ", "s ", "me ", "n ", "fe ", "nd ")
_NON_CUE_ENDINGS = ("es. ", "ts. ", "or ", "ur ", "in ", " on ", "an ", " and ")
_PARTNERSHIP = re.compile(r"(\bat )?\b([^\W\d]++), ([^\W\d]++) and ([^\W\d]++)( is an?\b| has\b| Inc\b)?")
_MAX_PHRASE_LENGTH = 40
_FULL_NAME_LINE_BEFORE = re.compile(rf"[\w{NAME_MARKER}] ({WORD}|{NAME_MARKER}) *\r?\n[^\w\n{NAME_MARKER}]*\Z")
_ADDRESS_LINE_AFTER = re.compile(rf" *\r?\n(?:[^\n\d]{{1,40}}\n)?[^\w\n]*[\d{ADDRESS_MARKER}]")
_ADDRESS_LINE_BEFORE = re.compile(rf"{ADDRESS_MARKER},? *\r?\n[^\w\n]*\Z")
_STREET_CUE_BEFORE = re.compile(r"(?:\b(?:on|at|and)|\d) \Z")
_HOUSE_NUMBER_AFTER = re.compile(r" \d{1,4}(?=[.,]?(?:\n|\Z)|[.,] )")
_MAX_LINE_PREFIX_LENGTH = 12


def may_follow_introduction(text: str, start: int) -> bool:
    """Check the suffix of `text[:start]`, which avoids the slower cue search for most words."""
    return text.endswith(_CUE_ENDINGS, 0, start) and not text.endswith(_NON_CUE_ENDINGS, 0, start)


def detect_cue(text: str, sequence: re.Match[str]) -> ContextCue:
    start, end = sequence.span()
    if text.endswith((f"{NAME_MARKER} ", f"{NAME_MARKER}-", f"{NAME_MARKER}/"), 0, start):
        return ContextCue.AFTER_NAME
    entry = lookup_word(sequence[0])
    region = _REGION_AFTER.match(text, end)
    is_town_in_region = region and lookup_word(region[1]).location == MAJOR_LOCATION and entry.location
    if is_town_in_region or _LOCATION_CODE_AFTER.match(text, end):
        return ContextCue.LOCATION
    if sequence[0].lower() in CALENDAR_WORDS and _DAY_AFTER.match(text, end):
        return ContextCue.NONE
    if entry.frequency == EVERYDAY and _PRONOUN_AFTER.match(text, end):  # `Will you`, `May I`
        return ContextCue.SENTENCE_START
    prefix = text[max(0, start - 28) : start]
    cue = _detect_prefix_cue(prefix)
    if cue is ContextCue.NONE and entry.frequency >= FAMILIAR and starts_sentence_in_cell(text, start, end):
        cue = ContextCue.SENTENCE_START
    if cue is ContextCue.SENTENCE_START and entry.frequency >= FAMILIAR and _OBJECT_AFTER.match(text, end):
        return ContextCue.NON_PERSON  # `Bill me`, `Mark it`
    is_vocative = prefix.endswith(", ") and text.startswith((".", "!", ","), end)  # `Thank you, Peace.`
    if cue is ContextCue.ADDRESSEE and entry.given_name and is_vocative:
        return ContextCue.INTRODUCTION
    is_word_like_name = entry.given_name == POPULAR and entry.frequency == EVERYDAY
    if cue is ContextCue.SENTENCE_START and is_word_like_name and _SPEECH_VERB_AFTER.match(text, end):
        return ContextCue.INTRODUCTION  # `Will said`
    if cue is not ContextCue.INTRODUCTION and _COMPANY_AFTER.match(text, end):
        return ContextCue.NON_PERSON
    if cue not in (ContextCue.INTRODUCTION, ContextCue.ADDRESSEE) and _is_company(text, sequence):
        return ContextCue.COMPANY
    if cue in (ContextCue.NONE, ContextCue.SENTENCE_START) and _VERB_AFTER.match(text, end):
        return ContextCue.SPEAKER
    if cue is ContextCue.NON_PERSON and _HOUSEHOLD_AFTER.match(text, end):
        return ContextCue.NONE
    if cue is ContextCue.NONE and JAPANESE.match(prefix[-1:]) and not HONORIFIC.match(text, end):
        return ContextCue.NON_PERSON
    return cue


def is_address_part(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is a street before its house number, or a town on the line below a street."""
    prefix_start = max(0, start - _MAX_LINE_PREFIX_LENGTH)
    if _HOUSE_NUMBER_AFTER.match(text, end):
        return bool(_STREET_CUE_BEFORE.search(text, prefix_start, start))
    word = text[start:end]
    is_below_street = " " not in word and _ADDRESS_LINE_BEFORE.search(text, prefix_start, start)
    return bool(is_below_street) and not lookup_word(word).given_name


def _is_company(text: str, sequence: re.Match[str]) -> bool:
    """Match `at Jones, Lund and Reed`, and an unlisted word between a full name and an address in a letterhead."""
    start, end = sequence.span()
    if " " in sequence[0]:
        return False
    if _ADDRESS_LINE_AFTER.match(text, end) and not lookup_word(sequence[0]).is_listed_name:
        line = _FULL_NAME_LINE_BEFORE.search(text, max(0, start - _MAX_PHRASE_LENGTH), start)
        return bool(line and not lookup_word(line[1]).frequency)
    if not (text.startswith((", ", " and "), end) or text.endswith(" and ", 0, start)):
        return False
    match = _PARTNERSHIP.search(text, max(0, start - _MAX_PHRASE_LENGTH), end + _MAX_PHRASE_LENGTH)
    if not (match and match.start() <= start < match.end() and (match[1] or match[5])):
        return False
    return all(lookup_word(word).surname == POPULAR for word in match.group(2, 3, 4))


@lru_cache(maxsize=20_000)
def _detect_prefix_cue(prefix: str) -> ContextCue:
    if cue_indexes := _CUES_BEFORE.Match(prefix.encode()):
        return _CUES[int(min(cue_indexes))]
    prefix = prefix[-6:].rstrip(" *\"'“(")
    return ContextCue.SENTENCE_START if not prefix or prefix[-1] in ".!?:\n-#|>•" else ContextCue.NONE
