import random

import pytest

from tests.collector.assembly.agent_events import (
    TURN_FACTORIES,
    make_claude_log,
    make_claude_turn,
    make_codex_turn,
    make_gemini_turn,
)
from tests.collector.assembly.factories import assemble_spans, make_root_span, make_span
from tracesieve.schemas.span import Event, Scope, Status

CLAUDE_SCOPE = Scope("com.anthropic.claude_code.tracing")


def make_claude_span(span_id, name, start, end, attributes, parent="root", **fields):
    attributes = attributes | {"span.type": name}
    return make_span(
        span_id,
        start,
        attributes,
        parent=parent,
        end_seconds=end,
        name=f"claude_code.{name}",
        scope=CLAUDE_SCOPE,
        **fields,
    )


@pytest.mark.parametrize("agent", TURN_FACTORIES)
def test_assemble_agent_events_alone_give_complete_run(agent):
    run = assemble_spans(logs=TURN_FACTORIES[agent]())
    assert (run.family, run.input, run.output, run.complete) == (agent, "List the files.", "There is one file.", True)
    assert (len(run.model_calls), run.input_tokens, run.output_tokens) == (2, 300, 20)
    assert [(call.name, call.arguments, call.error) for call in run.tool_calls] == [("Bash", {"command": "ls"}, False)]


@pytest.mark.parametrize(
    ("agent", "event_count"), [("claude-code", 3), ("claude-code", 4), ("codex", 5), ("gemini-cli", 2)]
)
def test_assemble_turn_in_progress_is_not_complete(agent, event_count):
    assert not assemble_spans(logs=TURN_FACTORIES[agent]()[:event_count]).complete


def test_assemble_redacted_prompt_is_content_gap():
    run = assemble_spans(logs=make_claude_turn(prompt="<REDACTED>")[:-1])
    assert (run.input, set(run.content_gaps)) == (None, {"input", "output"})


def test_assemble_auxiliary_reply_is_not_the_answer():
    title_call = {"request_id": "r-3", "query_source": "generate_session_title"}
    logs = [
        make_claude_log("api_request", 7, input_tokens=1, **title_call),
        make_claude_log("assistant_response", 7.1, response="File listing", **title_call),
    ]
    run = assemble_spans(logs=make_claude_turn() + logs)
    assert (run.output, run.input_tokens) == ("There is one file.", 301)


def test_assemble_final_api_error_fails_the_run():
    run = assemble_spans(logs=[*make_claude_turn()[:4], make_claude_log("api_error", 5, error="Overloaded")])
    assert (run.error, run.complete) == ("Overloaded", True)


def test_assemble_events_and_spans_of_one_turn_count_each_call_once():
    call = {"model": "claude-haiku-4-5", "output_tokens": 10}
    output_event = Event("tool.output", 0, {"output": "a.txt"})
    run = assemble_spans(
        make_claude_span("root", "interaction", 0, 6, {"user_prompt": "List the files."}, parent=None),
        make_claude_span("m1", "llm_request", 0.1, 1, call | {"input_tokens": 100, "request_id": "r-1"}),
        make_claude_span("t", "tool", 1.5, 3, {"tool_name": "Bash", "tool_use_id": "t-1"}, events=[output_event]),
        make_claude_span("x", "tool.execution", 2, 3, {"success": True}, parent="t"),
        make_claude_span("m2", "llm_request", 3.2, 4, call | {"input_tokens": 200, "request_id": "r-2"}),
        logs=make_claude_turn(),
    )
    assert (len(run.model_calls), run.input_tokens, run.output) == (2, 300, "There is one file.")
    assert [(call.arguments, call.result) for call in run.tool_calls] == [({"command": "ls"}, "a.txt")]
    assert [message.role for message in run.messages] == ["user", "assistant", "tool", "assistant"]


def test_assemble_events_and_spans_without_content_count_each_call_once():
    model = {"gen_ai.operation.name": "llm_call", "gen_ai.request.model": "gemini-2.5-flash", "gen_ai.prompt.name": "p"}
    tool = {"gen_ai.operation.name": "tool_call", "gen_ai.tool.name": "Bash"}
    spans = [
        make_span(str(index), index + 0.4, attributes, parent=None, scope=Scope("gemini-cli"))
        for index, attributes in enumerate((model, tool, model))
    ]
    run = assemble_spans(*spans, logs=make_gemini_turn())
    assert (len(run.model_calls), len(run.tool_calls), run.output) == (2, 1, "There is one file.")


def test_assemble_failed_execution_span_fails_its_tool_call():
    run = assemble_spans(
        make_claude_span("t", "tool", 1, 3, {"tool_name": "Read", "file_path": "a.txt"}, parent=None),
        make_claude_span("x", "tool.execution", 2, 3, {"success": False}, parent="t", status=Status("error", "ENOENT")),
    )
    assert [(call.name, call.arguments, call.error_message) for call in run.tool_calls] == [
        ("Read", {"file_path": "a.txt"}, "ENOENT")
    ]


def test_assemble_codex_span_events_without_logs_give_calls():
    events = [Event("event", log.time_ns, log.attributes) for log in make_codex_turn()]
    run = assemble_spans(make_root_span(name="session_task.turn", events=events))
    assert (len(run.model_calls), len(run.tool_calls), run.session_id) == (2, 1, "codex-session")


def test_assemble_event_attributes_of_wrong_type_never_raise():
    generator = random.Random(1)
    values = [None, True, -1, 1e300, "", "[", "[{}]", '[{"candidates": [1]}]', [], [[]], {}, {"a": 1}]
    for _ in range(600):
        logs = generator.choice(list(TURN_FACTORIES.values()))()
        for log in generator.sample(logs, 3):
            log.attributes[generator.choice(list(log.attributes))] = generator.choice(values)
        assert len(assemble_spans(logs=logs).model_calls) <= 2
