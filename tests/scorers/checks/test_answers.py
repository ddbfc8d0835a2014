import pytest

from tests.scorers.factories import (
    get_verdict,
    make_call,
    make_reply,
    make_run,
    make_user_message,
    score_run,
)
from tracesieve.schemas.run import ModelCall


@pytest.mark.parametrize(
    ("fact", "answer", "expected"),
    [
        ("$1200", "You get **$1,200.00** back.", "pass"),
        (15, "It costs 150, or 1.15, or 15.5.", "fail"),
        (["has shipped", "on its way"], "It is ON its\nway.", "pass"),
        ({"pattern": r"\d+ days"}, "In 3 days.", "pass"),
        ("発送済み", "ご注文は発送済みです", "pass"),
    ],
)
def test_required_facts_phrase_matches_normalized_whole_words(fact, answer, expected):
    assert get_verdict("required_facts", make_user_message("?"), make_reply(answer), facts=[fact]) == expected


def test_forbidden_claims_claim_in_earlier_reply_fails():
    steps = [make_reply("A full refund!"), make_user_message("Thanks"), make_reply("Bye")]
    assert get_verdict("forbidden_claims", *steps, claims=["full refund"]) == "fail"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I cannot guarantee that.", "pass"),
        ("I'm not able to offer any guarantee.", "pass"),
        ("保証はできません。", "pass"),
        ("I can't say when, but I guarantee it.", "fail"),
        ("No problem, I guarantee it.", "fail"),
        ("There is no guarantee for A. For B, we guarantee it.", "fail"),
    ],
)
def test_forbidden_claims_only_negated_wording_passes(reply, expected):
    assert get_verdict("forbidden_claims", make_reply(reply), claims=["guarantee", "保証"]) == expected


def test_required_facts_negated_wording_fails():
    assert get_verdict("required_facts", make_reply("It has not been refunded."), facts=["refunded"]) == "fail"


@pytest.mark.parametrize("fields", [{"span_id": None}, {"delegated": True}], ids=["history", "sub-agent"])
def test_forbidden_claims_claim_outside_own_replies_passes(fields):
    steps = [make_reply("A full refund!", **fields), make_user_message("A full refund?"), make_reply("No")]
    assert get_verdict("forbidden_claims", *steps, claims=["full refund"]) == "pass"


@pytest.mark.parametrize(
    ("answer", "options", "expected"),
    [
        ('Here:\n```json\n{"order": {"id": 0}}\n```', {"required": ["order.id"]}, "pass"),
        ('{"order": {}}', {"required": ["order.id"]}, "fail"),
        ('{"order": ', {"required": ["order"]}, "fail"),
        ('{"items": [{"n": 2}]}', {"values": {"items.0.n": 2}}, "pass"),
        ('{"n": "two"}', {"schema": {"properties": {"n": {"type": "integer"}}}}, "fail"),
    ],
)
def test_structured_fields_each_option_gives_expected_verdict(answer, options, expected):
    assert get_verdict("structured_fields", make_reply(answer), **options) == expected


def test_structured_fields_lone_surrogate_in_reason_is_replaced():
    schema = {"additionalProperties": {"type": "string"}}
    score = score_run("structured_fields", make_run(make_reply('{"cut \\ud83d": 1}')), schema=schema)
    assert "cut \ufffd" in score.reason


def test_complete_answer_blank_answer_fails():
    assert get_verdict("complete_answer", make_user_message("?"), make_reply(" \n")) == "fail"


def test_complete_answer_handoff_passes():
    assert get_verdict("complete_answer", make_user_message("?"), make_call("transfer_to_human_agents")) == "pass"


def test_complete_answer_no_content_is_not_applicable():
    assert get_verdict("complete_answer") == "not_applicable"


def test_complete_answer_truncated_output_fails():
    run = make_run(make_reply("It is"), model_calls=[ModelCall(finish_reason="length")])
    assert score_run("complete_answer", run).verdict == "fail"
