"""Tests the reconstruction of a conversation from model and tool spans."""

import json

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
from tracesieve.schemas.span import Status

QUESTION, ANSWER = make_text_message("user", "Where is A-1?"), make_text_message("assistant", "Shipped.")
LOOKUP_CALL, LOOKUP_RESULT = (
    make_tool_call_message(("get_order", "c1", {"id": "A-1"})),
    make_tool_result_message("c1", "shipped"),
)


def test_conversation_earlier_turn_calls_are_inherited_history():
    history = [
        make_text_message("system", "Help."),
        QUESTION,
        LOOKUP_CALL,
        LOOKUP_RESULT,
        ANSWER,
        make_text_message("user", "Again?"),
    ]
    run = assemble_spans(
        make_root_span(),
        make_span("m1", 1, make_chat_attributes(history, LOOKUP_CALL)),
        make_span("t", 2, make_tool_attributes("get_order", "c1", result="delivered")),
        make_span(
            "m2",
            3,
            make_chat_attributes(
                [*history, LOOKUP_CALL, make_tool_result_message("c1", "delivered")],
                make_text_message("assistant", "Delivered."),
            ),
        ),
    )
    assert [message.span_id for message in run.messages] == [None] * 5 + ["m1", "m1", "t", "m2"]
    assert [(call.result, call.message_index) for call in run.tool_calls] == [("delivered", 6)]
    assert run.messages[2].tool_calls[0].result == "shipped"
    assert (run.input, run.output) == ("Again?", "Delivered.")


def test_tool_call_resumed_from_history_belongs_to_executing_run():
    run = assemble_spans(
        make_root_span(),
        make_span("t", 1, make_tool_attributes("get_order", "c1", result="shipped")),
        make_span("m", 2, make_chat_attributes([QUESTION, LOOKUP_CALL, LOOKUP_RESULT], ANSWER)),
    )
    assert [(call.span_id, call.arguments) for call in run.tool_calls] == [("t", {"id": "A-1"})]
    assert [role for role, _ in summarize_messages(run)] == ["user", "assistant", "tool", "assistant"]


def test_tool_call_reused_id_creates_separate_calls():
    second_call = make_tool_call_message(("get_order", "c1", {"id": "A-2"}))
    run = assemble_spans(
        make_root_span(),
        make_span("m1", 1, make_chat_attributes([QUESTION], LOOKUP_CALL)),
        make_span("m2", 3, make_chat_attributes([QUESTION, LOOKUP_CALL, LOOKUP_RESULT], second_call)),
        make_span("t2", 4, make_tool_attributes("get_order", "c1", result="lost")),
    )
    assert [(call.span_id, call.result) for call in run.tool_calls] == [("m1", "shipped"), ("t2", "lost")]


def test_tool_calls_parallel_without_ids_keep_request_order():
    parallel_calls = make_tool_call_message(("get_order", "c1", {"id": "A-1"}), ("get_order", "c2", {"id": "A-2"}))
    run = assemble_spans(
        make_root_span(),
        make_span("m", 1, make_chat_attributes([QUESTION], parallel_calls)),
        make_span("t2", 2, make_tool_attributes("get_order", arguments={"id": "A-2"}, result="two")),
        make_span("t1", 3, make_tool_attributes("get_order", arguments={"id": "A-1"}, result="one")),
    )
    assert [call.result for call in run.tool_calls] == ["one", "two"]


def test_tool_call_retried_by_framework_counts_twice():
    run = assemble_spans(
        make_root_span(),
        make_span("m", 1, make_chat_attributes([QUESTION], LOOKUP_CALL)),
        make_span("t1", 2, make_tool_attributes("get_order", "c1", {"id": "A-1"}), status=Status("error", "timeout")),
        make_span("t2", 3, make_tool_attributes("get_order", "c1", {"id": "A-1"}, "shipped")),
    )
    assert [(call.error, call.error_message) for call in run.tool_calls] == [(True, "timeout"), (False, "")]


@pytest.mark.parametrize(("text", "error"), [("shipped", False), ("Error: no such order", None)])
def test_tool_result_without_span_resembling_error_has_unknown_status(text, error):
    run = assemble_spans(
        make_span("m1", 1, make_chat_attributes([QUESTION], LOOKUP_CALL)),
        make_span("m2", 2, make_chat_attributes([QUESTION, LOOKUP_CALL, make_tool_result_message("c1", text)], ANSWER)),
    )
    assert [(call.result, call.error) for call in run.tool_calls] == [(text, error)]


def test_conversation_sliding_window_keeps_each_message_once():
    repeated_message, first_reply, second_reply, third_reply = (
        make_text_message("user", "yes"),
        *(make_text_message("assistant", text) for text in ("Sure?", "Really?", "Done.")),
    )
    run = assemble_spans(
        make_span("m1", 1, make_chat_attributes([repeated_message], first_reply)),
        make_span(
            "m2",
            2,
            make_chat_attributes([repeated_message, first_reply, make_text_message("user", "ok")], second_reply),
        ),
        make_span(
            "m3",
            3,
            make_chat_attributes([make_text_message("user", "ok"), second_reply, repeated_message], third_reply),
        ),
    )
    assert [text for _, text in summarize_messages(run)] == ["yes", "Sure?", "ok", "Really?", "yes", "Done."]
    assert run.input == "yes"


def test_conversation_provider_side_history_is_reconstructed():
    run = assemble_spans(
        make_span("m1", 1, make_chat_attributes([QUESTION], LOOKUP_CALL)),
        make_span("m2", 2, make_chat_attributes([LOOKUP_RESULT], ANSWER)),
    )
    assert [text for _, text in summarize_messages(run)] == ["Where is A-1?", ["get_order"], "shipped", "Shipped."]


def test_tool_call_repeated_with_new_id_is_deduplicated():
    repeated_history = [
        QUESTION,
        make_tool_call_message(("get_order", "other", {"id": "A-1"})),
        make_tool_result_message("other", "shipped"),
    ]
    run = assemble_spans(
        make_span("m1", 1, make_chat_attributes([QUESTION], LOOKUP_CALL)),
        make_span("m2", 2, make_chat_attributes(repeated_history, ANSWER)),
    )
    assert [(call.id, call.result) for call in run.tool_calls] == [("c1", "shipped")]


def test_conversation_missing_model_span_is_recovered_from_next_prompt():
    update_call = make_tool_call_message(("update_order", "c2", {}))
    run = assemble_spans(
        make_span("m1", 1, make_chat_attributes([QUESTION], LOOKUP_CALL)),
        make_span(
            "m3",
            5,
            make_chat_attributes(
                [QUESTION, LOOKUP_CALL, LOOKUP_RESULT, update_call, make_tool_result_message("c2", "done")], ANSWER
            ),
        ),
    )
    assert [(call.name, call.result) for call in run.tool_calls] == [("get_order", "shipped"), ("update_order", "done")]


def test_sub_agent_messages_do_not_set_run_input_or_output():
    delegation_call, task = make_tool_call_message(("ask_orders", "c0", {})), make_text_message("user", "Find A-1")
    run = assemble_spans(
        make_root_span(make_agent_attributes()),
        make_span("m1", 1, make_chat_attributes([QUESTION], delegation_call)),
        make_span("t0", 2, make_tool_attributes("ask_orders", "c0", result="It left."), end_seconds=9),
        make_span("sub", 3, make_agent_attributes("orders"), parent="t0", end_seconds=8),
        make_span("s1", 4, make_chat_attributes([task], LOOKUP_CALL), parent="sub"),
        make_span("t1", 5, make_tool_attributes("get_order", "c1", result="shipped"), parent="sub"),
        make_span(
            "s2",
            6,
            make_chat_attributes([task, LOOKUP_CALL, LOOKUP_RESULT], make_text_message("assistant", "It left.")),
            parent="sub",
        ),
    )
    assert (run.input, run.output, run.family, len(run.model_calls)) == ("Where is A-1?", None, "support", 3)
    assert [(call.name, call.agent, call.delegated) for call in run.tool_calls] == [
        ("ask_orders", "support", False),
        ("get_order", "orders", True),
    ]


@pytest.mark.parametrize("outer_agent_resumes", [True, False])
def test_nested_agent_is_delegated_only_if_outer_agent_resumes(outer_agent_resumes):
    run = assemble_spans(
        make_root_span(make_agent_attributes()),
        make_span("m1", 1, make_chat_attributes([QUESTION], make_text_message("assistant", "Asking orders."))),
        make_span("sub", 2, make_agent_attributes("orders"), end_seconds=4),
        make_span(
            "s1",
            3,
            make_chat_attributes([make_text_message("user", "Find A-1")], make_text_message("assistant", "It left.")),
            parent="sub",
        ),
        *([make_span("m2", 5, make_chat_attributes([QUESTION], ANSWER))] if outer_agent_resumes else []),
    )
    assert {message.delegated for message in run.messages if message.agent == "orders"} == {outer_agent_resumes}
    assert (run.input, run.output) == ("Where is A-1?", "Shipped." if outer_agent_resumes else "It left.")


def test_hand_off_second_agent_provides_output():
    transfer, transfer_result = make_tool_call_message(("transfer", "c0", {})), make_tool_result_message("c0", "ok")
    run = assemble_spans(
        make_root_span(),
        make_span("a", 1, make_agent_attributes("triage"), end_seconds=3),
        make_span(
            "m1", 2, make_chat_attributes([make_text_message("system", "Route."), QUESTION], transfer), parent="a"
        ),
        make_span("b", 4, make_agent_attributes("orders"), end_seconds=6),
        make_span(
            "m2",
            5,
            make_chat_attributes([make_text_message("system", "Answer."), QUESTION, transfer, transfer_result], ANSWER),
            parent="b",
        ),
    )
    assert [role for role, _ in summarize_messages(run)] == [
        "system",
        "user",
        "assistant",
        "tool",
        "system",
        "assistant",
    ]
    assert (run.family, run.output, run.messages[-1].agent) == ("triage", "Shipped.", "orders")


def test_text_based_tool_call_observation_is_not_user_message():
    action, reformatted_action = (
        make_text_message("assistant", 'Action: get_order "A-1"'),
        make_text_message("assistant", "Action: get_order 'A-1'"),
    )
    answer = make_text_message("assistant", "Thought: I know.\nAnswer: Shipped.")
    run = assemble_spans(
        make_root_span(),
        make_span("m1", 1, make_chat_attributes([QUESTION], action)),
        make_span("t", 2, make_tool_attributes("get_order", arguments={"id": "A-1"}, result="shipped")),
        make_span(
            "m2",
            3,
            make_chat_attributes(
                [QUESTION, reformatted_action, make_text_message("user", "Observation: shipped")], answer
            ),
        ),
    )
    assert [role for role, _ in summarize_messages(run)] == ["user", "assistant", "assistant", "tool", "assistant"]
    assert (run.input, run.output, run.tool_calls[0].message_index) == ("Where is A-1?", "Shipped.", 2)


def test_final_answer_tool_call_becomes_run_output():
    final_answer_call = make_tool_call_message(("final_answer", "c9", {"answer": "Shipped."}))
    run = assemble_spans(
        make_root_span(),
        make_span("m", 1, make_chat_attributes([QUESTION], final_answer_call)),
        make_span("t", 2, make_tool_attributes("final_answer", "c9")),
    )
    assert (run.output, run.tool_calls) == ("Shipped.", [])


def test_declared_input_output_override_model_messages():
    declared_attributes = {"input.value": {"question": "Returns?"}, "output.value": "I cannot say."}
    run = assemble_spans(
        make_root_span(declared_attributes),
        make_span("m", 1, make_chat_attributes([make_text_message("user", "Context: ... Q: Returns?")], ANSWER)),
    )
    assert (run.input, run.output, run.messages[-1].text) == ("Returns?", "I cannot say.", "I cannot say.")


TITLE_REQUEST = make_chat_attributes(
    [make_text_message("user", "Write a title for this chat.")], make_text_message("assistant", "Order status")
)


def test_run_input_ignores_later_auxiliary_prompt():
    run = assemble_spans(
        make_span("m", 1, make_chat_attributes([QUESTION], ANSWER)), make_span("title", 2, TITLE_REQUEST)
    )
    assert run.input == "Where is A-1?"


def test_run_input_after_auxiliary_prompt_comes_from_call_with_tools():
    main_request = make_chat_attributes([QUESTION], ANSWER) | {"gen_ai.tool.definitions": [{"name": "get_order"}]}
    run = assemble_spans(make_span("title", 1, TITLE_REQUEST), make_span("m", 2, main_request))
    assert run.input == "Where is A-1?"


def test_conversation_without_model_content_uses_agent_span():
    declared_attributes = {"gen_ai.input.messages": [QUESTION], "gen_ai.output.messages": [ANSWER]}
    run = assemble_spans(
        make_root_span(make_agent_attributes(attributes=declared_attributes)),
        make_span("m", 1, make_chat_attributes()),
        make_span("t", 2, make_tool_attributes("get_order", result="x")),
    )
    assert [text for _, text in summarize_messages(run)] == ["Where is A-1?", ["get_order"], "x", "Shipped."]


def test_prompt_truncated_json_keeps_readable_prefix():
    run = assemble_spans(
        make_span("m", 1, make_chat_attributes('[{"role":"user","content":"write to <EMAIL_ADDRESS_3f9a61c2d07b> abo'))
    )
    assert run.input == "write to <EMAIL_ADDRESS_3f9a61c2d07b> abo"


def test_history_truncated_json_adds_no_partial_message():
    truncated_prompt = json.dumps([QUESTION, ANSWER, make_text_message("user", "Thanks")])[:70]
    run = assemble_spans(
        make_span("m1", 1, make_chat_attributes([QUESTION], ANSWER)),
        make_span("m2", 2, make_chat_attributes(truncated_prompt, make_text_message("assistant", "Bye."))),
    )
    assert [text for _, text in summarize_messages(run)] == ["Where is A-1?", "Shipped.", "Bye."]


def test_tool_arguments_nonstandard_json_is_normalized():
    attributes = make_tool_attributes("ratio", arguments='{"x": NaN, "y": 1e999, "z": "\\ud83d"}')
    assert assemble_spans(make_span("t", 1, attributes)).tool_calls[0].arguments == {
        "x": None,
        "y": None,
        "z": "\ufffd",
    }


def test_tool_result_nonstandard_json_is_unchanged():
    attributes = make_tool_attributes("ratio", result='{"r": NaN}')
    assert assemble_spans(make_span("t", 1, attributes)).tool_calls[0].result == '{"r": NaN}'
