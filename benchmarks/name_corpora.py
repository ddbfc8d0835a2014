"""Readers of public corpora with labelled names. `scripts/taggers/README.md` says where each file comes from."""

import bz2
import gzip
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

Sentence = tuple[str, list[tuple[int, int, str]]]
"""A text and its labelled spans. The type of a person is PERSON."""
TaggedWords = list[tuple[str, str]]
"""Words with their IOB tags."""

_PERSON_TYPES = {"PER", "PERSON", "Person", "PERderiv"}
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?)\]،؟]+")


def read_jsonl(path: Path) -> list[Sentence]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    return [(record["text"], [tuple(span) for span in record["spans"] + record.get("other", [])]) for record in records]


def iter_wikiner(path: Path) -> Iterator[TaggedWords]:
    with bz2.open(path, "rt", encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if words := [(token.partition("|")[0], token.rpartition("|")[2]) for token in line.split()]:
                yield words


def read_columns(path: Path, word_column: int = 0, tag_column: int = -1, separator: str = " ") -> list[Sentence]:
    """Read a CoNLL-style file, with one word per line and a blank line after each sentence."""
    sentences = []
    for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8")):
        rows = [line.split() for line in block.splitlines() if not line.startswith(("#", "-DOCSTART-"))]
        if words := [(row[word_column], row[tag_column]) for row in rows if len(row) > max(1, tag_column)]:
            sentences.append(join_words(words, separator))
    return sentences


def join_words(words: Iterable[tuple[str, str]], separator: str = " ") -> Sentence:
    """Rebuild the text of a tokenized sentence, and convert its tags to spans."""
    text, previous_type = "", "O"
    spans: list[tuple[int, int, str]] = []
    for word, tag in words:
        if text and not _NO_SPACE_BEFORE.fullmatch(word) and text[-1] not in "(['¿¡":
            text += separator
        entity_type = "PERSON" if tag.rpartition("-")[2] in _PERSON_TYPES else tag.rpartition("-")[2]
        if entity_type != "O":
            is_continuation = entity_type == previous_type and not tag.startswith("B-")
            spans.append((spans.pop()[0] if is_continuation else len(text), len(text) + len(word), entity_type))
        text += word
        previous_type = entity_type
    return text, spans


def read_winer(directory: Path) -> list[Sentence]:
    """Read WiNER, whose articles have standoff annotations."""
    sentences = []
    for path in sorted(directory.rglob("*.ann")):
        rows = [line.split("\t")[1].split() for line in path.read_text(encoding="utf-8").splitlines() if "\t" in line]
        spans = [
            (int(row[1]), int(row[-1]), row[0]) for row in rows if row[0] in ("Person", "Location", "Organization")
        ]
        sentences += _split_sentences(path.with_suffix(".txt").read_text(encoding="utf-8"), spans)
    return sentences


def read_factrueval(directory: Path) -> list[Sentence]:
    """Read FactRuEval, whose articles have standoff annotations."""
    types = dict.fromkeys(("name", "surname", "patronymic", "nickname"), "Person") | {"loc_name": "L", "org_name": "L"}
    sentences = []
    for path in sorted(directory.glob("*set/*.spans")):
        rows = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
        spans = [(int(row[2]), int(row[2]) + int(row[3]), types[row[1]]) for row in rows if row[1] in types]
        sentences += _split_sentences(path.with_suffix(".txt").read_text(encoding="utf-8"), spans)
    return sentences


def _split_sentences(text: str, spans: list[tuple[int, int, str]]) -> Iterator[Sentence]:
    for match in re.finditer(r"\S.*?(?:(?<=[^\W\d_]{4})[.!?](?= )|$)", text, re.MULTILINE):
        offset = match.start()
        yield (
            match[0],
            [
                (start - offset, end - offset, "PERSON" if entity_type in _PERSON_TYPES else entity_type)
                for start, end, entity_type in sorted(spans)
                if offset <= start and end <= match.end()
            ],
        )
