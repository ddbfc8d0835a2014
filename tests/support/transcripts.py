"""Builds runs from transcripts in OpenAI's chat format, without a server and without redaction."""

import json

from tracesieve.schemas.run import Message, Run, ToolCall, ToolDefinition


def build_run(messages, tools=None):
    """Return the run of `messages`. `tools` maps the name of each available tool to its description."""
    run = Run(tools=[ToolDefinition(name, description) for name, description in (tools or {}).items()])
    calls_by_id = {}
    for index, message in enumerate(messages):
        role, text = message["role"], message.get("content") or ""
        calls = [
            ToolCall(
                call["function"]["name"], json.loads(call["function"]["arguments"]), id=call["id"], message_index=index
            )
            for call in message.get("tool_calls") or []
        ]
        calls_by_id |= {call.id: call for call in calls}
        if role == "tool":
            call = calls_by_id[message["tool_call_id"]]
            call.result, call.error = text, bool(message.get("is_error"))
        run.tool_calls += calls
        run.messages.append(Message(role, text, calls, message.get("tool_call_id"), span_id=f"span{index}"))
        run.input = text if role == "user" else run.input
        run.output = text if role == "assistant" and not calls else None
    return run
