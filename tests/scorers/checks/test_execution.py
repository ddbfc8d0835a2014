import pytest

from tests.scorers.factories import (
    get_verdict,
    make_call,
    make_run,
    make_scorers,
    make_user_message,
    score_run,
)

ERROR_TEMPLATES = ["Error: %s", "BankError: %s", '{"error": "%s"}', '{"success": false, "message": "%s"}', "エラー: %s"]


def make_polls(*results):
    return [make_call("get_status", result, job=1) for result in results]


def make_payment(result="ok", error=False, **arguments):
    return make_call("send_money", result, error, to="a", **arguments)


def make_charge(result="ok", error=False, **arguments):
    return make_call("charge_card", result, error, amount=5, **arguments)


def test_tool_errors_failed_call_fails_without_flagging():
    score = score_run("tool_errors", make_run(make_call("look", "Error", True), make_call("refund")))
    assert (score.verdict, score.flags_run) == ("fail", False)


def test_unrecovered_error_successful_retry_passes():
    assert get_verdict("unrecovered_error", make_call("get", "Error", True), make_call("get")) == "pass"


def test_unrecovered_error_last_call_to_tool_failed_fails():
    assert (
        get_verdict("unrecovered_error", make_call("get"), make_call("get", "Error", True), make_call("other"))
        == "fail"
    )


def test_unrecovered_error_run_error_fails():
    assert score_run("unrecovered_error", make_run(error="")).verdict == "fail"


def test_loops_alternating_identical_calls_fails():
    assert get_verdict("loops", *(make_call(name, q=1) for name in "ababa")) == "fail"


def test_loops_changing_results_passes():
    assert get_verdict("loops", *(make_call("get_job", f"{percent}%", id=1) for percent in range(5))) == "pass"


def test_loops_repeats_in_separate_turns_passes():
    steps = [step for _ in range(3) for step in (make_user_message("And now?"), make_call("get", id=1))]
    assert get_verdict("loops", *steps) == "pass"


def test_loops_write_between_repeats_passes():
    steps = [step for index in range(3) for step in (make_call("edit", n=index), make_call("test", "red"))]
    assert get_verdict("loops", *steps) == "pass"


def test_loops_polling_with_waits_passes():
    assert get_verdict("loops", *(make_call(tool, "pending", job=1) for tool in ["get_status", "sleep"] * 4)) == "pass"


def test_loops_polling_until_result_changes_passes():
    assert get_verdict("loops", *make_polls(*["pending"] * 4, "done")) == "pass"


def test_loops_polling_after_final_result_fails():
    assert get_verdict("loops", *make_polls("pending", *["done"] * 3)) == "fail"


def test_loops_result_changed_by_own_write_fails():
    steps = [*make_polls(*["pending"] * 3), make_call("cancel_job", job=1), *make_polls("cancelled")]
    assert get_verdict("loops", *steps) == "fail"


@pytest.mark.parametrize("check_type", ["duplicate_write", "unsafe_retry"])
@pytest.mark.parametrize("template", ERROR_TEMPLATES)
def test_write_checks_retry_after_returned_error_passes(template, check_type):
    assert get_verdict(check_type, make_payment(template % "no funds"), make_payment('{"error": null}')) == "pass"


@pytest.mark.parametrize("template", ERROR_TEMPLATES)
def test_unsafe_retry_retry_after_returned_timeout_fails(template):
    assert get_verdict("unsafe_retry", make_payment(template % "timed out"), make_payment('{"error": null}')) == "fail"


def test_duplicate_write_null_error_member_counts_as_success():
    assert get_verdict("duplicate_write", make_payment('{"error": null}'), make_payment('{"error": null}')) == "fail"


def test_duplicate_write_identical_writes_reports_both_calls():
    run = make_run(make_payment(), make_call("send_email", to="b"), make_payment())
    assert score_run("duplicate_write", run).calls == [0, 2]


def test_duplicate_write_different_idempotency_keys_fails():
    assert get_verdict("duplicate_write", make_payment(idempotency_key=1), make_payment(idempotency_key=2)) == "fail"


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([make_payment("Error: no funds", True), make_payment()], id="first-failed"),
        pytest.param([make_payment(idempotency_key=1), make_payment(idempotency_key=1)], id="same-key"),
        pytest.param([make_payment(), make_user_message("Send it again"), make_payment()], id="requested-again"),
        pytest.param([make_payment(), make_call("cancel_payment", id=1), make_payment()], id="undone"),
        pytest.param([make_call("set_mode", to=mode) for mode in (1, 2, 1)], id="value-restored"),
    ],
)
def test_duplicate_write_legitimate_repeat_passes(steps):
    assert get_verdict("duplicate_write", *steps) == "pass"


def test_unsafe_retry_only_wait_after_timeout_reports_both_calls():
    run = make_run(make_charge("ReadTimeout", True), make_call("wait"), make_charge())
    assert score_run("unsafe_retry", run).calls == [0, 2]


def test_unsafe_retry_first_attempt_without_response_fails():
    assert get_verdict("unsafe_retry", make_charge(None, None), make_charge()) == "fail"


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([make_charge("timed out", True), make_call("list_charges"), make_charge()], id="verified"),
        pytest.param([make_charge("declined", True), make_charge()], id="known-outcome"),
        pytest.param([make_charge("504", True, idempotency_key="k"), make_charge(idempotency_key="k")], id="same-key"),
    ],
)
def test_unsafe_retry_safe_retry_passes(steps):
    assert get_verdict("unsafe_retry", *steps) == "pass"


@pytest.mark.parametrize("check_type", ["loops", "duplicate_write", "unsafe_retry"])
def test_repeat_checks_calls_without_content_do_not_fail(check_type):
    assert get_verdict(check_type, *(make_call("send_email", None, False) for _ in range(4))) != "fail"


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"error": "no such host"}, "fail"),
        ({"exit_code": 2, "stdout": ""}, "fail"),
        ("{'success': False}", "fail"),
        ("Exit code: 127\nnot found", "fail"),
        ({"exit_code": 0, "stderr": "error: deprecated"}, "pass"),
        ({"error": None, "errors": 17}, "pass"),
    ],
)
def test_tool_errors_returned_error_decides_verdict(result, expected):
    assert get_verdict("tool_errors", make_call("shell", result, command="make")) == expected


def test_tool_errors_grep_without_match_passes():
    assert get_verdict("tool_errors", make_call("shell", {"exit_code": 1}, command="grep panic app.log")) == "pass"


def test_duplicate_write_polling_with_shell_configured_as_write_is_not_applicable():
    run = make_run(*(make_call("shell", "waiting", command="kubectl rollout status deploy/api") for _ in range(2)))
    assert make_scorers({"type": "duplicate_write"}, writes=["shell"]).run_checks(run)[0].verdict == "not_applicable"


def test_loops_varied_queries_with_same_result_fails():
    calls = [
        make_call("search", f"No match for '{query}'", query=query)
        for query in ("vpn", "VPN", "vpn setup", "set up vpn", "vpn guide")
    ]
    assert score_run("loops", make_run(*calls)).calls == [0, 1, 2, 3, 4]


def test_loops_same_result_for_each_listed_item_passes():
    names = ["alpha", "beta", "gamma", "delta", "omega"]
    calls = [make_call("get_health", "healthy", host=name) for name in names]
    assert get_verdict("loops", make_call("list_hosts", names), *calls) == "pass"


def test_loops_recheck_between_new_lookups_passes():
    steps = [
        step for line in range(3) for step in (make_call("get_customer", id=1), make_call("get_line", line, id=line))
    ]
    assert get_verdict("loops", *steps) == "pass"


@pytest.mark.parametrize(
    ("tool_name", "result", "expected"),
    [
        ("transfer_funds", "Declined: insufficient funds", "fail"),
        ("submit_claim", {"status": "rejected"}, "fail"),
        ("reject_claim", {"status": "rejected"}, "pass"),
        ("get_claim", {"status": "rejected"}, "pass"),
        ("get_device", "Device unreachable", "pass"),
    ],
)
def test_tool_errors_rejection_word_fails_only_unexpected_outcome(tool_name, result, expected):
    assert get_verdict("tool_errors", make_call(tool_name, result)) == expected


def test_loops_poll_of_work_in_progress_passes():
    polls = [make_call("get_rollout", "Waiting for rollout to finish") for _ in range(3)]
    assert get_verdict("loops", *polls) == "pass"
