"""Refill the English form letters with other people, companies, streets and towns.

Companies and streets are often named after people, so the tagger must learn from the context which is which.
"""

import random
import re
from collections.abc import Iterator

from faker import Faker

from benchmarks.name_corpora import Sentence
from benchmarks.redaction_sets import STRUCTURED_TYPES
from scripts.taggers.sources import replace_spans
from tracesieve.redaction.core.normalized_text import ADDRESS_MARKER, OTHER_MARKER
from tracesieve.redaction.names.lexicon import FAMILIAR, POPULAR, load_lexicon

_LOCALES = "cs_CZ da_DK de_DE en_GB en_IN en_NG es_ES et_EE fi_FI fr_FR hr_HR hu_HU it_IT nl_NL no_NO pl_PL pt_BR sv_SE"
_ENTITY_TYPES = ("PERSON", "GPE", "ORGANIZATION", "STREET_ADDRESS")
# `Ito-Lund` and `Ito, Lund and Rao` can be people too, which a tagger would miss if it learned them as companies.
_BARE_SURNAMES = re.compile(r"\w+(?:-\w+|, \w+ \w+ \w+)")
_COPY_COUNT = 10
_RECORD_COUNT = 400
_WORD_LIKE_SHARE = 0.08
_ENGLISH_SHARE = 0.3
_SPLICED_SHARE = 0.3
_MASKED_ADDRESS_SHARE = 0.4
_LOWER_CASE_SHARE = 0.2


class FormFiller:
    """Generates variants of the labelled `letters`."""

    def __init__(self, letters: list[Sentence]) -> None:
        self._letters = letters
        self._random = random.Random(0)
        self._word_like_names = load_lexicon().select_words(
            lambda entry: entry.given_name == POPULAR and entry.frequency >= FAMILIAR
        )
        Faker.seed(0)
        self._fakers = [Faker(locale, use_weighting=False) for locale in ["en_US", *_LOCALES.split()]]
        self._companies = [text[start:end] for text, spans in letters for start, end, kind in spans if "ORG" in kind]

    def generate_lines(self) -> Iterator[Sentence]:
        """Yield each line of each variant, as the tagger reads one line at a time."""
        for copy_index in range(_COPY_COUNT):
            for text, spans in self._letters:
                replacements = [
                    (start, end, *self._generate_replacement(text[start:end], kind, is_original=copy_index < 2))
                    for start, end, kind in spans
                    if kind in _ENTITY_TYPES or kind in STRUCTURED_TYPES
                ]
                text, spans = replace_spans((text, []), replacements)
                if self._random.random() < _LOWER_CASE_SHARE and len(text.lower()) == len(text):
                    text = text.lower()
                yield from _split_lines((text, spans))
        yield from (self._generate_record() for _ in range(_RECORD_COUNT))

    def _generate_record(self) -> Sentence:
        """Return names and numbers between separators, as in a row or in the answer to several questions."""
        choose = self._random.choice
        names = [self._generate_value(choose(["", "", " "]), "PERSON") for _ in range(choose([1, 2, 2, 3]))]
        separator, text, spans = choose([", ", ", ", " | ", " and "]), "", []
        for name in names:
            spans.append((len(text), len(text) + len(name), "PERSON"))
            text += name + separator
        return text + choose([OTHER_MARKER, choose(self._fakers).postcode()]), spans

    def _generate_replacement(self, value: str, entity_type: str, is_original: bool) -> tuple[str, str]:
        """Return the new text and its label. Redaction masks structured values and most addresses before tagging."""
        if entity_type in STRUCTURED_TYPES:
            return OTHER_MARKER, ""
        if entity_type == "STREET_ADDRESS" and self._random.random() < _MASKED_ADDRESS_SHARE:
            return ADDRESS_MARKER, ""
        return value if is_original else self._generate_value(value, entity_type), entity_type

    def _generate_value(self, value: str, entity_type: str) -> str:
        choose = self._random.choice
        faker = self._fakers[0] if self._random.random() < _ENGLISH_SHARE else choose(self._fakers)
        if entity_type == "GPE":
            return self._splice_words(faker.city(), choose(self._fakers).city())
        if entity_type == "ORGANIZATION":
            company = self._splice_words(choose(self._companies), choose(self._companies))
            company = choose([faker.company(), company, company])
            return self._generate_value(value, entity_type) if _BARE_SURNAMES.fullmatch(company) else company
        if entity_type == "STREET_ADDRESS":
            if not any(map(str.isalpha, value)):
                return value
            street = choose([faker.street_address(), f"{faker.building_number()} {faker.street_address()}"])
            if not any(map(str.isdigit, value)):
                street = choose([faker.street_name(), f"{faker.last_name()} {self._fakers[0].street_suffix()}"])
            return street
        given_name = self._splice_words(faker.first_name(), choose(self._fakers).first_name())
        surname = self._splice_words(faker.last_name(), choose(self._fakers).last_name())
        if self._random.random() < _WORD_LIKE_SHARE:
            given_name = choose(self._word_like_names).title()
        if " " not in value:
            return choose([given_name, surname])
        return choose([f"{given_name} {surname}"] * 4 + [f"{given_name} {faker.last_name()[0]} {surname}"])

    def _splice_words(self, first: str, second: str) -> str:
        """Return `first`, or sometimes a mix of both values that is in no word list."""
        if self._random.random() >= _SPLICED_SHARE:
            return first
        return first[: max(2, len(first) // 2)] + second[len(second) // 2 :]


def _split_lines(sentence: Sentence) -> Iterator[Sentence]:
    """Yield the lines of `sentence`, except a lone company or town, which only the other lines could identify."""
    text, spans = sentence
    for line in re.finditer(r".*\S.*", text):
        offset = line.start()
        line_spans = [
            (max(start, offset) - offset, min(end, line.end()) - offset, kind)
            for start, end, kind in spans
            if start < line.end() and end > offset
        ]
        if " " in line[0].strip(" >?") or all(kind == "PERSON" for *_, kind in line_spans):
            yield line[0], line_spans
