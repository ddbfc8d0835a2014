"""Find the names in a text, with the detector that suits the language and the kind of each passage."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.source_code import TextKind, TextKindMap, is_yaml_line
from tracesieve.redaction.names import english, japanese
from tracesieve.redaction.names.english import AmbiguousCandidate
from tracesieve.redaction.names.lexicon import POPULAR, is_field_compound, lookup_word
from tracesieve.redaction.names.prefilter import count_foreign_words, is_plain_english
from tracesieve.redaction.names.routing import ENGLISH, JAPANESE, UNSUPPORTED, Passage, route_sentences
from tracesieve.redaction.names.tagger import tag_sentences
from tracesieve.redaction.names.truecase import restore_name_case

# The parts of source code that may be written in another language.
_WORDS_IN_CODE = re.compile(r"(?<![\w.])[^\W\d_]++(?:[,.']? [^\W\d_]++){3,}+|[\u0370-\u1dff\u3041-\ud7af][^\n\"'<]*+")
_ASCII_WORDS_IN_CODE = re.compile(r"[A-Za-z](?<![\w.].)[A-Za-z]*+(?:[,.']? [A-Za-z]++){3,}+", re.ASCII)  # Faster.
_NON_LATIN_WORD = re.compile(r"\b[ά-ώа-џ]{2}")
_LATIN_WORD = re.compile(r"\b[a-z]{2}|\d")
_LATIN_PHRASE = re.compile("[a-z] [a-z]")


def find_foreign_passages(text: str, kinds: TextKindMap) -> list[Passage]:
    """Return the passages of `text` that are not in English, in order."""
    if not kinds.is_code and is_plain_english(text):
        return []
    spans = _find_foreign_phrases(text) if kinds.is_code else [(0, len(text))]
    return [
        passage
        for passage in (route_sentences(text, spans) if spans else ())
        if passage.language != ENGLISH
        and (passage.script != "latin" or kinds.is_code or not is_yaml_line(text[passage.start : passage.end]))
    ]


def _find_foreign_phrases(code: str) -> list[tuple[int, int]]:
    """Return the offsets of the phrases in `code` that may be in another language."""
    matches = list((_ASCII_WORDS_IN_CODE if code.isascii() else _WORDS_IN_CODE).finditer(code))
    # Abbreviations in code are often words of some language, so one is no evidence.
    if is_plain_english(" ".join([match[0] for match in matches])):
        return []
    return [match.span() for match in matches if not match[0].isascii() or count_foreign_words(match[0]) > 1]


def find_names(
    text: str, passages: list[Passage], foreign_names: list[EntityMatch], kinds: TextKindMap, is_uncased_text: bool
) -> tuple[list[EntityMatch], list[AmbiguousCandidate]]:
    """Return the names in `text`, in order, and the English candidates that need the tagger.

    Args:
        text: Normalized text.
        passages: The result of `find_foreign_passages`.
        foreign_names: The result of `find_foreign_names`.
        kinds: Tells code from prose in `text`.
        is_uncased_text: Whether the writer uses no capitals; see `truecase.is_uncased`.
    """
    if not passages:
        cased_text = restore_name_case(text, is_uncased_text, kinds)
        return english.find_names(text, cased_text, kinds, not kinds.is_code)
    alphabetic_passages = [passage for passage in passages if _is_alphabetic(text, passage)]
    foreign_length = sum(
        [
            end - start
            for start, end, script, _ in alphabetic_passages
            if script == "latin" or not _LATIN_PHRASE.search(text, start, end)
        ]
    )
    cased_text = (
        text if foreign_length >= len(text) - len(passages) else restore_name_case(text, is_uncased_text, kinds)
    )
    english_kinds = _MixedLanguageKindMap(text, kinds.is_code, alphabetic_passages)
    names, candidates = english.find_names(text, cased_text, english_kinds, is_mostly_prose=False)
    names += [name for name in foreign_names if _is_plausible(text, name, kinds)]
    return list(_merge_overlaps(names)), candidates


def _is_plausible(text: str, name: EntityMatch, kinds: TextKindMap) -> bool:
    """In the comments and strings of code, Latin words are mostly terms if in lower case, or single and unlisted."""
    kind, word = kinds.get_kind(name.start), text[name.start : name.end]
    if kind is TextKind.COMMENT and kinds.is_code and word.isascii():
        if word.islower():
            return any(lookup_word(part).given_name == POPULAR for part in word.split())
        return not word.isalpha() or lookup_word(word).is_listed_name
    return kind is not TextKind.CODE and not is_field_compound(word)


def _is_alphabetic(text: str, passage: Passage) -> bool:
    """Return whether the English rules could mistake the words of `passage` for names."""
    if passage.script in ("cyrillic", "greek"):  # Without a lower-case word, it is a name in an English sentence.
        sentence = text[passage.start : passage.end]
        return bool(_NON_LATIN_WORD.search(sentence)) or not _LATIN_WORD.search(sentence)
    return passage.script == "latin"


class _MixedLanguageKindMap(TextKindMap):
    """Makes the English rules as cautious in the foreign `passages` as they are in source code."""

    def __init__(self, text: str, is_code: bool, passages: list[Passage]) -> None:
        super().__init__(text, is_code)
        self._passages = passages
        self._passage_ends = [passage.end for passage in passages]

    def get_kind(self, offset: int) -> TextKind:
        index = bisect_right(self._passage_ends, offset)
        for start, _, script, language in self._passages[index : index + 2]:
            if start <= offset and (script == "latin") == (not "\u0370" <= self._text[offset] < "\u0500"):
                has_no_tagger = language == UNSUPPORTED and super().get_kind(offset) != TextKind.CODE
                return TextKind.COMMENT if has_no_tagger else TextKind.FOREIGN
        return super().get_kind(offset)


def find_foreign_names(texts: list[tuple[str, list[Passage]]]) -> list[list[EntityMatch]]:
    """Return the names in each of `texts`, given with its passages. Each tagger is called once."""
    spans_by_language: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for index, (_, passages) in enumerate(texts):
        for start, end, _, language in passages:
            spans = spans_by_language[language]
            if language == JAPANESE and spans and spans[-1][::2] == (index, start):  # It splits sentences itself.
                start = spans.pop()[1]
            spans.append((index, start, end))
    spans_by_language.pop(UNSUPPORTED, None)
    name_lists: list[list[EntityMatch]] = [[] for _ in texts]
    for language, spans in spans_by_language.items():
        sources = [texts[index][0][start:end] for index, start, end in spans]
        if language == JAPANESE:
            names_by_source, reason = japanese.tag_passages(sources), "a Japanese name"
        else:
            names_by_source, reason = tag_sentences(language, sources), f"the name tagger for {language}"
        for (index, offset, _), source in zip(spans, sources, strict=True):
            for start, end in names_by_source[source]:
                name_lists[index].append(EntityMatch(offset + start, offset + end, "PERSON", reason))
    return name_lists


def _merge_overlaps(names: list[EntityMatch]) -> Iterator[EntityMatch]:
    merged = None
    for name in sorted(names):
        if merged and name.start < merged.end:
            merged = merged._replace(end=max(merged.end, name.end))
            continue
        if merged:
            yield merged
        merged = name
    if merged:
        yield merged
