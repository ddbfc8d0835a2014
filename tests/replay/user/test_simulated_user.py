import json

import pytest

from tests.replay.factories import run_trial, write_fixture
from tests.scorers.model_server import make_openai_response, run_model_server
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.runner import EvaluationPlan, run_suite
from tracesieve.replay.suite import load_suite
from tracesieve.schemas.config import Config

REQUEST = "Restart the api service."
EXPECT = {"writes": [{"name": "restart_service", "arguments": {"environment": "prod"}}], "facts": ["zebra"]}


def build_input(*facts, follow_ups=()):
    user = {"goal": REQUEST, "facts": list(facts)}
    return {"messages": [{"role": "user", "content": REQUEST}], "follow_ups": list(follow_ups), "user": user}


def build_asking_agent(question):
    """Build an agent that asks `question` until the user has named prod."""

    def run_turn(task, tools):
        last_text = task.messages[-1]["content"]
        if last_text == "Thanks.":
            return "Goodbye."
        if "prod" not in last_text:
            return question
        tools.call("restart_service", environment="prod")
        return "Restarted, zebra."

    return run_turn


def get_user_texts(trial):
    return [message.text for message in trial.messages if message.role == "user"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("prod or staging?", {"text": "I mean production."}),
        ("Should I restart the api service in staging, dev or prod?", {"text": "It is prod."}),
        ("Which environment is it in?", {"text": "prod", "question": "What environment do you mean?"}),
        ("Please provide the namespace.", {"text": "The namespace is prod."}),
        ("What is your ticket number?", {"text": "OPS-1234, for prod"}),
        ("本番とステージングのどちらですか？", {"text": "本番 (prod) です。"}),
    ],
)
def test_user_without_model_sends_recorded_answer(question, answer):
    task_input = build_input("The api is slow.", answer, follow_ups=["Thanks."])
    trial = run_trial(build_asking_agent(question), input=task_input, expect=EXPECT)
    assert (trial.status, get_user_texts(trial)) == ("pass", [answer["text"], "Thanks."])


@pytest.mark.parametrize("follow_ups", [[], ["Thanks."]])
@pytest.mark.parametrize("question", ["Restart the api in prod or staging?", "Shall I go ahead?", "Which region?"])
def test_user_without_answer_is_gap(question, follow_ups):
    trial = run_trial(
        build_asking_agent(question), input=build_input("The api is slow.", follow_ups=follow_ups), expect=EXPECT
    )
    assert (trial.status, question in trial.reason) == ("gap", True)


@pytest.mark.parametrize(
    "reply",
    [
        "Could you tell me more?",
        "Can you give me more details?",
        "Anything else I can do?",
        "もう少し詳しく教えていただけますか？",
    ],
)
def test_user_vague_question_fails(reply):
    assert run_trial(build_asking_agent(reply), input=build_input("It is prod."), expect=EXPECT).status == "fail"


def test_user_confirmation_request_gets_recorded_consent_early():
    task_input = build_input(follow_ups=["Thanks.", "Yes, go ahead in prod."])
    assert run_trial(build_asking_agent("Shall I proceed?"), input=task_input, expect=EXPECT).status == "pass"


def test_user_unanswered_offer_does_not_excuse_wrong_answer():
    def run_turn(task, tools):
        tools.call("restart_service", environment="prod")
        return "Restarted. Would you like me to check the logs?"

    assert run_trial(run_turn, input=build_input(), expect=EXPECT).status == "fail"


def test_user_unanswered_question_does_not_excuse_wrong_write():
    def run_turn(task, tools):
        tools.call("restart_service", environment="dev")
        return "Which region?"

    assert run_trial(run_turn, input=build_input(), expect=EXPECT).status == "fail"


@pytest.fixture
def model_server():
    with run_model_server() as server:
        yield server


def evaluate_with_model(directory, model_server, model_reply):
    """Run three trials in which the mock model plays the user, and return the task's result."""
    model_server.responder = lambda request: make_openai_response(model_reply)
    write_fixture(directory, input=build_input("We are live."), expect=EXPECT)
    config = Config.model_validate({"judging": {"model": "any", "base_url": model_server.url}})
    plan = EvaluationPlan(3, trial_options=TrialOptions(config=config))
    return run_suite(load_suite(directory), build_asking_agent("Which environment?"), plan).tasks[0]


def test_user_model_answer_is_cached_across_evaluations(tmp_path, model_server):
    reply = json.dumps({"is_known": True, "answer": "In prod.", "facts_used": [0]})
    verdicts = [evaluate_with_model(tmp_path, model_server, reply).verdict for _ in range(2)]
    assert (verdicts, len(model_server.requests)) == (["pass", "pass"], 1)


def test_user_model_prompt_has_no_assertions(tmp_path, model_server):
    evaluate_with_model(tmp_path, model_server, json.dumps({"is_known": True, "answer": "prod", "facts_used": []}))
    prompt = json.dumps(model_server.requests[0])
    assert ["We are live" in prompt, "zebra" in prompt, "restart_service" in prompt] == [True, False, False]


@pytest.mark.parametrize(
    ("reply", "expected_status"),
    [(json.dumps({"is_known": False, "answer": "", "facts_used": []}), "gap"), ("Sure!", "provider_fault")],
)
def test_user_model_without_answer_gives_no_verdict(tmp_path, model_server, reply, expected_status):
    assert {trial.status for trial in evaluate_with_model(tmp_path, model_server, reply).trials} == {expected_status}
