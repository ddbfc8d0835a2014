"""Reads the labelled PII data sets, and computes character-level recall and precision on them."""

import gzip
import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

Spans = list[tuple[int, int, str]]
Detector = Callable[[str], Spans]

NAME_TYPES = {"PERSON"}
ADDRESS_TYPES = {"STREET_ADDRESS", "LOCATION", "ZIP_CODE"}
STRUCTURED_TYPES = {"EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS"}


@dataclass(frozen=True)
class ConfusionMatrix:
    """Counts of alphanumeric characters by `(label, detected type)`. None means unlabelled or undetected."""

    counts: Counter[tuple[str | None, str | None]]

    def compute_recall(self, labels: set[str], types: set[str]) -> float:
        """Return the fraction of characters with one of `labels` that were detected as one of `types`."""
        return self._count_matches(labels, types) / self._count_characters(lambda label, _: label in labels)

    def compute_precision(self, labels: set[str], types: set[str]) -> float:
        """Return the fraction of characters detected as one of `types` that have one of `labels`."""
        return self._count_matches(labels, types) / max(1, self._count_characters(lambda _, type_: type_ in types))

    def compute_over_redaction(self) -> float:
        """Return the fraction of unlabelled characters that were detected as any type."""
        false_positive_count = self._count_characters(lambda label, type_: label is None and type_ is not None)
        return false_positive_count / self._count_characters(lambda label, _: label is None)

    def _count_matches(self, labels: set[str], types: set[str]) -> int:
        return self._count_characters(lambda label, type_: label in labels and type_ in types)

    def _count_characters(self, predicate: Callable[[str | None, str | None], bool]) -> int:
        return sum(count for pair, count in self.counts.items() if predicate(*pair))


def read_labelled_set(
    data_directory: Path, name: str, training_split: bool = False, lowercase: bool = False
) -> list[tuple[str, Spans]]:
    """Return `(text, labelled spans)` for half of the records in a data set.

    Args:
        data_directory: The directory of public data sets.
        name: The data set's file name, without the extension.
        training_split: Read the even-numbered lines, counting from 1, which are for tuning. By default it reads the
            odd-numbered lines, which are for evaluation.
        lowercase: Convert the texts to lower case.
    """
    with gzip.open(data_directory / "pii" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines][int(training_split) :: 2]
    return [(_to_lowercase(record["text"]) if lowercase else record["text"], record["spans"]) for record in records]


def evaluate_detector(records: Iterable[tuple[str, Spans]], detector: Detector) -> ConfusionMatrix:
    """Compare the spans that `detector` finds in each text with the labelled spans."""
    counts: Counter[tuple[str | None, str | None]] = Counter()
    for text, spans in records:
        characters = zip(text, _expand_spans(text, spans), _expand_spans(text, detector(text)), strict=True)
        counts.update((label, type_) for character, label, type_ in characters if character.isalnum())
    return ConfusionMatrix(counts)


def _to_lowercase(text: str) -> str:
    """Lower-case `text` without changing its length, so that the labels' offsets stay valid."""
    return "".join(character.lower()[0] for character in text)


def _expand_spans(text: str, spans: Spans) -> list[str | None]:
    """Return the type of each character of `text`. A later span overrides an earlier one."""
    types: list[str | None] = [None] * len(text)
    for start, end, type_ in spans:
        types[start:end] = [type_] * (end - start)
    return types
