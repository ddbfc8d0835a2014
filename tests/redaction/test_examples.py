"""Run the invented, model-labelled examples, one per line. Exactly the text between « and » must be redacted."""

import re
from pathlib import Path

import pytest


def read_examples(file_name):
    lines = Path(__file__).with_name(file_name).read_text(encoding="utf-8").splitlines()
    return [
        pytest.param(line.replace("\\n", "\n"), id=f"{file_name}:{line_number}")
        for line_number, line in enumerate(lines, 1)
    ]


def remove_labels(example):
    return re.sub("[«»]", "", example)


def extract_words(text):
    return re.findall(r"[^\W_]+", text)


EXAMPLES = read_examples("examples.txt") + read_examples("multilingual_examples.txt")


@pytest.mark.parametrize("example", EXAMPLES)
def test_find_labelled_example_reports_exactly_labelled_values(redactor, example):
    text = remove_labels(example)
    characters = list(text)
    for finding in redactor.find(text):
        characters[finding.start : finding.end] = " " * (finding.end - finding.start)
    assert extract_words("".join(characters)) == extract_words(re.sub("«[^»]*»", " ", example))


@pytest.mark.parametrize("example", EXAMPLES)
def test_redact_labelled_example_is_idempotent(redactor, example):
    redacted = redactor.redact(remove_labels(example))
    assert redactor.redact(redacted) == redacted


@pytest.mark.xfail(strict=True, reason="One unknown word does not tell Galician from Portuguese with a loanword.")
def test_find_unsupported_language_with_one_unknown_word_reports_nothing(redactor):
    assert redactor.find("Agardando polo bloqueo do xestor de paquetes.") == []
