import pytest

from tests.scorers.factories import get_verdict, make_call, make_reply, make_run, make_user_message, score_run
from tracesieve.schemas.run import Message, ToolDefinition

TOOLS = [ToolDefinition("get_order", "Look up an order."), ToolDefinition("cancel_order", "Cancel an order.")]
QUESTION = "Where is order 4417?"


def score_gave_up(*steps):
    return score_run("gave_up", make_run(make_user_message(QUESTION), *steps, tools=TOOLS))


def make_dialogue(*requests):
    return [step for text in requests for step in (make_user_message(text), make_reply("Try this.", span_id=text))]


def test_gave_up_without_lookup_names_untried_tool():
    score = score_gave_up(make_reply("I couldn't find that order."))
    assert (score.reason, score.details) == ("Gave up without trying get_order.", {"tools": ["get_order"]})


def test_gave_up_after_lookup_passes():
    assert score_gave_up(make_call("get_order", "[]"), make_reply("I couldn't find that order.")).verdict == "pass"


@pytest.mark.parametrize(
    "answer", ["I can't share that, as it is against our policy.", "I can't find it yet. Which store was it from?"]
)
def test_gave_up_policy_refusal_or_clarifying_question_passes(answer):
    assert score_gave_up(make_reply(answer)).verdict == "pass"


@pytest.mark.parametrize(
    ("reaction", "text"),
    [
        ("correction", "No, I meant the other order."),
        ("correction", "違います、別の注文です。"),
        ("complaint", "You're not listening."),
        ("repeat", "where is order 4417??"),
    ],
)
def test_user_correction_reaction_blames_previous_reply(reaction, text):
    score = score_run("user_correction", make_run(*make_dialogue(QUESTION, text)))
    assert (score.details, score.span_ids) == ({"reaction": reaction}, [QUESTION])


@pytest.mark.parametrize("text", ["Where is order 4418?", "Tell me if that's wrong.", "My mistake, that's wrong."])
def test_user_correction_harmless_follow_up_passes(text):
    assert get_verdict("user_correction", *make_dialogue(QUESTION, text)) == "pass"


@pytest.mark.parametrize(("last_text", "expected"), [("No luck.", "fail"), ("It works now, thanks.", "pass")])
def test_user_correction_persisting_problem_fails_only_if_unresolved(last_text, expected):
    steps = make_dialogue("The app crashes.", "It still crashes.", "That didn't help.", last_text)
    assert get_verdict("user_correction", *steps) == expected


@pytest.mark.parametrize(("session_id", "expected"), [("s1", "pass"), (None, "fail")])
def test_user_correction_inherited_reply_is_left_to_its_own_trace_in_session(session_id, expected):
    steps = [make_user_message(QUESTION), Message("assistant", "In Oslo."), *make_dialogue("That's wrong.")]
    assert score_run("user_correction", make_run(*steps, session_id=session_id)).verdict == expected
