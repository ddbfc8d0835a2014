"""Tests each dialect with the smallest span that shows its format."""

import json

import pytest

from tests.collector.assembly.factories import (
    TRACE_ID,
    assemble_spans,
    make_chat_attributes,
    make_root_span,
    make_span,
    make_text_message,
    make_tool_attributes,
    make_tool_call_message,
    summarize_messages,
)
from tracesieve.schemas.span import Event, Log, Scope

REQUEST = {"messages": [{"role": "user", "content": "Hi"}]}
REPLY = {"role": "assistant", "content": "Hello"}
DETAILS_EVENT_NAME = "gen_ai.client.inference.operation.details"
MODEL_SPANS = {
    "genai": make_chat_attributes([make_text_message("user", "Hi")], make_text_message("assistant", "Hello"), (100, 5))
    | {"gen_ai.usage.cache_read.input_tokens": 40},
    "openinference": {
        "openinference.span.kind": "LLM",
        "llm.model_name": "gpt-4o-mini",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.text": "Hi",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.contents.0.message_content.type": "reasoning",
        "llm.output_messages.0.message.contents.0.message_content.text": "Hm.",
        "llm.output_messages.1.message.role": "assistant",
        "llm.output_messages.1.message.content": "Hello",
        "llm.token_count.prompt": 100,
        "llm.token_count.completion": 5,
        "llm.token_count.prompt_details.cache_read": 40,
    },
    "openllmetry": {
        "llm.request.type": "chat",
        "gen_ai.request.model": "gpt-4o-mini",
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "Hi",
        "gen_ai.completion.0.content": "Hello",
        "gen_ai.usage.prompt_tokens": 100,
        "gen_ai.usage.completion_tokens": 5,
        "gen_ai.usage.cache_read_input_tokens": 40,
    },
    "vercel": {
        "ai.operationId": "ai.streamText.doStream",
        "ai.model.id": "gpt-4o-mini",
        "ai.model.provider": "openai.responses",
        "ai.prompt.messages": REQUEST["messages"],
        "ai.response.text": "Hello",
        "ai.usage.inputTokens": 100,
        "ai.usage.outputTokens": 5,
        "ai.usage.cachedInputTokens": 40,
    },
    "langsmith": {
        "langsmith.span.kind": "llm",
        "langsmith.metadata.ls_model_name": "gpt-4o-mini",
        "langsmith.metadata.usage_metadata": {"input_token_details": {"cache_read": 40}},
        "gen_ai.prompt": REQUEST,
        "gen_ai.completion": {"generations": [[{"text": "Hello"}]]},
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 5,
    },
    "langfuse": {
        "langfuse.observation.type": "generation",
        "langfuse.observation.model.name": "gpt-4o-mini",
        "langfuse.observation.input": REQUEST["messages"],
        "langfuse.observation.output": REPLY,
        "langfuse.observation.usage_details": {"input": 60, "input_cache_read": 40, "output": 5, "total": 105},
    },
    "mlflow": {
        "mlflow.spanType": '"CHAT_MODEL"',
        "mlflow.llm.model": '"gpt-4o-mini"',
        "mlflow.spanInputs": REQUEST,
        "mlflow.spanOutputs": {
            "choices": [{"message": REPLY}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 40}},
        },
    },
    "haystack": {
        "haystack.component.type": "OpenAIChatGenerator",
        "haystack.component.input": REQUEST,
        "haystack.component.output": {
            "replies": [
                REPLY
                | {
                    "meta": {
                        "model": "gpt-4o-mini",
                        "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 5},
                    }
                }
            ]
        },
    },
    "litellm": make_chat_attributes(
        [make_text_message("user", "Hi")], make_text_message("assistant", "Hello"), (100, 5)
    )
    | {"metadata.usage_object": "{'prompt_tokens_details': {'cached_tokens': 40, 'audio_tokens': None}}"},
}


@pytest.mark.parametrize("dialect", MODEL_SPANS)
def test_model_span_in_each_dialect_gives_same_run(dialect):
    run = assemble_spans(make_span("m", 1, MODEL_SPANS[dialect]))
    assert summarize_messages(run) == [("user", "Hi"), ("assistant", "Hello")]
    assert (run.input_tokens, run.output_tokens) == (100, 5)
    assert run.cost == pytest.approx((60 * 0.15 + 40 * 0.075 + 5 * 0.6) / 1e6)


def test_flattened_messages_are_sorted_numerically():
    flattened = {
        f"gen_ai.prompt.{index}.{key}": value
        for index in range(12)
        for key, value in [("role", "user"), ("content", str(index))]
    }
    assert [
        text for _, text in summarize_messages(assemble_spans(make_span("m", 1, make_chat_attributes() | flattened)))
    ] == [str(index) for index in range(12)]


def test_dropped_flattened_messages_fall_back_to_raw_request():
    history = [{"role": "user", "content": "Hi"}, REPLY, {"role": "user", "content": "Bye"}]
    attributes = MODEL_SPANS["openinference"] | {"input.value": {"messages": history}}
    assert assemble_spans(make_span("m", 1, attributes, dropped_attributes=4)).input == "Bye"


def test_log_records_supply_message_content():
    logs = [
        Log(TRACE_ID, "m", "gen_ai.user.message", 1, body={"content": "Hi"}),
        Log(TRACE_ID, "m", "gen_ai.choice", 2, body={"index": 1, "message": {"content": "Second choice"}}),
        Log(TRACE_ID, "m", "gen_ai.choice", 3, body=json.dumps({"index": 0, "message": {"content": "Hello"}})),
    ]
    assert summarize_messages(assemble_spans(make_span("m", 1, make_chat_attributes()), logs=logs)) == [
        ("user", "Hi"),
        ("assistant", "Hello"),
    ]


def test_partial_details_events_are_combined():
    events = [
        Event(DETAILS_EVENT_NAME, 1, {"gen_ai.input.messages": json.dumps([make_text_message("user", "Hi")])}),
        Event(
            DETAILS_EVENT_NAME,
            2,
            {"gen_ai.output.messages": [make_text_message("assistant", "Hello")], "gen_ai.usage.input_tokens": 10},
        ),
    ]
    run = assemble_spans(make_span("m", 1, make_chat_attributes(), events=events))
    assert (run.input, run.output, run.input_tokens) == ("Hi", "Hello", 10)


@pytest.mark.parametrize("with_spans", [True, False])
def test_details_events_on_parent_span_count_once(with_spans):
    def make_details_attributes(index):
        return make_chat_attributes(
            [make_text_message("user", "Hi")], make_text_message("assistant", f"Hello {index}")
        ) | {"gen_ai.response.id": f"r{index}"}

    spans = [
        make_span(f"m{index}", index, make_chat_attributes() | {"gen_ai.response.id": f"r{index}"})
        for index in (1, 2)
        if with_spans
    ]
    run = assemble_spans(
        make_root_span(),
        *spans,
        logs=[
            Log(TRACE_ID, "root", DETAILS_EVENT_NAME, index, attributes=make_details_attributes(index))
            for index in (1, 2)
        ],
    )
    assert (len(run.model_calls), run.input_tokens, run.output) == (2, 20, "Hello 2")


def test_openinference_hand_off_span_is_not_tool_call():
    hand_off_span = make_span(
        "h", 2, {"openinference.span.kind": "TOOL", "input.value": "triage"}, name="handoff to orders"
    )
    run = assemble_spans(
        make_span(
            "m",
            1,
            make_chat_attributes(
                [make_text_message("user", "Hi")], make_tool_call_message(("transfer_to_orders", "c", {}))
            ),
        ),
        hand_off_span,
    )
    assert [call.name for call in run.tool_calls] == ["transfer_to_orders"]


def test_smolagents_managed_agent_becomes_single_tool_call():
    def make_model_attributes(reply, *prompt):
        flattened = {
            f"llm.input_messages.{index}.message.{key}": value
            for index, message in enumerate([("user", "Hi"), *prompt])
            for key, value in zip(("role", "content"), message, strict=True)
        }
        return make_chat_attributes(reply=reply) | flattened | {"openinference.span.kind": "LLM"}

    scope, agent = Scope("openinference.instrumentation.smolagents"), {"openinference.span.kind": "AGENT"}
    repeated_call = ("tool-call", "Calling tools:\n[{'id': 'c', 'function': {'name': 'orders', 'arguments': {}}}]")
    run = assemble_spans(
        make_root_span(agent, name="support.run", scope=scope),
        make_span("m1", 1, make_model_attributes(make_tool_call_message(("orders", "c", {}))), scope=scope),
        make_span("sub", 2, agent | {"output.value": "found"}, name="orders.run", scope=scope),
        make_span(
            "m2",
            3,
            make_model_attributes(
                make_text_message("assistant", "Hello"), repeated_call, ("tool-response", "Observation:\nfound")
            ),
            scope=scope,
        ),
    )
    assert [text for _, text in summarize_messages(run)] == ["Hi", ["orders"], "found", "Hello"]
    assert (run.family, run.tool_calls[0].span_id) == ("support", "sub")


def test_adk_merged_tools_span_is_not_tool_call():
    assert (
        assemble_spans(
            make_span("t", 1, make_tool_attributes("(merged tools)") | {"gcp.vertex.agent.event_id": "e"})
        ).tool_calls
        == []
    )


def test_langsmith_prompt_span_is_not_model_call():
    run = assemble_spans(make_span("p", 1, {"langsmith.span.kind": "prompt", "gen_ai.operation.name": "chat"}))
    assert run.model_calls == []


def test_langsmith_tool_output_is_unwrapped():
    attributes = make_tool_attributes("get") | {"langsmith.span.kind": "tool", "gen_ai.completion": {"output": "found"}}
    assert assemble_spans(make_span("t", 2, attributes)).tool_calls[0].result == "found"


def test_adk_hand_off_context_is_not_user_input():
    prompt = [make_text_message("user", "Hi"), make_text_message("user", "For context: [triage] called a tool")]
    run = assemble_spans(
        make_span(
            "m",
            1,
            make_chat_attributes(prompt, make_text_message("assistant", "Hello")) | {"gcp.vertex.agent.event_id": "e"},
        )
    )
    assert [text for role, text in summarize_messages(run) if role == "user"] == [run.input] == ["Hi"]


def test_agent_tool_names_are_completed_from_tool_spans():
    run = assemble_spans(
        make_root_span({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.tools": ["get", "put"]}),
        make_span("t", 1, make_tool_attributes("get") | {"gen_ai.tool.description": "Gets."}),
    )
    assert [(definition.name, definition.description) for definition in run.tools] == [("get", "Gets."), ("put", "")]
