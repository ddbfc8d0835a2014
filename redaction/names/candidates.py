"""Extract name candidates from a sequence of capitalised words, and assign each a confidence from the lexicon."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.lexicon import (
    EVERYDAY,
    FAMILIAR,
    MAJOR_LOCATION,
    POPULAR,
    UNSCORED,
    LexiconEntry,
    fold_case_and_accents,
    is_misspelling,
    lookup_word,
)
from tracesieve.redaction.names.tagger_features import lookup_codes
from tracesieve.redaction.names.words import (
    CALENDAR_WORDS,
    NON_NAME_TERMS,
    NON_PERSON_PREFIXES,
    NON_PERSON_SUFFIXES,
    PARTICLES,
    TITLES,
    is_ordinary_word,
)

_MAX_NAME_WORDS = 5
_EXCLUDED_WORDS = CALENDAR_WORDS | NON_NAME_TERMS | TITLES | NON_PERSON_SUFFIXES
_CALENDAR_GIVEN_NAMES = load_word_set(__package__, "calendar_given_names")
_NAMES_WITH_COMMON_MEANING = load_word_set(__package__, "given_names_with_common_meaning")
_GREETINGS = load_word_set(__package__, "greetings")
_INNER_CAPITAL = re.compile(r"(?!Ma?c|D[aeiu][A-Z]|L[ae][A-Z]|Van|Fitz)[^-'’]*[a-z][A-Z]|[A-Z]{2}")


class ContextCue(Enum):
    """What the surrounding text indicates about a capitalised sequence."""

    NONE = auto()
    SENTENCE_START = auto()
    PREPOSITION = auto()
    """A preposition such as `in` or `from` precedes it."""
    LOCATION = auto()
    """An airport code, a state code or a region follows it."""
    NON_PERSON = auto()
    """An article precedes it, as in `a Bloom filter`, or it is a Latin word in a Japanese sentence."""
    COMPANY = auto()
    """It is a word of a company's name."""
    SPEAKER = auto()
    """A verb such as `said` follows it."""
    ADDRESSEE = auto()
    """A greeting, a sign-off or a word such as `tell` precedes it."""
    INTRODUCTION = auto()
    """A title or a phrase such as `my name is` precedes it."""
    AFTER_NAME = auto()
    """A redacted name directly precedes it."""


_PERSON_CUES = (ContextCue.SPEAKER, ContextCue.ADDRESSEE)


class Confidence(Enum):
    """The lexicon's confidence that a candidate is a name. The tagger classifies all but CERTAIN candidates."""

    CERTAIN = auto()
    VERY_LIKELY = auto()
    """Certain, unless the tagger reads the context as that of a company, a street or a town."""
    LIKELY = auto()
    NEUTRAL = auto()
    UNLIKELY = auto()
    VERY_UNLIKELY = auto()
    UNRATED = auto()
    """The lexicon would reject it, but its words are often people in the taggers' name table."""


CERTAIN_CONFIDENCES = (Confidence.CERTAIN, Confidence.VERY_LIKELY)


class NameCandidate(NamedTuple):
    """A possible name, with offsets into its capitalised sequence."""

    start: int
    end: int
    confidence: Confidence
    reason: str = ""


class _Word(NamedTuple):
    start: int
    end: int
    folded: str
    """The word in lower case and without accents."""
    entry: LexiconEntry
    is_code: bool
    """Whether it is an acronym or has inner capitals, as in `JFK`, `PayPal` and `ValueError`."""

    @property
    def is_initial(self) -> bool:
        return len(self.folded) == 1

    @property
    def is_uncommon(self) -> bool:
        """Whether it is not a familiar word, an initial or an excluded word."""
        return self.entry.frequency < FAMILIAR and len(self.folded) != 1 and self.folded not in _EXCLUDED_WORDS

    @property
    def is_proper_noun(self) -> bool:
        """Whether the most likely reason for its capital is that it names something."""
        return not self.is_code and self.is_uncommon


@lru_cache(maxsize=50_000)
def extract_candidates(sequence: str, cue: ContextCue, is_truecased: bool) -> tuple[NameCandidate, ...]:
    """Return the possible names in a capitalised sequence.

    Args:
        sequence: Consecutive capitalised words, possibly with initials and particles.
        cue: What the surrounding text indicates.
        is_truecased: Whether truecasing added the first capital, which makes it weaker evidence.
    """
    if cue is ContextCue.COMPANY:
        return ()
    words = [_parse_word(match) for match in re.finditer(r"[^ .]+", sequence)]
    candidates = list(_iter_candidates(words, cue, is_truecased))
    if cue is not ContextCue.LOCATION:
        remaining_words = [
            word
            for index, word in enumerate(words)
            if not any(found.start <= word.start < found.end for found in candidates)
            and not (index + 1 < len(words) and words[index + 1].folded in NON_PERSON_SUFFIXES)
        ]
        candidates += [
            NameCandidate(word.start, word.end, Confidence.UNRATED)
            for word in remaining_words
            if _may_be_name(word, cue) or _may_extend_name(word, candidates)
        ]
    return tuple(sorted(candidates, key=lambda candidate: candidate.start))


def _may_be_name(word: _Word, cue: ContextCue) -> bool:
    """Return whether a word that the lexicon rejects deserves the cost of the tagger."""
    if word.is_initial:
        return word.start == 0 and cue is ContextCue.AFTER_NAME and word.folded not in ("a", "i")
    if len(word.folded) < (4 if word.is_code else 2) or word.folded in _EXCLUDED_WORDS or not word.folded.isalpha():
        return False
    word_code, name_code = lookup_codes("en", word.folded)
    role, usage = name_code[:1], word_code[1:]
    if word.start == 0 and cue is ContextCue.AFTER_NAME:
        return not word.is_code or not word_code
    if word.start == 0 and cue is ContextCue.SENTENCE_START and word.entry.frequency:
        return role == "P" and usage in ("p", "m")
    if word.start and word.entry.frequency >= FAMILIAR and not word.entry.is_popular_name:  # `Tea Kettle`
        return role == "P"
    if word.entry.location == MAJOR_LOCATION or word.is_code:
        return role == "P"
    return (
        role in ("P", "p", "q")
        or not (word.entry.frequency or word_code)
        or (not word.entry.frequency and word.entry.is_listed_name)
        or (word.entry.given_name == POPULAR and word.entry.frequency < EVERYDAY)
    )


def _may_extend_name(word: _Word, candidates: list[NameCandidate]) -> bool:
    """Return whether `word` is a listed given name directly before a candidate, as in `Ram Tackett`."""
    is_given_name = word.entry.given_name and word.folded not in _EXCLUDED_WORDS and word.folded not in _GREETINGS
    return bool(is_given_name) and any(candidate.start == word.end + 1 for candidate in candidates)


def _parse_word(match: re.Match[str]) -> _Word:
    text = match[0]
    entry = lookup_word(text)
    if "-" in text and not entry.location:
        entry = _lookup_hyphenated_word(text)
    return _Word(*match.span(), fold_case_and_accents(text), entry, bool(_INNER_CAPITAL.match(text)))


def _lookup_hyphenated_word(text: str) -> LexiconEntry:
    """Return the entry of the first part if the whole looks like a name, or else that of an everyday word."""
    parts = text.split("-")
    entries = [lookup_word(part) for part in parts]
    if text.istitle() and all(entry.frequency < FAMILIAR or entry.surname == POPULAR for entry in entries):
        return entries[0]  # `Anne-Marie`
    if parts[-1].islower() and all(entry.frequency < FAMILIAR for entry in entries) and entries[0].surname:
        return entries[0]  # `Ji-woo`
    return LexiconEntry(frequency=EVERYDAY)


def _iter_candidates(words: list[_Word], cue: ContextCue, is_truecased: bool) -> Iterator[NameCandidate]:
    index = 0
    while index < len(words):
        next_words = words[index : index + _MAX_NAME_WORDS + 1]
        first_word = next_words[0]
        if first_word.folded in TITLES and len(next_words) > 1:
            index += 1
            cue = ContextCue.INTRODUCTION
            continue
        word_count = _count_location_words(next_words) if cue is not ContextCue.INTRODUCTION else 0
        if not word_count:
            word_count = _count_name_words(next_words, cue)
            name = next_words[:word_count]
            if name and (assessment := _assess_name(name, cue, len(words) > word_count, is_truecased)):
                confidence, reason = assessment
                if cue is ContextCue.INTRODUCTION or not _is_in_non_person_name(words, index, index + word_count):
                    yield NameCandidate(first_word.start, name[-1].end, confidence, reason)
                elif confidence in CERTAIN_CONFIDENCES and (word_count > 1 or first_word.entry.given_name == POPULAR):
                    yield NameCandidate(first_word.start, name[-1].end, Confidence.NEUTRAL)
        index += max(word_count, 1)
        cue = ContextCue.ADDRESSEE if not word_count and first_word.folded in _GREETINGS else ContextCue.NONE


def _is_in_non_person_name(words: list[_Word], start_index: int, end_index: int) -> bool:
    """Return whether the neighbours of `words[start_index:end_index]` make it part of an organisation or a location."""
    if start_index > 0 and words[start_index - 1].folded in NON_PERSON_PREFIXES:
        return True
    return any(word.folded in NON_PERSON_SUFFIXES for word in words[end_index : end_index + 2])


def _count_location_words(words: list[_Word]) -> int:
    """Return the length of the multi-word major location that starts `words`, or 0."""
    for word_count in (3, 2):
        if len(words) >= word_count:
            phrase = " ".join(word.folded for word in words[:word_count])
            if lookup_word(phrase).location == MAJOR_LOCATION:
                return word_count
    return 0


def _count_name_words(words: list[_Word], cue: ContextCue) -> int:
    """Return the number of leading `words` that could form one name."""
    first_word, first_entry = words[0], words[0].entry
    is_introduced = cue is ContextCue.INTRODUCTION
    has_strong_cue = is_introduced or cue is ContextCue.AFTER_NAME
    if not (first_word.is_proper_noun or first_entry.is_listed_name or first_word.is_initial or has_strong_cue):
        return 0
    if first_word.folded in PARTICLES and len(words) == 1:
        return 0
    word_count = 1
    for index, word in enumerate(words[1:_MAX_NAME_WORDS], 1):
        entry = word.entry
        if word.is_initial or word.folded in PARTICLES:
            if word.folded in PARTICLES and entry.surname == POPULAR:
                word_count = index + 1
            continue
        is_surname = entry.surname > 0 and word.folded not in NON_PERSON_SUFFIXES and word_count == 1
        if is_surname and entry.frequency >= FAMILIAR:
            follows_given_name = first_entry.given_name == POPULAR and first_entry.frequency < FAMILIAR
            has_context = follows_given_name or index > 1 or is_introduced
            is_surname = entry.surname == POPULAR or entry.person_score >= 5 or has_context
        is_short_acronym = word.is_code and len(word.folded) <= 3
        is_uppercase_name = (
            word.is_code
            and first_word.is_code
            and (entry.is_listed_name or is_introduced)
            and word.folded not in _EXCLUDED_WORDS
        )
        if not (word.is_proper_noun or (is_surname and not is_short_acronym) or is_uppercase_name):
            break
        word_count = index + 1
    if word_count > 1 and first_entry.frequency >= FAMILIAR and not is_introduced:
        return word_count if _is_used_as_given_name(first_word, words[1], cue) else 0
    return word_count


def _is_used_as_given_name(word: _Word, next_word: _Word, cue: ContextCue) -> bool:
    """Return whether `word`, which is also a familiar ordinary word, starts a name here."""
    if word.is_initial or word.entry.given_name == POPULAR:
        return True
    if word.folded in _GREETINGS:
        return False
    word_code, name_code = lookup_codes("en", word.folded)
    if word_code[1:] == "p" and name_code[:1] == "P":  # More often a name than the word, as `Wren` is.
        return True
    has_rare_surname = next_word.is_proper_noun and not next_word.entry.frequency and not next_word.entry.location
    has_evidence = word.entry.person_score >= 5 or has_rare_surname or cue is ContextCue.ADDRESSEE
    return bool(word.entry.given_name) and has_evidence


def _assess_name(
    name: list[_Word], cue: ContextCue, is_in_longer_sequence: bool, is_truecased: bool
) -> tuple[Confidence, str] | None:
    """Return the confidence and the reason for a candidate, or None if it is not a name."""
    first_word, first_entry = name[0], name[0].entry
    is_single_word = len(name) == 1
    if is_single_word and first_word.folded in CALENDAR_WORDS:
        is_addressed = cue in (ContextCue.INTRODUCTION, ContextCue.ADDRESSEE)
        if is_addressed and first_word.folded in _CALENDAR_GIVEN_NAMES and not is_truecased:
            return Confidence.CERTAIN, "a greeting"
        return None
    if (
        cue is ContextCue.INTRODUCTION
        and (first_entry.frequency < EVERYDAY or first_entry.is_listed_name)
        and not (is_single_word and first_word.is_initial)
    ):
        return Confidence.CERTAIN, "a title or an introduction"
    if cue is ContextCue.LOCATION and (is_single_word or not first_entry.given_name):
        return None
    if not is_single_word:
        return _assess_multiple_words(name, cue, is_truecased)
    confidence = _assess_single_word(first_word, cue, is_in_longer_sequence, is_truecased)
    if confidence and cue is ContextCue.NON_PERSON:
        confidence = Confidence.VERY_UNLIKELY if first_entry.is_listed_name else None
    return (confidence, "a known name") if confidence else None


def _assess_multiple_words(name: list[_Word], cue: ContextCue, is_truecased: bool) -> tuple[Confidence, str] | None:
    first_word, last_word = name[0], name[-1]
    first_entry, last_entry = first_word.entry, last_word.entry
    is_listed_pair = first_entry.given_name and last_entry.surname
    if first_word.is_code and not (is_listed_pair and len(first_word.folded) + len(last_word.folded) > 6):
        return None
    if first_entry.location == MAJOR_LOCATION and not first_entry.is_listed_name:
        return None
    uncommon_words = [word for word in name if word.is_uncommon]
    if first_word.is_initial:
        return (Confidence.NEUTRAL, "") if uncommon_words else None
    if len(uncommon_words) > 1 and name[1].is_initial and not is_truecased:
        return Confidence.CERTAIN, "a middle initial"
    if not uncommon_words:
        is_popular_pair = first_entry.given_name == POPULAR and last_entry.surname == POPULAR
        if is_popular_pair and min(first_entry.person_score, last_entry.person_score) >= 5:
            return Confidence.CERTAIN, "a first name and a surname"
        if cue is ContextCue.ADDRESSEE and is_listed_pair:
            return Confidence.LIKELY, ""
        return (Confidence.NEUTRAL, "") if is_popular_pair else None
    ends_with_name = last_entry.is_listed_name and last_entry.location < MAJOR_LOCATION
    if (first_entry.given_name and ends_with_name) or (first_entry.given_name == POPULAR and last_entry.surname):
        if last_entry.surname == POPULAR or (first_word.is_uncommon and last_word.is_uncommon):
            return Confidence.CERTAIN, "a first name and a surname"
        return Confidence.NEUTRAL, ""
    starts_with_given_name = first_entry.given_name == POPULAR or cue is ContextCue.ADDRESSEE
    if first_word.is_uncommon and starts_with_given_name and first_entry.location < MAJOR_LOCATION:
        confidence = Confidence.CERTAIN if cue is ContextCue.ADDRESSEE else Confidence.VERY_LIKELY
        return confidence, "a first name and the word after it"
    if all(_is_location_or_non_name(word.entry) for word in uncommon_words):
        return None
    has_name_part = first_entry.given_name or last_entry.surname or any(word.is_initial for word in name)
    if is_truecased and not (first_entry.given_name and len(name) < 4):
        return (Confidence.NEUTRAL if has_name_part else Confidence.UNLIKELY), ""
    return (Confidence.LIKELY if has_name_part else Confidence.NEUTRAL), ""


def _is_location_or_non_name(entry: LexiconEntry) -> bool:
    return entry.location == MAJOR_LOCATION or (entry.person_score == 0 and not entry.is_listed_name)


def _assess_single_word(
    word: _Word, cue: ContextCue, is_in_longer_sequence: bool, is_truecased: bool
) -> Confidence | None:
    if word.is_initial or word.folded in _EXCLUDED_WORDS:
        return None
    if word.is_code:
        return _assess_code_word(word, cue)
    if cue is ContextCue.AFTER_NAME and (
        word.is_proper_noun or (word.entry.is_listed_name and not is_ordinary_word(word.folded))
    ):
        return Confidence.CERTAIN
    if word.entry.frequency >= FAMILIAR:
        return _assess_familiar_word(word, cue, is_in_longer_sequence, is_truecased)
    return _assess_uncommon_word(word, cue, is_in_longer_sequence, is_truecased)


def _assess_code_word(word: _Word, cue: ContextCue) -> Confidence | None:
    entry = word.entry
    if entry.frequency:
        return None
    if cue is ContextCue.AFTER_NAME and len(word.folded) > 4 and word.folded.isalpha():
        return Confidence.CERTAIN
    is_known_name = entry.given_name == POPULAR or entry.person_score >= 8
    return Confidence.NEUTRAL if len(word.folded) > 3 and is_known_name and not entry.location else None


def _assess_familiar_word(
    word: _Word, cue: ContextCue, is_in_longer_sequence: bool, is_truecased: bool
) -> Confidence | None:
    """Assess a word such as `Will` or `Rose`, which is also an ordinary English word."""
    entry = word.entry
    is_popular = entry.given_name == POPULAR
    if cue is ContextCue.ADDRESSEE and is_popular and entry.person_score >= 3:
        return Confidence.CERTAIN
    if cue is ContextCue.ADDRESSEE and entry.given_name and entry.person_score >= 1 and not is_truecased:
        return Confidence.NEUTRAL
    if is_in_longer_sequence or not entry.is_listed_name:
        return None
    if cue is ContextCue.SPEAKER and (entry.person_score >= 3 or is_popular):
        return Confidence.NEUTRAL
    if entry.person_score < (2 if is_popular else 4):
        return None
    is_usually_name = is_popular and entry.frequency == FAMILIAR and entry.person_score >= 5
    if is_usually_name and not is_truecased and word.folded not in _NAMES_WITH_COMMON_MEANING:
        return Confidence.CERTAIN
    if cue is ContextCue.SENTENCE_START:
        return Confidence.UNLIKELY if entry.frequency < EVERYDAY else None
    return Confidence.NEUTRAL if is_popular or entry.frequency < EVERYDAY else Confidence.UNLIKELY


def _assess_uncommon_word(
    word: _Word, cue: ContextCue, is_in_longer_sequence: bool, is_truecased: bool
) -> Confidence | None:
    entry = word.entry
    follows_preposition = cue is ContextCue.PREPOSITION
    if cue is ContextCue.ADDRESSEE and entry.given_name:
        return Confidence.CERTAIN
    if "-" in word.folded and lookup_word(word.folded.rpartition("-")[2]).surname == POPULAR:
        return Confidence.NEUTRAL  # A company name is as likely as a double surname.
    if entry.location == MAJOR_LOCATION:
        return Confidence.NEUTRAL if entry.given_name == POPULAR and not follows_preposition else None
    if entry.given_name == POPULAR and entry.person_score >= (8 if entry.location and follows_preposition else 3):
        return Confidence.VERY_LIKELY if entry.location and cue not in _PERSON_CUES else Confidence.CERTAIN
    is_unambiguous_surname = entry.surname == POPULAR and entry.person_score >= 8 and not entry.frequency
    if is_unambiguous_surname and not follows_preposition and not is_in_longer_sequence:
        return Confidence.LIKELY
    if entry.frequency and entry.person_score < 3:
        return None
    if not entry.is_listed_name:
        if entry.frequency:
            return Confidence.UNLIKELY
        if entry.person_score == 0 or entry.location or len(word.folded) < 3 or is_misspelling(word.folded):
            return None
        return Confidence.UNLIKELY if follows_preposition or is_truecased else Confidence.NEUTRAL
    if follows_preposition:
        return Confidence.UNLIKELY if entry.location else Confidence.NEUTRAL
    is_model_neutral_or_positive = entry.person_score == UNSCORED or entry.person_score >= 2
    return Confidence.LIKELY if not entry.location and is_model_neutral_or_positive else Confidence.NEUTRAL
