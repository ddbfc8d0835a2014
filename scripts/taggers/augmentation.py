"""Generate conversational training sentences. The labelled corpora are news and encyclopaedia text."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.name_corpora import Sentence
from scripts.taggers.sources import (
    WIKINER_LANGUAGES,
    read_chinese_names,
    read_everyday_sentences,
    read_name_lists,
    read_software_messages,
    replace_spans,
)
from tracesieve.redaction.core.languages import load_languages
from tracesieve.redaction.core.normalized_text import NAME_MARKER
from tracesieve.redaction.names.tagger_features import WORD_UNIT, fold_word, lookup_codes, simplify_han

_CHAT_SENTENCE_COUNT = 2000
_EVERYDAY_SENTENCE_COUNT = 5000
_UNCASED_SENTENCE_COUNT = 1500
_MESSAGE_COUNT = 4000
_RENAMED_SENTENCE_COUNT = 3000
_MASKED_SENTENCE_COUNT = 800
_LOWER_CASE_SHARE = 0.15
_CHINESE_NAME_KINDS = ("ancient", "japanese", "transliterated")
# These make a transliterated name that of a place, an organisation, a people, a language or a ship.
_CHINESE_NON_PERSON_SUFFIXES = [
    *"市镇县州省区河山岛湖港村堡站队党族人语号",
    "王朝",
    "帝国",
    "大学",
    "公司",
    "地区",
    "家族",
    "运动",
]
_CHINESE_PRONOUN = re.compile("(?<![其吉自迷])[他她你我](?![们們人国國])")
_NAME_WORD = re.compile(r"\S+")


class Augmenter:
    """Generates sentences in `language` from its labelled `corpus`, its name lists and the text in `directory`."""

    def __init__(self, language: str, directory: Path, corpus: list[Sentence]) -> None:
        self._corpus = corpus
        self._code = language
        self._language = load_languages()[language]
        self._random = random.Random(language)
        self._given_names, self._surnames = read_name_lists(language)
        self._is_spaced = self._language.tagger is not None and self._language.tagger.unit == "word"
        self._other_name_lists = [
            read_chinese_names(directory, kind) for kind in _CHINESE_NAME_KINDS if language == "zh"
        ]
        self._entities_by_type: dict[str, list[str]] = defaultdict(list)
        for text, spans in corpus:
            for start, end, entity_type in spans:
                self._entities_by_type[entity_type].append(text[start:end])
        self._messages = read_software_messages(directory, language)
        everyday_sentences = read_everyday_sentences(directory, language)
        self._random.shuffle(everyday_sentences)
        # Without capitals, more names pass the filter, and each is then a wrong example.
        sentence_count = _EVERYDAY_SENTENCE_COUNT if language in WIKINER_LANGUAGES else _UNCASED_SENTENCE_COUNT
        self._name_free = list(filter(self._is_name_free, everyday_sentences[:15_000]))[:sentence_count]

    def generate_sentences(self) -> Iterator[Sentence]:
        """Yield new sentences, some of which are corpus sentences with other names."""
        generated = [(text, []) for text in self._name_free]
        if self._messages:
            messages = self._random.choices(self._messages, k=_MESSAGE_COUNT)
            generated += [(self._insert_unknown_word(text), []) for text in messages]
        generated += [(self._generate_fragment(), []) for _ in range(_CHAT_SENTENCE_COUNT)]
        generated += [self._generate_chat_sentence() for _ in range(_CHAT_SENTENCE_COUNT)]
        named = [sentence for sentence in self._corpus if any(span[2] == "PERSON" for span in sentence[1])]
        generated += map(self.replace_entities, self._random.choices(named, k=_RENAMED_SENTENCE_COUNT))
        generated += map(self._mask_names, self._random.choices(named, k=_MASKED_SENTENCE_COUNT))
        yield from generated
        for text, spans in generated + [sentence for sentence in self._corpus if len(sentence[0]) < 120]:
            if self._random.random() < _LOWER_CASE_SHARE and text != text.lower() and len(text) == len(text.lower()):
                yield text.lower(), spans

    def replace_pronouns(self, sentences: list[Sentence]) -> Iterator[Sentence]:
        """Yield each of the Chinese `sentences` that has a pronoun, with a name at its position."""
        for sentence in sentences:
            if pronoun := _CHINESE_PRONOUN.search(sentence[0]):
                yield replace_spans(sentence, [(*pronoun.span(), self._generate_name(), "PERSON")])

    def _is_name_free(self, text: str) -> bool:
        if not self._is_spaced:
            text = simplify_han(text)
            words = [text[index : index + length] for index in range(len(text)) for length in (2, 3)]
            return not any(lookup_codes(self._code, word)[0].startswith("nr") for word in words) and not any(
                word[0] in self._surnames and len(word) == 3 and word[1:] in self._given_names for word in words
            )
        for index, word in enumerate(filter(lambda unit: unit[0].isalpha(), WORD_UNIT.findall(text))):
            word_code, name_code = lookup_codes(self._code, fold_word(word))
            if word.upper() == word.lower():  # A script without capitals.
                if not word_code or (name_code and word_code < "5"):
                    return False
            elif not word.islower() and word_code[1:] not in ("w", "n") and (index or name_code or not word_code):
                return False
        return True

    def _generate_name(self) -> str:
        choose = self._random.choice
        given_name, surname = choose(self._given_names), choose(self._surnames)
        if not self._is_spaced:
            if self._random.random() < 0.5:
                given_name = choose(self._given_names)[0] + choose(self._given_names)[-1]
            return surname + given_name
        if self._random.random() < 0.3:  # Names from other countries, which may be in no list.
            given_name, surname = map(choose, read_name_lists("", self._language.script))
        if self._random.random() < 0.3:
            surname = surname[:3] + choose(self._surnames)[2:]
        return choose([given_name, *[f"{given_name} {surname}"] * 3])

    def _generate_fragment(self) -> str:
        """Return a short name-free text, like a field value, a heading, or a greeting without a name."""
        text = self._random.choice(self._name_free)
        if self._random.random() < 0.4:
            return f"{self._random.choice(self._language.greetings)}{' ' * self._is_spaced}{text[0].lower()}{text[1:]}"
        words = text.split() if " " in text else [text[: self._random.randint(2, 6)]]
        start = self._random.randrange(len(words))
        fragment = " ".join(words[start : start + self._random.randint(1, 3)])
        return fragment.title() if self._random.random() < 0.3 else fragment[0].upper() + fragment[1:]

    def _insert_unknown_word(self, text: str) -> str:
        """Sometimes splice two words of the messages, so that the tagger sees unknown words that are not names."""
        words, other_word = text.split(), self._random.choice(self._random.choice(self._messages).split())
        index = self._random.randrange(len(words))
        if self._random.random() < 0.4 and len(words) > 1:
            words[index] = words[index][: (len(words[index]) + 1) // 2] + other_word[len(other_word) // 2 :]
        return " ".join(words)

    def _generate_chat_sentence(self) -> Sentence:
        language, choose = self._language, self._random.choice
        phrase = choose([*language.greetings * 2, *language.introductions * 2, *language.titles, "", "", "", ""])
        prefix = phrase[:1].upper() + phrase[1:] + " " * bool(phrase and language.script != "han")
        name = self._generate_name()
        suffix = choose(language.honorifics) if language.honorifics and self._random.random() < 0.6 else ""
        comma = {"han": "，", "arabic": "، "}.get(language.script, ", ")
        sentence = choose(self._messages if self._messages and self._random.random() < 0.3 else self._name_free)
        suffix += choose(
            ["", "", "。" if language.script == "han" else ".", f"{comma}{sentence[0].lower()}{sentence[1:]}"]
        )
        return prefix + name + suffix, [(len(prefix), len(prefix) + len(name), "PERSON")]

    def replace_entities(self, sentence: Sentence) -> Sentence:
        """Return `sentence` with other entities of the same types."""
        replacements = [(start, end, self._generate_entity(kind), kind) for start, end, kind in sentence[1]]
        return replace_spans(sentence, replacements)

    def _generate_entity(self, entity_type: str) -> str:
        choose = self._random.choice
        value, other_value = (choose(self._entities_by_type[entity_type]) for _ in range(2))
        if self._random.random() < 0.5:
            if entity_type != "PERSON" and self._other_name_lists and self._random.random() < 0.6:
                return choose(self._other_name_lists[-1]) + choose(_CHINESE_NON_PERSON_SUFFIXES)
            if entity_type != "PERSON":
                return value
            return choose(choose(self._other_name_lists)) if self._other_name_lists else self._generate_name()
        # Splicing two names gives one that is in no list, so that only the context shows its type.
        return value[: max(2, len(value) // 2)] + other_value[len(other_value) // 2 :]

    def _mask_names(self, sentence: Sentence) -> Sentence:
        """Replace some words of the names with the marker that an earlier pass of redaction leaves."""
        text, spans = sentence
        words = [
            (*match.span(), NAME_MARKER if self._random.random() < 0.6 else match[0], entity_type)
            for start, end, entity_type in spans
            if entity_type == "PERSON"
            for match in _NAME_WORD.finditer(text, start, end)
        ]
        return replace_spans(sentence, words)
