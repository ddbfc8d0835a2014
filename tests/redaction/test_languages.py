"""Routing, independence between texts, and large texts."""

import json

import pytest

from benchmarks.redaction_planted import TEMPLATES, find_planted_leaks
from tracesieve.redaction import Redactor
from tracesieve.redaction.core.languages import load_languages
from tracesieve.redaction.names.routing import UNSUPPORTED, route_sentences
from tracesieve.redaction.recognizers.phrases import find_labelled_values
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

# The digests of release 0.1.0 under the tests' key. Search and erasure find old traces by them.
RELEASED_DIGESTS = {
    "Anya García": ["2019edd0a0db", "f8114cbcca60"],
    "山田太郎": ["8a279179fb13", "97612bf9f75a"],
    "何秀兰": ["87c04986c77d"],
    "Ольга Воронцова": ["8bb8a3ea57b3", "d8e72238ed11"],
    "+1 415-555-0134": ["812aa2003b5a"],
    "March 3, 1991": ["f1da4a8a2192"],
    "DE89-3704-0044-0532-0130-00": ["ac4b186fa0d7"],
    "598.913.760-52": ["fab6b23c52bc"],
    "742 Larkspur Lane, Suite 40": ["87946696565c", "076554182d72"],
}


def test_route_sentences_mixed_text_identifies_each_language():
    text = "Where is my order? Wo ist meine Bestellung? Где мой заказ? 我的订单在哪里？\nGdzie jest moje zamówienie?"
    assert [passage.language for passage in route_sentences(text, [(0, len(text))])] == [
        "en",
        "de",
        "ru",
        "zh",
        UNSUPPORTED,
    ]


@pytest.mark.parametrize("code", sorted(load_languages().keys() - {"en"}))
def test_find_labelled_values_every_secret_label_identifies_value(code):
    for label in load_languages()[code].labels["SECRET"]:
        text = f"{label.rstrip('*')}: Maple8442!z"
        assert [text[entity.start : entity.end] for entity in find_labelled_values(text)][:1] == ["Maple8442!z"], label


@pytest.mark.parametrize("language", TEMPLATES)
def test_find_planted_values_removes_nearly_all(redactor, language, monkeypatch):
    monkeypatch.setattr("benchmarks.redaction_planted.PERSON_COUNT", 3)
    value_count, leaks = find_planted_leaks(redactor, language, is_tuning_half=True)
    assert len(leaks) <= 0.05 * value_count, leaks


def test_redact_text_beside_other_traces_equals_text_alone(redactor):
    text = "We compared Zorvath with Quillon, Brandeis and the Harlow Method before Tendai approved it."
    german_fields = [
        ("", f"Die Bestellung Wort{letter}{other} liegt im Lager.") for letter in "abcdefghij" for other in "klmnopqrst"
    ]
    batch = Redactor(key=b"a key for the tests").redact_fields({"german": german_fields, "english": [("", text)]})
    assert batch["english"] == [redactor.redact(text)]


def test_redact_answer_in_next_field_changes_only_its_own_trace(redactor):
    question, answer = (
        json.dumps({"role": "user", "content": text}) for text in ("Last four of your social?", "It's 0648")
    )
    redacted = redactor.redact_fields({"asked": [("input", question), ("input", answer)], "other": [("input", answer)]})
    assert "0648" not in redacted["asked"][1]
    assert redacted["other"] == [answer]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("order,surname\n", "A-{},Long\n"),
        ("order,surname\n\n", "A-{},Long\n\n"),
        ("<table><tr><th>order</th><th>surname</th></tr>", "<tr><td>A-{}</td><td>Long</td></tr>"),
        ("INSERT INTO t (order_id, surname) VALUES ", "('A-{}', 'Long'), "),
    ],
    ids=["CSV", "double-spaced CSV", "HTML", "SQL"],
)
def test_redact_table_larger_than_one_block_keeps_its_header(redactor, header, row):
    rows = "".join(map(row.format, range(2000)))
    assert PSEUDONYM_PATTERN.sub("X", redactor.redact(header + rows)) == header + rows.replace("Long", "X")


@pytest.mark.parametrize(("value", "expected_digests"), RELEASED_DIGESTS.items())
def test_compute_digests_equals_previous_release(redactor, value, expected_digests):
    assert redactor.compute_digests(value) == expected_digests
