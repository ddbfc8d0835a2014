"""Builds recorded runs for the authoring tests."""

import json

from tracesieve.schemas.run import Message, Run, ToolCall


def build_run(*steps, trace_id="a" * 32, inherited_step_count=0, **fields):
    """Build a run from `(role, text)` and `(tool_name, arguments, result)` steps.

    The first `inherited_step_count` steps belong to an earlier trace, so they have no span.
    """
    run = Run(trace_id=trace_id, service="shop", family="support", start_ns=1_800_000_000 * 10**9, **fields)
    for step_index, step in enumerate(steps):
        span_id = None if step_index < inherited_step_count else f"span{step_index}"
        match step:
            case (role, text):
                run.messages.append(Message(role, text, span_id=span_id))
            case (tool_name, arguments, result):
                text = result if isinstance(result, str) else json.dumps(result)
                call_result = text if span_id else None
                call = ToolCall(tool_name, arguments, call_result, id="same", message_index=len(run.messages))
                run.messages.append(Message("assistant", "", [call], span_id=span_id))
                run.messages.append(Message("tool", text, tool_call_id="same"))
                if span_id:
                    run.tool_calls.append(call)
    return run
