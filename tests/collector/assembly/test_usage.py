"""Tests token counts, costs and the merging of duplicate spans."""

import pytest

from tests.collector.assembly.factories import (
    assemble_spans,
    make_agent_attributes,
    make_chat_attributes,
    make_root_span,
    make_span,
    make_text_message,
    make_tool_attributes,
    make_tool_call_message,
)
from tracesieve.schemas.span import Scope, Status

AGENT_TOTALS = {
    "gen_ai.usage.input_tokens": 300,
    "gen_ai.usage.output_tokens": 30,
    "gen_ai.request.model": "gpt-4o-mini",
}
CACHE_USAGE = {"gen_ai.usage.cache_read.input_tokens": 800, "gen_ai.usage.cache_creation.input_tokens": 150}
QUESTION, ANSWER = make_text_message("user", "Hi"), make_text_message("assistant", "Hello")


def test_agent_totals_with_model_call_tokens_are_ignored():
    run = assemble_spans(
        make_root_span(make_agent_attributes(attributes=AGENT_TOTALS)),
        make_span("step", 1, end_seconds=9),
        make_span("m1", 2, make_chat_attributes(tokens=(100, 10)), parent="step"),
        make_span("m2", 3, make_chat_attributes(tokens=(200, 20)), parent="step"),
    )
    assert (run.input_tokens, run.output_tokens) == (300, 30)
    assert run.cost == pytest.approx((300 * 0.15 + 30 * 0.6) / 1e6)


def test_agent_totals_without_model_call_tokens_count_once():
    run = assemble_spans(
        make_root_span(make_agent_attributes(attributes=AGENT_TOTALS)),
        make_span("sub", 1, make_agent_attributes("sub", AGENT_TOTALS)),
        make_span("m", 2, make_chat_attributes(tokens=None)),
    )
    assert (run.input_tokens, len(run.model_calls)) == (300, 1)


@pytest.fixture(params=[1000, 50], ids=["cache_included", "cache_excluded"])
def run_with_cached_tokens(request):
    attributes = make_chat_attributes(tokens=(request.param, 0), model="claude-sonnet-4-5") | CACHE_USAGE
    return assemble_spans(make_span("m", 1, attributes))


def test_input_tokens_include_cached_tokens(run_with_cached_tokens):
    assert run_with_cached_tokens.input_tokens == 1000


def test_cost_with_cached_tokens_uses_cache_prices(run_with_cached_tokens):
    assert run_with_cached_tokens.cost == pytest.approx((50 * 3 + 800 * 0.3 + 150 * 3.75) / 1e6)


def test_reasoning_tokens_counted_separately_are_added_to_output():
    separate_reasoning_usage = {"gen_ai.usage.reasoning.output_tokens": 20, "gen_ai.usage.total_tokens": 170}
    assert (
        assemble_spans(
            make_span("m", 1, make_chat_attributes(tokens=(100, 50)) | separate_reasoning_usage)
        ).output_tokens
        == 70
    )


def test_run_cost_with_one_unknown_price_is_none():
    run = assemble_spans(
        make_span("m1", 1, make_chat_attributes()), make_span("m2", 2, make_chat_attributes(model="our-own-model"))
    )
    assert [call.cost is None for call in run.model_calls] == [False, True]
    assert run.cost is None


def test_unlisted_model_uses_nonzero_reported_cost():
    costs = [
        assemble_spans(make_span("m", 1, make_chat_attributes(model="ours") | {"gen_ai.usage.cost": cost})).cost
        for cost in (0.25, 0)
    ]
    assert costs == [0.25, None]


def test_self_hosted_model_has_no_cost():
    assert (
        assemble_spans(
            make_span("m", 1, make_chat_attributes(model="mistral-small") | {"gen_ai.provider.name": "ollama"})
        ).cost
        is None
    )


def test_retry_wrapper_span_is_merged_into_last_attempt():
    run = assemble_spans(
        make_span("outer", 1, make_chat_attributes([QUESTION], ANSWER), end_seconds=9),
        make_span("try1", 2, make_chat_attributes(tokens=None), parent="outer", status=Status("error")),
        make_span("try2", 3, make_chat_attributes(), parent="outer"),
    )
    assert [(call.span_id, call.error) for call in run.model_calls] == [("try1", True), ("try2", False)]
    assert (run.input_tokens, run.output, run.cost is None) == (10, "Hello", False)


@pytest.mark.parametrize(("second_scope", "expected_call_count"), [("client", 1), ("framework", 2)])
def test_overlapping_model_calls_merge_only_across_scopes(second_scope, expected_call_count):
    run = assemble_spans(
        make_span("a", 1, make_chat_attributes([QUESTION], ANSWER), end_seconds=5, scope=Scope("framework")),
        make_span("b", 2, make_chat_attributes([QUESTION], ANSWER), scope=Scope(second_scope)),
    )
    assert (len(run.model_calls), run.input_tokens) == (expected_call_count, 10 * expected_call_count)


def test_nested_client_server_tool_spans_are_merged():
    run = assemble_spans(
        make_span("m", 1, make_chat_attributes([QUESTION], make_tool_call_message(("pay", "c1", {})))),
        make_span("client", 2, make_tool_attributes("pay", "c1"), end_seconds=5),
        make_span(
            "server",
            3,
            make_tool_attributes("pay", result="no funds"),
            parent="client",
            status=Status("error", "declined"),
        ),
    )
    assert [(call.result, call.error_message) for call in run.tool_calls] == [("no funds", "declined")]


def test_streamed_reply_span_is_merged_into_request():
    run = assemble_spans(
        make_span("ask", 1, make_chat_attributes([QUESTION], tokens=None)),
        make_span("log", 3, make_chat_attributes([QUESTION], ANSWER), end_seconds=3),
    )
    assert (len(run.model_calls), run.input_tokens, run.output) == (1, 10, "Hello")
