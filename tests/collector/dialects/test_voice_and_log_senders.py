"""Voice agents, Spring AI, Mastra and ADK's log records, in the shapes of each project's source code."""

import json

import pytest

from tests.collector.assembly.factories import (
    EPOCH_NS,
    TRACE_ID,
    assemble_spans,
    make_agent_attributes,
    make_chat_attributes,
    make_root_span,
    make_span,
    make_text_message,
    make_tool_attributes,
    summarize_messages,
)
from tracesieve.schemas.span import Event, Log

CALL = {"id": "c1", "type": "function", "function": {"name": "book", "arguments": '{"seats": 2}'}}
BOOKING = [("user", "Two seats."), ("assistant", ["book"]), ("tool", "ok"), ("assistant", "Booked.")]


def make_log(seconds, name="", body=None, span_id=None, attributes=None):
    return Log(TRACE_ID, span_id, name, EPOCH_NS + int(seconds * 1e9), body=body, attributes=attributes or {})


@pytest.mark.parametrize("prefix", ["lk", "lk.pii"])
def test_livekit_realtime_session_gives_conversation(prefix):
    usage = {"gen_ai.request.model": "gpt-realtime", "gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 1}
    calls = [{"call_id": "c1", "name": "book", "arguments": '{"seats": 2}'}]
    tool = {"lk.function_tool.name": "book", "lk.function_tool.id": "c1", f"{prefix}.function_tool.output": "ok"}
    run = assemble_spans(
        make_root_span({"lk.agent_label": "host"}, name="agent_session"),
        make_span("speech", 1, {f"{prefix}.user_transcript": "Two seats."}, name="user_turn"),
        make_span("a", 2, {f"{prefix}.response.function_calls": calls}, name="agent_turn", end_seconds=4),
        make_span("usage", 2.5, usage, parent="a", name="realtime_metrics"),
        make_span("tool", 3, tool, parent="a"),
        make_span("b", 5, usage | {f"{prefix}.response.text": "Booked."}, name="agent_turn"),
    )
    assert (summarize_messages(run), len(run.model_calls), run.family) == (BOOKING, 2, "host")


def test_livekit_pipeline_tool_error_flag_fails_call():
    choice = Event("gen_ai.choice", 0, {"role": "assistant", "tool_calls": [json.dumps(CALL)]})
    tool = {"lk.function_tool.name": "book", "lk.function_tool.output": "Full", "lk.function_tool.is_error": True}
    run = assemble_spans(
        make_root_span(), make_span("chat", 1, make_chat_attributes(), events=[choice]), make_span("tool", 2, tool)
    )
    assert [(call.arguments, call.error_message) for call in run.tool_calls] == [({"seats": 2}, "Full")]


@pytest.mark.parametrize("first_output", [{}, {"output": "One moment."}])
def test_pipecat_call_seen_only_in_next_prompt_belongs_to_run(first_output):
    prompt = [
        {"role": "user", "content": "Two seats."},
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "ok"},
    ]
    run = assemble_spans(
        make_root_span({"conversation.id": "call-3"}),
        make_span("stt", 0.5, {"gen_ai.operation.name": "stt", "transcript": "Two seats."}),
        make_span("a", 1, make_chat_attributes() | {"input": prompt[:1]} | first_output),
        make_span("b", 2, make_chat_attributes() | {"input": prompt, "output": "Booked."}),
    )
    assert (run.input, run.output, run.session_id) == ("Two seats.", "Booked.", "call-3")
    assert [(call.name, call.result) for call in run.tool_calls] == [("book", "ok")]


def test_realtime_inference_with_user_speech_gives_last_utterance_as_input():
    def encode_transcription(role, text):
        return [
            {"role": role, "parts": [{"type": "blob", "modality": "audio"}, {"type": "transcription", "content": text}]}
        ]

    spans = []
    for index, (question, answer) in enumerate([("Hello?", "Hi."), ("Two seats.", "Booked.")]):
        speech = {
            "gen_ai.operation.name": "user_speech",
            "gen_ai.input.messages": encode_transcription("user", question),
        }
        reply = {
            "gen_ai.operation.name": "realtime_inference",
            "gen_ai.output.messages": encode_transcription("assistant", answer),
        }
        spans += [make_span(question, 2 * index + 1, speech), make_span(answer, 2 * index + 2, reply)]
    run = assemble_spans(make_root_span(), *spans)
    assert (run.input, run.output, len(run.messages), len(run.model_calls)) == ("Two seats.", "Booked.", 4, 2)


def test_agent_version_is_version_of_service_without_one():
    run = assemble_spans(make_root_span(make_agent_attributes(attributes={"gen_ai.agent.version": "7"})))
    assert (run.version, run.versions["agent"]) == ("7", "7")


@pytest.mark.parametrize(
    ("operation", "second_tokens"), [("framework", (190, 27)), ("framework", (110, 9)), ("execute_tool", (110, 9))]
)
def test_spring_ai_spans_and_logs_give_conversation_and_tokens(operation, second_tokens):
    tool = {"gen_ai.operation.name": operation, "spring.ai.kind": "tool_call", "spring.ai.tool.definition.name": "book"}
    run = assemble_spans(
        make_root_span({"gen_ai.operation.name": "framework", "spring.ai.kind": "chat_client"}),
        make_span("a", 1, make_chat_attributes(tokens=(80, 18))),
        make_span("tool", 2, tool | {"spring.ai.tool.call.result": "ok"}),
        make_span("b", 3, make_chat_attributes(tokens=second_tokens)),
        logs=[
            make_log(1.4, body='Chat Model Prompt Content:\n["Say "hi" first.", "Two seats."]', span_id="a"),
            make_log(
                3.4, body='Chat Model Prompt Content:\n["Say "hi" first.", "Two seats.", "null", ""]', span_id="b"
            ),
            make_log(3.4, body='Chat Model Completion:\n["Booked."]', span_id="b"),
        ],
    )
    assert (summarize_messages(run), run.input_tokens, run.output_tokens) == (BOOKING, 190, 27)


def test_mastra_model_span_around_tool_loop_replies_last():
    chat = make_chat_attributes([make_text_message("user", "Two seats.")], make_text_message("assistant", "Booked."))
    run = assemble_spans(
        make_root_span(chat | {"mastra.span.type": "model_generation", "gen_ai.usage.cached_input_tokens": 4}),
        make_span("tool", 2, make_tool_attributes("book", result="ok")),
    )
    assert (summarize_messages(run), run.model_calls[0].cache_read_tokens) == (BOOKING, 4)


def test_adk_elided_logs_do_not_replace_span_content():
    content = {
        "gcp.vertex.agent.llm_request": {"contents": [{"role": "user", "parts": [{"text": "Two seats."}]}]},
        "gcp.vertex.agent.llm_response": {"content": {"role": "model", "parts": [{"text": "Booked."}]}},
    }
    run = assemble_spans(
        make_root_span(content, name="call_llm"),
        make_span("chat", 1, make_chat_attributes()),
        logs=[make_log(1, name, {"content": "<elided>"}, "chat") for name in ("gen_ai.user.message", "gen_ai.choice")],
    )
    assert summarize_messages(run) == [BOOKING[0], BOOKING[-1]]


def test_logs_without_span_id_attach_to_call_at_their_time():
    question = {"content": {"role": "user", "parts": [{"text": "Two seats.", "function_call": None}]}}
    request = {"content": {"role": "model", "parts": [{"function_call": {"name": "book", "args": {}}}]}}
    result = {"content": {"role": "user", "parts": [{"function_response": {"name": "book", "response": "ok"}}]}}
    prompts = [(1, question), (1.5, question), (1.51, request), (1.52, result)]
    logs = [make_log(seconds, "gen_ai.user.message", body) for seconds, body in prompts]
    logs += [make_log(1.49, "gen_ai.choice", request), make_log(2.01, "gen_ai.choice", {"content": "Booked."})]
    chat = make_chat_attributes()
    run = assemble_spans(make_root_span(), make_span("a", 1, chat), make_span("b", 1.5, chat), logs=logs)
    assert summarize_messages(run) == BOOKING


def test_choice_logs_of_one_stream_form_one_answer():
    chunks = [{"index": index, "content": {"parts": [{"text": text}]}} for index, text in enumerate(["Boo", "ked."])]
    chunks[-1]["finish_reason"] = "STOP"
    logs = [make_log(1 + chunk["index"] / 10, "gen_ai.choice", chunk, "chat") for chunk in chunks]
    run = assemble_spans(make_root_span(), make_span("chat", 1, make_chat_attributes()), logs=logs)
    assert run.output == "Booked."


@pytest.mark.parametrize(("parts", "expected_output"), [(None, None), (json.dumps([{"text": "Booked."}]), "Booked.")])
def test_choice_event_parts_that_are_not_a_list_are_read(parts, expected_output):
    choice = Event("gen_ai.choice", 0, {"parts": parts})

    assert assemble_spans(make_span("chat", 1, make_chat_attributes(), events=[choice])).output == expected_output


def test_log_without_span_id_attaches_by_response_id():
    details = {"gen_ai.response.id": "r-1", "gen_ai.output.messages": [make_text_message("assistant", "Booked.")]}
    run = assemble_spans(
        make_root_span(),
        make_span("a", 1, make_chat_attributes() | {"gen_ai.response.id": "r-1"}),
        make_span("b", 2, make_chat_attributes()),
        logs=[make_log(2.5, "gen_ai.client.inference.operation.details", attributes=details)],
    )
    assert [(message.span_id, message.text) for message in run.messages] == [("a", "Booked.")]


def test_prompt_template_attributes_do_not_hide_logged_messages():
    chat_span = make_span("a", 1, make_chat_attributes() | {"gen_ai.prompt.name": "host", "gen_ai.prompt.version": "2"})
    run = assemble_spans(chat_span, logs=[make_log(1, "gen_ai.user.message", {"content": "Two seats."}, "a")])
    assert run.input == "Two seats."


def test_mastra_step_supplies_reply_of_its_model_call():
    prompt = [
        make_text_message("user", "Two seats."),
        make_text_message("assistant", "[tool: book]"),
        make_text_message("tool", "[tool-result: book]"),
    ]
    step = {"gen_ai.operation.name": "agent_step", "mastra.span.type": "model_step"}
    request = {"toolCalls": [{"toolCallId": "c1", "toolName": "book", "args": {}}]}
    inference = {"mastra.span.type": "model_inference"}
    run = assemble_spans(
        make_root_span(),
        make_span("a", 1, step | {"mastra.model_step.output": request}, end_seconds=3),
        make_span("first", 1.1, make_chat_attributes(prompt[:1]) | inference, parent="a"),
        make_span("tool", 2, make_tool_attributes("book", "c1", result="ok"), parent="a"),
        make_span("b", 4, step | {"mastra.model_step.output": {"text": "Booked."}}, end_seconds=5),
        make_span("second", 4.1, make_chat_attributes(prompt) | inference, parent="b"),
    )
    assert (summarize_messages(run), run.input_tokens) == (BOOKING, 20)
