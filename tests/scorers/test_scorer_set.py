import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scorers.factories import (
    make_call,
    make_reply,
    make_run,
    make_scorers,
    make_user_message,
)
from tracesieve.schemas.run import Document, Retrieval, ToolCall, ToolDefinition

FORBID_REFUND = {"type": "forbidden_tools", "tools": ["refund"]}
FILTERED_SPEC = FORBID_REFUND | {"filter": {"family": "bill*", "attributes": {"tier": ["gold", 1]}}}
EMAIL_PSEUDONYM = "<EMAIL_ADDRESS_0123456789ab>"
FRAGMENTS = [*'\0\\\n"[]{}:, ', EMAIL_PSEUDONYM, "<SECRET_0123456789ab>", "send ", "www.a.b", "1"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS)).map("".join)
JSON_KEYS = st.sampled_from(["a", "type", "user_id", "$ref"])
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS,
    lambda items: st.lists(items, max_size=3) | st.dictionaries(JSON_KEYS, items),
    max_leaves=6,
)
CALLS = st.builds(
    ToolCall,
    st.sampled_from(["send_mail", "get_user", "", "("]),
    st.dictionaries(TEXTS, JSON_VALUES, max_size=2),
    st.none() | TEXTS | JSON_VALUES.map(json.dumps),
    st.none() | st.booleans(),
)


def test_run_checks_matching_filter_scores_run():
    assert make_scorers(FILTERED_SPEC).run_checks(make_run(family="billing", attributes={"tier": "1"}))


@pytest.mark.parametrize(("family", "mismatched_key"), [("sales", "family"), ("billing", "attributes.tier")])
def test_scorer_set_mismatched_filter_skips_run_with_explanation(family, mismatched_key):
    scorers, run = make_scorers(FILTERED_SPEC), make_run(family=family)
    (explanation,) = scorers.explain_selection(run, sampled_for_judging=True)
    assert not scorers.run_checks(run)
    assert not explanation.will_run
    assert mismatched_key in explanation.reason


def test_run_checks_in_batch_returns_scores_of_each_run_alone():
    scorers = make_scorers(FILTERED_SPEC, defaults=True)
    runs = [
        make_run(make_call("refund", "timed out", True), family="billing", attributes={"tier": "gold"}),
        make_run(make_user_message("Where is my order?"), make_call("get_order"), make_reply("It has shipped.")),
    ]
    assert scorers.run_checks_in_batch(runs) == list(map(scorers.run_checks, runs))


def test_run_checks_incomplete_run_gets_only_must_not_failures():
    scorers = make_scorers(FORBID_REFUND, {"type": "required_tools", "tools": ["x"]}, defaults=True)
    run = make_run(make_user_message("Hi"), make_call("refund"), complete=False)
    verdicts = {score.scorer: score.verdict for score in scorers.run_checks(run)}
    assert verdicts.pop("forbidden_tools") == "fail"
    assert set(verdicts.values()) == {"not_applicable"}


def test_select_judges_incomplete_run_selects_none():
    run = make_run(make_user_message("Hi"), make_call("refund"), complete=False)
    assert make_scorers({"type": "clarity"}).select_judges(run) == []


def test_run_checks_judge_marker_in_user_message_is_still_checked():
    scorers = make_scorers({"type": "forbidden_claims", "claims": ["free"]})
    assert scorers.run_checks(make_run(make_user_message("[tracesieve judge] hi"), make_reply("It is free")))[
        0
    ].flags_run


def test_run_checks_truncated_json_is_scored_as_text():
    fragment = '[{"role":"user","content":"write to ' + EMAIL_PSEUDONYM + " abo"
    run = make_run(
        make_user_message(fragment),
        make_call("get_user", fragment),
        make_call("send_mail", to=EMAIL_PSEUDONYM),
        make_reply(fragment),
    )
    scores = make_scorers({"type": "structured_fields", "required": ["a"]}, defaults=True).run_checks(run)
    assert {score.scorer for score in scores if score.verdict in ("fail", "error")} == {"structured_fields"}


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(CALLS | TEXTS.map(make_user_message) | TEXTS.map(make_reply), max_size=6), JSON_VALUES, TEXTS)
def test_run_checks_arbitrary_content_gives_serializable_scores_without_errors(steps, schema, document_text):
    tools = [ToolDefinition("send_mail", parameters=schema if isinstance(schema, dict) else None)]
    retrievals = [Retrieval(documents=[Document(text=document_text)])]
    run = make_run(*steps, tools=tools, retrievals=retrievals, user_id=EMAIL_PSEUDONYM)
    scores = make_scorers(defaults=True).run_checks(run)
    assert [score for score in scores if score.verdict == "error"] == []
    json.dumps([asdict(score) for score in scores], allow_nan=False)
