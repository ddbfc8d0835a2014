"""Factories for runs and scorers, and helpers that apply one check to a run."""

import json

from tracesieve.schemas.config.scorers import ScorerSpec, ToolsConfig
from tracesieve.schemas.run import Message, ModelCall, Run, ToolCall
from tracesieve.scorers import build_scorers


def make_user_message(text, **fields):
    return Message("user", text, **fields)


def make_reply(text, **fields):
    return Message("assistant", text, **{"span_id": "reply", **fields})


def make_call(tool_name, result="ok", error=False, /, **arguments):
    return ToolCall(tool_name, arguments, result if isinstance(result, str | None) else json.dumps(result), error)


def make_run(*steps, **fields):
    """Build a run from `steps`, which are messages and tool calls in order. `fields` are passed to `Run`."""
    run = Run(**{"model_calls": [ModelCall("reply")], **fields})
    for step in steps:
        if isinstance(step, ToolCall):
            step.id = step.span_id = f"call{len(run.tool_calls)}"
            step.message_index = len(run.messages)
            run.tool_calls.append(step)
            run.messages.append(Message("assistant", tool_calls=[step], span_id="ask"))
            run.messages.append(Message("tool", step.result or "", tool_call_id=step.id, span_id=step.id))
            run.output = None
        else:
            run.messages.append(step)
            run.input = step.text if step.role == "user" else run.input
            run.output = step.text if step.role == "assistant" else None
    return run


def make_scorers(*specs, writes=(), defaults=False, **options):
    specs = [ScorerSpec(**spec) for spec in specs]
    return build_scorers(specs, tools=ToolsConfig(writes=list(writes)), defaults=defaults, **options)


def score_run(type_name, run, **options):
    (score,) = make_scorers({"type": type_name, **options}).run_checks(run)
    return score


def get_verdict(type_name, *steps, **options):
    return score_run(type_name, make_run(*steps), **options).verdict
