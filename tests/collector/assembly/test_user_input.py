import pytest

from tests.collector.assembly.factories import (
    assemble_spans,
    make_chat_attributes,
    make_span,
    make_text_message,
    make_tool_call_message,
)

QUESTION = make_text_message("user", "Is it open?")
THOUGHT = make_text_message("assistant", "Action: hours")
REQUEST = make_tool_call_message(("hours", "c1", {}))


def read_input(*prompt):
    attributes = make_chat_attributes(list(prompt), make_text_message("assistant", "Yes."))
    return assemble_spans(make_span("chat", 1, attributes, parent=None)).input


@pytest.mark.parametrize(
    "later_messages",
    [
        [{"role": "user", "parts": [{"type": "compaction", "content": "Earlier turns."}]}],
        [make_text_message("user", "Here is a summary of the conversation to date: greetings")],
        [THOUGHT, make_text_message("user", "Observation: 9 to 5")],
        [THOUGHT, make_text_message("user", "<tool_response>9 to 5</tool_response>")],
        [THOUGHT, {"role": "observation", "content": "9 to 5"}],
        [REQUEST, {"role": "hours", "content": "9 to 5"}],
        [REQUEST, {"role": "user", "content": [{"type": "image", "source": {}}]}],
        [REQUEST, {"role": "user", "parts": [{"type": "function_approval_response"}]}],
    ],
)
def test_input_followed_by_framework_message_is_the_question(later_messages):
    assert read_input(QUESTION, *later_messages) == "Is it open?"


def test_input_after_context_element_is_the_remainder():
    assert (
        read_input(make_text_message("user", "<system-reminder>Be brief.</system-reminder>\nIs it open?"))
        == "Is it open?"
    )


def test_input_first_message_that_resembles_observation_is_kept():
    assert read_input(make_text_message("user", "Observation: the door is shut.")) == "Observation: the door is shut."
