"""Factories for small synthetic traces."""

import json

from tracesieve.collector.assembly import assemble_run
from tracesieve.schemas.config import AttributesConfig
from tracesieve.schemas.span import Span, Trace

TRACE_ID = "ab" * 16
EPOCH_NS = 1_790_000_000 * 10**9


def make_span(span_id, start_seconds, attributes=None, *, parent="root", end_seconds=None, name="", **fields):
    """Build a span that lasts 0.5 s by default. List and dict attribute values are encoded as JSON."""
    values = {
        key: json.dumps(value) if isinstance(value, list | dict) else value for key, value in (attributes or {}).items()
    }
    start_ns, end_ns = (
        EPOCH_NS + int(seconds * 1e9)
        for seconds in (start_seconds, start_seconds + 0.5 if end_seconds is None else end_seconds)
    )
    return Span(TRACE_ID, span_id, parent, name, start_ns=start_ns, end_ns=end_ns, attributes=values, **fields)


def make_root_span(attributes=None, **fields):
    return make_span("root", 0, attributes, **{"parent": None, "end_seconds": 100} | fields)


def make_agent_attributes(name="support", attributes=None):
    return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name} | (attributes or {})


def make_chat_attributes(prompt=None, reply=None, tokens=(10, 1), model="gpt-4o-mini"):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": model,
        "gen_ai.input.messages": prompt,
        "gen_ai.output.messages": reply and [reply],
        "gen_ai.usage.input_tokens": tokens and tokens[0],
        "gen_ai.usage.output_tokens": tokens and tokens[1],
    }
    return {key: value for key, value in attributes.items() if value is not None}


def make_tool_attributes(name, call_id=None, arguments=None, result=None):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": arguments,
        "gen_ai.tool.call.result": result,
    }
    return {key: value for key, value in attributes.items() if value is not None}


def make_text_message(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def make_tool_call_message(*calls):
    """Build an assistant message from tuples of tool name, call id and arguments."""
    parts = [
        {"type": "tool_call", "name": name, "id": call_id, "arguments": arguments} for name, call_id, arguments in calls
    ]
    return {"role": "assistant", "parts": parts}


def make_tool_result_message(call_id, text):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": text}]}


def assemble_spans(*spans, logs=(), **config):
    """Assemble a run, and assert that the reverse arrival order gives the same run."""
    run = assemble_run(Trace(TRACE_ID, list(spans), list(logs)), AttributesConfig(**config))
    assert run == assemble_run(Trace(TRACE_ID, list(spans[::-1]), list(logs)[::-1]), AttributesConfig(**config))
    return run


def summarize_messages(run):
    return [(message.role, message.text or [call.name for call in message.tool_calls]) for message in run.messages]
