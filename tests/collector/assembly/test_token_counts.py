"""Token counts that senders report outside the usual attributes, or with other meanings."""

import pytest
from genai_prices import Usage, calc_price

from tests.collector.assembly.factories import assemble_spans, make_chat_attributes, make_span
from tracesieve.schemas.span import Scope

GEMINI_USAGE = {"promptTokenCount": 500, "candidatesTokenCount": 40, "thoughtsTokenCount": 30, "totalTokenCount": 570}
CACHE_READ = {"gen_ai.usage.cache_read.input_tokens": 200}


def assemble_call(attributes, model="gemini-2.5-flash", tokens=(500, 40), scope=""):
    attributes = make_chat_attributes(tokens=tokens, model=model) | attributes
    return assemble_spans(make_span("chat", 1, attributes, parent=None, scope=Scope(scope))).model_calls[0]


@pytest.mark.parametrize(
    ("attributes", "tokens"),
    [
        ({"gen_ai.usage.total_tokens": 570}, (500, 40)),
        ({"output.value": {"usageMetadata": GEMINI_USAGE}, "gen_ai.usage.total_tokens": 540}, (500, 40)),
        ({"output.value": {"usageMetadata": GEMINI_USAGE}}, (500, 70)),
        ({"output.value": {"usageMetadata": GEMINI_USAGE}}, None),
    ],
    ids=["total", "body", "already_included", "body_only"],
)
def test_thinking_tokens_are_counted_once_as_output(attributes, tokens):
    call = assemble_call(attributes, tokens=tokens)
    assert (call.input_tokens, call.output_tokens, call.reasoning_tokens) == (500, 70, 30)


def test_hosted_tool_tokens_are_input():
    usage = GEMINI_USAGE | {"toolUsePromptTokenCount": 100, "totalTokenCount": 670}
    for tokens in (None, (500, 40)):
        call = assemble_call({"output.value": {"usageMetadata": usage}}, tokens=tokens)
        assert (call.input_tokens, call.output_tokens) == (600, 70)


@pytest.mark.parametrize(
    ("scope", "attributes", "expected"),
    [
        ("opentelemetry.instrumentation.bedrock", CACHE_READ | {"gen_ai.usage.total_tokens": 540}, 700),
        ("opentelemetry.instrumentation.anthropic", CACHE_READ, 500),
        ("pipecat", CACHE_READ | {"gen_ai.provider.name": "anthropic", "input": "[]"}, 700),
        (
            "ai",
            CACHE_READ | {"ai.operationId": "ai.generateText.doGenerate", "ai.model.provider": "anthropic.messages"},
            700,
        ),
        (
            "",
            {"output.value": {"usage": {"input_tokens": 500, "output_tokens": 40, "cache_read_input_tokens": 200}}},
            700,
        ),
        ("", {"gen_ai.usage.total_tokens": 740}, 700),
    ],
)
def test_cached_tokens_are_added_only_if_the_sender_excludes_them(scope, attributes, expected):
    assert assemble_call(attributes, model="claude-sonnet-4-5", scope=scope).input_tokens == expected


def test_counts_lost_to_attribute_limit_are_read_from_the_response():
    response = {
        "generations": [[{"text": "Hi"}]],
        "llmOutput": {"tokenUsage": {"promptTokens": 9, "completionTokens": 2}},
    }
    call = assemble_call({"output.value": response}, tokens=None)
    assert (call.input_tokens, call.output_tokens) == (9, 2)


def test_audio_tokens_cost_agrees_with_genai_prices():
    audio = {"input_tokens": 300, "cache_read.input_tokens": 150, "output_tokens": 25}
    call = assemble_call(
        CACHE_READ | {f"gen_ai.usage.audio.{key}": count for key, count in audio.items()}, "gpt-realtime"
    )
    usage = Usage(
        input_tokens=500,
        output_tokens=40,
        cache_read_tokens=200,
        input_audio_tokens=300,
        cache_audio_read_tokens=150,
        output_audio_tokens=25,
    )
    assert call.cost == pytest.approx(float(calc_price(usage, "gpt-realtime").total_price))


def test_cached_response_is_not_billed():
    call = assemble_call({"gen_ai.response.cached": True})
    assert (call.cached, call.input_tokens, call.cost) == (True, 0, 0)
