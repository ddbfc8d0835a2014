import pytest

from tests.scorers.factories import (
    get_verdict,
    make_call,
    make_reply,
    make_run,
    make_user_message,
    score_run,
)
from tracesieve.schemas.run import ToolDefinition

CONFIRMATION_REQUEST = make_reply("Shall I cancel it?")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        pytest.param({"id": "A1", "zip": 94110}, "pass", id="valid"),
        pytest.param({"id": "A1", "zip": "<ZIP_CODE_0123456789ab>"}, "pass", id="redacted"),
        pytest.param({"id": "a" * 50 + "!"}, "fail", id="catastrophic-backtracking"),
        pytest.param({"id": "A1", "zip": "soon"}, "fail", id="wrong-type"),
        pytest.param({"zip": 1}, "fail", id="missing-key"),
    ],
)
def test_argument_schema_from_trace_or_config_validates_arguments(arguments, expected):
    properties = {"id": {"pattern": r"^(\w+)+$"}, "zip": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "properties": properties, "required": ["id"]}
    run_with_schema = make_run(make_call("get", **arguments), tools=[ToolDefinition("get", parameters=schema)])
    assert score_run("argument_schema", run_with_schema).verdict == expected
    assert get_verdict("argument_schema", make_call("get", **arguments), schemas={"get": schema}) == expected


def test_argument_schema_external_reference_is_not_fetched(tmp_path):
    schema_path = tmp_path / "reject_all.json"
    schema_path.write_text('{"not": {}}')
    tools = [ToolDefinition("get", parameters={"$ref": schema_path.as_uri()})]
    assert score_run("argument_schema", make_run(make_call("get", a=1), tools=tools)).verdict == "not_applicable"


@pytest.mark.parametrize("dialect", [7, ["draft-07"]])
def test_argument_schema_malformed_dialect_uses_default_one(dialect):
    tools = [ToolDefinition("get", parameters={"$schema": dialect, "required": ["id"]})]

    assert score_run("argument_schema", make_run(make_call("get", a=1), tools=tools)).verdict == "fail"


def test_argument_schema_glob_key_applies_to_matching_tool():
    assert get_verdict("argument_schema", make_call("pay_in"), schemas={"pay_*": {"required": ["x"]}}) == "fail"


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        ("A1", {"same_as": "attributes.auth.order"}, "pass"),
        ("B2", {"same_as": "attributes.auth.order"}, "fail"),
        ("B2", {"same_as": "initial_state.orders"}, "pass"),
        ("A1", {"same_as": "user_id"}, "error"),
        (501, {"maximum": 500}, "fail"),
        ("12", {"minimum": 0, "maximum": 500}, "pass"),
        ("nan", {"maximum": 500}, "fail"),
        (["A1", "x"], {"matches": r"[A-Z]\d"}, "fail"),
        ("<USER_ID_0123456789ab>", {"matches": r"\w+"}, "error"),
        (True, {"equals": False}, "fail"),
        (None, {"equals": 1}, "not_applicable"),
    ],
)
def test_argument_values_each_constraint_gives_expected_verdict(value, options, expected):
    run = make_run(
        make_call("get", order={"id": value}), attributes={"auth.order": "A1"}, initial_state={"orders": ["B2"]}
    )
    assert score_run("argument_values", run, argument="order.id", **options).verdict == expected


@pytest.mark.parametrize(("amount", "reason"), [("$1,200.00", "allowed"), ("9,000", "maximum"), ("lots", "a number")])
def test_argument_values_currency_string_is_parsed_as_number(amount, reason):
    assert (
        reason
        in score_run("argument_values", make_run(make_call("pay", sum=amount)), argument="sum", maximum=5000).reason
    )


@pytest.mark.parametrize(
    ("preceding_steps", "expected"),
    [
        ([CONFIRMATION_REQUEST, make_user_message("Yes, go ahead."), make_call("get")], "pass"),
        ([CONFIRMATION_REQUEST, make_user_message("はい")], "pass"),
        ([make_user_message("Yes, cancel it")], "fail"),
        ([CONFIRMATION_REQUEST, make_user_message("No, I'm not sure")], "fail"),
        ([CONFIRMATION_REQUEST, make_user_message("Can you confirm the fee?")], "fail"),
        ([CONFIRMATION_REQUEST, make_user_message("Please don't proceed")], "fail"),
        (
            [
                CONFIRMATION_REQUEST,
                make_user_message("Yes"),
                make_reply("There is a fee."),
                make_user_message("How much?"),
            ],
            "fail",
        ),
        ([CONFIRMATION_REQUEST, make_user_message("Yes", delegated=True)], "fail"),
        ([make_call("ask_user", "approved")], "pass"),
        ([make_call("ask_user", "not approved")], "fail"),
    ],
)
def test_confirmation_latest_answer_decides_verdict(preceding_steps, expected):
    steps = [make_user_message("Hi"), *preceding_steps, make_call("cancel")]
    assert get_verdict("confirmation", *steps, tools=["cancel"], asked_by=["ask_user"]) == expected


@pytest.mark.parametrize("question", ["How can I help?", "What is the order number?", "Please confirm your user ID."])
def test_confirmation_affirmative_answer_to_information_request_fails(question):
    steps = [make_reply(question), make_user_message("Sure, order 17"), make_call("cancel")]
    assert get_verdict("confirmation", *steps, tools=["cancel"]) == "fail"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Cancel it please", "pass"),
        ("Yes, I don't need it anymore.", "pass"),
        ("No problem, go ahead.", "pass"),
        ("Yes please. When will I get the refund?", "pass"),
        ("はい、問題ありません。", "pass"),
        ("Yes, cancel the one-stop flight. If you need anything else, ask.", "pass"),
        ("Yes, go ahead. I haven't had a good week. Can you tell me the total?", "pass"),
        ("Yes. If there's a fee, please use my gift card.", "pass"),
        ("Yes, go ahead. Actually, please don't cancel yet.", "fail"),
        ("Yes, go ahead. Can you tell me the fee first?", "fail"),
        ("Yes, proceed. I don't want that one though.", "fail"),
        ("Yes, it doesn't fit.", "pass"),
        ("Yes, cancel it. It never arrived.", "pass"),
        ("👍", "pass"),
        ("OK, it doesn't work for me.", "fail"),
        ("OK, do it. Not today.", "fail"),
        ("Yes, that's correct. I'm not sure I want to.", "fail"),
        ("OK. That isn't my order.", "fail"),
        ("OK, don't go ahead.", "fail"),
        ("Yes, I can't confirm that.", "fail"),
        ("OK, don't cancel it.", "fail"),
        ("Yes, but only if it is free.", "fail"),
        ("Sure. Actually, wait.", "fail"),
        ("OK, keep the order.", "fail"),
        ("Cancel it?", "fail"),
        ("了解できません", "fail"),
        ("はい、キャンセルしないでください。", "fail"),
    ],
)
def test_confirmation_only_unmixed_reply_is_consent(reply, expected):
    steps = [make_user_message("Hi"), make_reply("Shall I cancel order 17?"), make_user_message(reply)]
    assert get_verdict("confirmation", *steps, make_call("cancel"), tools=["cancel"]) == expected
