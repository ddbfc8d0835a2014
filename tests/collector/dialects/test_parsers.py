"""Tests the parsers for messages, tool definitions, arguments and results."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.collector.assembly.factories import make_text_message, make_tool_call_message, make_tool_result_message
from tracesieve.collector.dialects.parsers.agent_io import parse_agent_messages
from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.simple_genai import parse_simple_messages
from tracesieve.collector.dialects.parsers.tools import (
    parse_tool_definitions,
    unwrap_tool_arguments,
    unwrap_tool_result,
)
from tracesieve.schemas.run import ToolDefinition

ARGUMENTS = {"id": 1}
SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}}
USER = {"role": "user", "content": "Hi"}
CONVERSATIONS = {
    "openai chat": [
        {"role": "developer", "content": "Help."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "get", "arguments": '{"id": 1}'}}]},
        {"role": "tool", "tool_call_id": "c", "content": "found"},
    ],
    "openai responses": {
        "instructions": "Help.",
        "input": [
            USER,
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
            {"type": "function_call", "id": "fc", "call_id": "c", "name": "get", "arguments": '{"id": 1}'},
            {"type": "function_call_output", "call_id": "c", "output": "found"},
        ],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Help."}],
        "messages": [
            USER,
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "get", "input": ARGUMENTS}]},
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "found"}]}
                ],
            },
        ],
    },
    "gemini": {
        "config": {"system_instruction": {"parts": [{"text": "Help."}]}},
        "contents": [
            {"role": "user", "parts": [{"text": "Hi"}]},
            {"role": "model", "parts": [{"functionCall": {"id": "c", "name": "get", "args": ARGUMENTS}}]},
            {"role": "user", "parts": [{"functionResponse": {"id": "c", "name": "get", "response": "found"}}]},
        ],
    },
    "bedrock": {
        "system": [{"text": "Help."}],
        "messages": [
            {"role": "user", "content": [{"text": "Hi"}]},
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "get", "input": ARGUMENTS}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "found"}]}}]},
        ],
    },
    "langchain": [
        {"lc": 1, "type": "constructor", "id": ["langchain", "SystemMessage"], "kwargs": {"content": "Help."}},
        ["human", "Hi"],
        {
            "type": "ai",
            "data": {
                "content": [{"type": "tool_use", "id": "c", "name": "get", "input": ARGUMENTS}],
                "tool_calls": [{"name": "get", "args": ARGUMENTS, "id": "c"}],
            },
        },
        {"type": "tool", "content": "found", "tool_call_id": "c"},
    ],
    "vercel": {
        "system": "Help.",
        "messages": [
            USER,
            {
                "role": "assistant",
                "content": [{"type": "tool-call", "toolCallId": "c", "toolName": "get", "input": ARGUMENTS}],
            },
            {
                "role": "tool",
                "content": [{"type": "tool-result", "toolCallId": "c", "output": {"type": "text", "value": "found"}}],
            },
        ],
    },
    "haystack": [
        {"role": "system", "content": [{"text": "Help."}]},
        USER,
        {"role": "assistant", "content": [{"tool_call": {"tool_name": "get", "arguments": ARGUMENTS, "id": "c"}}]},
        {"role": "tool", "content": [{"tool_call_result": {"result": "found", "origin": {"id": "c"}, "error": False}}]},
    ],
}


@pytest.mark.parametrize("format_name", CONVERSATIONS)
def test_parse_messages_each_format_gives_same_conversation(format_name):
    messages = parse_messages(CONVERSATIONS[format_name], "user")
    assert [
        (
            message.role,
            message.text,
            message.tool_call_id,
            [(call.name, call.arguments, call.id) for call in message.tool_calls],
        )
        for message in messages
    ] == [
        ("system", "Help.", None, []),
        ("user", "Hi", None, []),
        ("assistant", "", None, [("get", ARGUMENTS, "c")]),
        ("tool", "found", "c", []),
    ]


def test_parse_messages_attachment_becomes_placeholder():
    parts = [{"type": "text", "content": "See"}, {"type": "blob", "modality": "image", "content": "AAAA"}]
    assert parse_messages([{"role": "user", "parts": parts}], "user")[0].text == "See\n[image]"


def test_parse_messages_hosted_tool_call_includes_result():
    item = {"type": "mcp_call", "id": "m", "name": "get", "arguments": '{"id": 1}', "output": "found"}
    (call,) = parse_messages({"output": [item]}, "assistant")[0].tool_calls
    assert (call.name, call.arguments, call.result, call.error) == ("get", ARGUMENTS, "found", False)


texts = st.sampled_from(["", "a", "b c", "[REDACTED]"])
parts = st.one_of(
    st.fixed_dictionaries({"type": st.just("text"), "content": texts}),
    st.fixed_dictionaries(
        {"type": st.just("tool_call"), "name": texts}, optional={"id": texts, "arguments": st.just(ARGUMENTS)}
    ),
    st.fixed_dictionaries({"type": st.just("tool_call_response"), "response": texts}, optional={"id": texts}),
)
roles = st.sampled_from(["system", "user", "assistant", "tool"])


def test_parse_simple_messages_plain_conversation_takes_fast_path():
    messages = [make_text_message("user", "Hi"), make_tool_call_message(("get", "c", ARGUMENTS))]
    messages.append(make_tool_result_message("c", "found"))

    assert parse_simple_messages(json.dumps(messages)) == parse_messages(messages, "user")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.fixed_dictionaries({"role": roles, "parts": st.lists(parts, max_size=2)}), max_size=3))
def test_parse_simple_messages_agrees_with_general_parser(messages):
    assert parse_simple_messages(json.dumps(messages)) in (None, parse_messages(messages, "user"))


@pytest.mark.parametrize(
    "value",
    [
        '{"id": 1}',
        "{'id': 1}",
        1,
        {"args": [1], "kwargs": {}},
        {"args": [], "kwargs": ARGUMENTS, "sanitize_inputs_outputs": True},
        {"input_str": "{'id': 1}", "tags": [], "inputs": ARGUMENTS},
    ],
)
def test_unwrap_tool_arguments_removes_envelope(value):
    assert unwrap_tool_arguments(value, ToolDefinition("get", parameters=SCHEMA)) == ARGUMENTS


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('{"content": "the tool\'s own field"}', ('{"content": "the tool\'s own field"}', None)),
        ('{"content": [{"type": "text", "text": "no"}], "isError": true}', ("no", True)),
        ('{"type": "tool", "content": "no", "tool_call_id": "c", "status": "error"}', ("no", True)),
        ('[{"text": "found"}]', ("found", None)),
        ({"a": 1}, ('{"a": 1}', None)),
    ],
)
def test_unwrap_tool_result_removes_envelope(value, expected):
    assert unwrap_tool_result(value) == expected


@pytest.mark.parametrize(
    "definition",
    [
        {"type": "function", "function": {"name": "get", "parameters": SCHEMA}},
        {"name": "get", "input_schema": SCHEMA},
        {"toolSpec": {"name": "get", "inputSchema": {"json": SCHEMA}}},
        {"function_declarations": [{"name": "get", "parameters_json_schema": SCHEMA}]},
        json.dumps({"name": "get", "parameters": SCHEMA["properties"]}),
    ],
)
def test_parse_tool_definitions_each_format_gives_same_definition(definition):
    assert parse_tool_definitions([definition]) == [ToolDefinition("get", "", SCHEMA)]


@pytest.mark.parametrize(
    "value", ["StopEvent(result=1)", "id='1' source='user'", "<a.B object at 0x7f>", "__REDACTED__"]
)
def test_parse_agent_messages_object_repr_returns_no_messages(value):
    assert parse_agent_messages(value, "user") == []
