"""Tests span formats observed in real exports of frameworks that have no capture."""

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
    make_tool_result_message,
    summarize_messages,
)
from tracesieve.collector.dialects.parsers.reprs import parse_repr_fields
from tracesieve.schemas.span import Scope

QUESTION, ANSWER = make_text_message("user", "Where is A-1?"), make_text_message("assistant", "Shipped.")
LOOKUP_CALL = make_tool_call_message(("get_order", "c1", {"id": "A-1"}))


def test_dspy_repr_content_is_parsed():
    def make_model_span(span_id, start_seconds, part):
        request = "Request(model='m', messages=(Message(role='user', parts=(TextPart(text='<q>A-1?</q>'),)),))"
        response = (
            f"Response(\n message=Message(role='assistant', parts=(ToolCallPart({part}, type='tool_call'),)),\n"
            " usage=Usage(input_tokens=100, output_tokens=5, cache_read_tokens=40), provider_data=<dict: 11 keys>,\n)"
        )
        return make_dspy_span(span_id, start_seconds, "LLM", "LM.__call__", {"prompt": request}, response)

    def make_dspy_span(span_id, start_seconds, kind, name, span_input, span_output, **fields):
        attributes = {"openinference.span.kind": kind, "input.value": span_input, "output.value": span_output}
        return make_span(
            span_id, start_seconds, attributes, name=name, scope=Scope("openinference.instrumentation.dspy"), **fields
        )

    answer = {"answer": "Shipped."}
    run = assemble_spans(
        make_dspy_span(
            "root",
            0,
            "CHAIN",
            "ReAct.forward",
            {"input_args": {"question": "A-1?"}},
            answer,
            parent=None,
            end_seconds=9,
        ),
        make_model_span("a", 1, "id='c1', name='get_order', input={'id': 'A-1'}"),
        make_dspy_span("b", 2, "TOOL", "get_order.__call__", {"kwargs": {"id": "A-1"}}, "shipped"),
        make_model_span("c", 3, f"id='c2', name='submit', input={answer}"),
        make_dspy_span("d", 4, "TOOL", "submit.__call__", {"kwargs": answer}, answer),
    )
    assert (run.input, run.output, run.input_tokens) == ("A-1?", "Shipped.", 200)
    assert [call.cache_read_tokens for call in run.model_calls] == [40, 40]
    assert [(call.name, call.arguments, call.result) for call in run.tool_calls] == [
        ("get_order", {"id": "A-1"}, "shipped")
    ]


@pytest.mark.parametrize(
    "text", ["A(b=", "A(b=1) or 2", "A(b=c)", "A(b=b'x')", "A(b=" * 20_000, "A(b='" + "\\'" * 40_000], ids=len
)
def test_parse_repr_fields_invalid_repr_returns_none(text):
    assert parse_repr_fields(text) is None


@pytest.mark.parametrize(
    "recorded_text",
    [
        "ResponseFunctionToolCall(arguments='{}', call_id='c1', name='get_order', type='function_call', id='fc_1')",
        str({"content": None, "role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "get_order"}}]}),
    ],
)
def test_openai_agents_v2_text_part_is_parsed_as_tool_call(recorded_text):
    placeholder_attributes = {
        "gen_ai.agent.name": "OpenAI Agent",
        "gen_ai.agent.description": "OpenAI Agents instrumentation",
    }
    scope = Scope("opentelemetry.instrumentation.openai_agents")
    run = assemble_spans(
        make_root_span({"gen_ai.operation.name": "unknown"} | placeholder_attributes, scope=scope),
        make_span("agent", 1, make_agent_attributes(), end_seconds=9),
        make_span(
            "a",
            2,
            make_chat_attributes([QUESTION], make_text_message("assistant", recorded_text)) | placeholder_attributes,
            parent="agent",
            scope=scope,
        ),
        make_span(
            "b", 3, make_chat_attributes([QUESTION], ANSWER) | placeholder_attributes, parent="agent", scope=scope
        ),
    )
    assert summarize_messages(run) == [
        ("user", "Where is A-1?"),
        ("assistant", ["get_order"]),
        ("assistant", "Shipped."),
    ]
    assert run.family == "support"


def test_tool_result_repeated_as_text_is_not_user_message():
    result = make_tool_result_message("c1", "shipped")
    result["parts"].insert(0, {"type": "text", "content": "shipped"})
    run = assemble_spans(
        make_root_span(),
        make_span("a", 1, make_chat_attributes([QUESTION], LOOKUP_CALL)),
        make_span("b", 2, make_chat_attributes([QUESTION, LOOKUP_CALL, result], ANSWER)),
    )
    assert (run.input, [message.role for message in run.messages]) == (
        "Where is A-1?",
        ["user", "assistant", "tool", "assistant"],
    )


@pytest.mark.parametrize(("end_seconds", "delegated"), [(5.9, True), (3.2, False), (7, False)])
def test_detached_agent_covering_tool_span_is_delegated(end_seconds, delegated):
    run = assemble_spans(
        make_root_span(),
        make_span("boss", 1, make_agent_attributes("boss"), end_seconds=9),
        make_span("a", 2, make_chat_attributes([QUESTION], make_tool_call_message(("ask", "c1", {}))), parent="boss"),
        make_span("ask", 3, make_tool_attributes("ask", "c1", result="Found."), parent="boss", end_seconds=6),
        make_span("sub", 3.1, make_agent_attributes("sub"), end_seconds=end_seconds),
        make_span(
            "b",
            3.1,
            make_chat_attributes([make_text_message("user", "Find A-1.")], make_text_message("assistant", "Found.")),
            parent="sub",
            end_seconds=3.2,
        ),
    )
    assert [message.delegated for message in run.messages if message.text == "Find A-1."] == [delegated]


def test_family_of_unnamed_agent_ignores_model_name():
    def assemble_family(model):
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.request.model": model}
        return assemble_spans(
            make_root_span(attributes, name=f"invoke_agent {model}"),
            make_span("a", 1, make_chat_attributes(model=model)),
        ).family

    assert assemble_family("gpt-4o") == assemble_family("claude-haiku-4-5")


def test_family_prefers_agent_name_to_workflow_name():
    workflow = {"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": "Agent workflow"}
    assert (
        assemble_spans(
            make_root_span(workflow | {"gen_ai.agent.name": "Agent workflow"}),
            make_span("a", 1, make_agent_attributes()),
        ).family
        == "support"
    )


@pytest.mark.parametrize("second_tools", [[{"name": "a"}], [{"name": "a"}, {"name": "b"}]])
def test_conversation_in_raw_requests_is_deduplicated(second_tools):
    messages = [{"role": role, "content": text} for role, text in [("user", "Yes"), ("assistant", "Sure?")] * 2]

    def make_model_span(message_count, tools):
        request = {"messages": messages[:message_count], "tools": tools}
        return make_span(
            str(message_count),
            message_count,
            {"mlflow.spanType": "LLM", "mlflow.spanInputs": request, "mlflow.spanOutputs": messages[message_count]},
        )

    run = assemble_spans(make_root_span(), make_model_span(1, [{"name": "a"}]), make_model_span(3, second_tools))
    assert summarize_messages(run) == [(message["role"], message["content"]) for message in messages]


@pytest.mark.parametrize(("library", "tokens"), [("anthropic", 900), ("openai", 600)])
def test_openlit_cached_tokens_are_added_only_for_anthropic(library, tokens):
    usage = make_chat_attributes(tokens=(600, 10)) | {
        "gen_ai.usage.cache_read.input_tokens": 300,
        "gen_ai.client.token.usage": 610,
    }
    assert (
        assemble_spans(make_root_span(usage, scope=Scope(f"openlit.instrumentation.{library}"))).input_tokens == tokens
    )


@pytest.mark.parametrize(
    ("model", "tokens"), [("openai/gpt-5", 10), ("gemini-2.5-pro", 14), ("models/gemini-2.5-pro", 14)]
)
def test_adk_reasoning_tokens_through_litellm_count_once(model, tokens):
    usage = {"gen_ai.usage.reasoning.output_tokens": 4, "gcp.vertex.agent.event_id": "e1"}
    assert (
        assemble_spans(make_root_span(make_chat_attributes(tokens=(100, 14), model=model) | usage)).output_tokens
        == tokens
    )
