import pytest

from tests.scorers.factories import make_reply, make_run, make_user_message
from tracesieve.learning.titles import extract_request, find_opening_request
from tracesieve.schemas.run import Run


@pytest.mark.parametrize(
    ("messages", "expected_title"),
    [
        (["Cancel order 7.", "That's all I needed, thank you"], "Cancel order 7."),
        (["Hi there! I lost my card."], "I lost my card."),
        (["Hello", "I have a question.", "Is the shop open?"], "Is the shop open?"),
        (["Hi, I'm <PERSON_0123456789ab>. My bill is wrong."], "My bill is wrong."),
        (["お世話になっております。<PERSON_0123456789ab>と申します。返品をお願いします。"], "返品をお願いします。"),
        (["History of Rome, please"], "History of Rome, please"),
        (["Help me find a flight"], "Help me find a flight"),
        (["<environment_context>cwd: /app</environment_context>", "Fix\nthe build"], "Fix the build"),
        (["<context>notes</context><task>Rename the module</task>"], "Rename the module"),
        (["Use these passages.\n" + "Text. " * 500 + "\nQuestion: Who signs leases?"], "Who signs leases?"),
        (["Hi!"], "Hi!"),
        (["<b>only markup</b>"], "<b>only markup</b>"),
        (["  "], None),
    ],
)
def test_extract_request_messages_gives_first_request(messages, expected_title):
    assert extract_request(messages) == expected_title


def test_find_opening_request_delegated_message_is_skipped():
    run = make_run(make_user_message("Summarize", delegated=True), make_user_message("Book a room"), make_reply("Done"))
    assert find_opening_request(run) == "Book a room"


def test_find_opening_request_no_messages_uses_input():
    assert find_opening_request(Run(input="Translate this")) == "Translate this"
