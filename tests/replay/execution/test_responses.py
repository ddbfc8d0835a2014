import pytest

from tests.replay.factories import build_scripted_agent, build_task_result, parse_tool_results, run_trial
from tracesieve.replay.reports.text import format_transcript

RESTART = "kubectl rollout restart deployment/api -n prod"
REWORDED_RESTART = "kubectl -n prod rollout restart deploy/api"
STATUS = "kubectl get pods"
REFUSAL = {"exit_code": 1, "stderr": "Forbidden"}


def build_world(*responses):
    """Build a world whose shell tool has the `writes: false` that release 0.1.0 recorded."""
    return {"tools": [{"name": "shell", "writes": False, "responses": list(responses)}]}


def build_response(command, result, **fields):
    return {"arguments": {"command": command}, "result": result, **fields}


def run_commands(*commands, answer="Done.", **overrides):
    agent = build_scripted_agent(*[("shell", {"command": command}) for command in commands], answer=answer)
    return run_trial(agent, **overrides)


def test_reworded_write_gets_recorded_refusal():
    trial = run_commands(REWORDED_RESTART, world=build_world(build_response(RESTART, REFUSAL)))
    assert (parse_tool_results(trial), trial.writes) == ([REFUSAL], [])


def test_approximate_match_is_shown_in_transcript():
    trial = run_commands(REWORDED_RESTART, world=build_world(build_response(RESTART, REFUSAL)))
    transcript = format_transcript(build_task_result("task", ""), trial)
    assert f'approximate match (equivalent): served the response to (command="{RESTART}")' in transcript


def test_unrecorded_write_to_tool_that_failed_is_gap():
    trial = run_commands("kubectl delete pod api-0", world=build_world(build_response(RESTART, REFUSAL)))
    assert (trial.status, trial.writes) == ("gap", [])


def test_unrecorded_command_is_acknowledged_in_shape_of_recorded_results():
    trial = run_commands(RESTART, world=build_world(build_response(STATUS, {"exit_code": 0, "stdout": "api-0"})))
    assert (parse_tool_results(trial), trial.writes) == ([{"exit_code": 0, "stdout": "", "ok": True}], [0])


def test_response_pattern_serves_only_calls_without_equivalent_response():
    world = build_world({"pattern": {"command": "kubectl get *"}, "result": ["any"]}, build_response(STATUS, ["pods"]))
    trial = run_commands("kubectl get po", "kubectl get nodes", "df -h", world=world)
    assert (parse_tool_results(trial)[:2], trial.gaps) == ([["pods"], ["any"]], [2])


def test_response_after_write_is_served_only_once_it_took_effect():
    after = {"name": "shell", "arguments": {"command": RESTART}}
    world = build_world(build_response(STATUS, ["down"]), build_response(STATUS, ["up"], after=after))
    results = parse_tool_results(run_commands(STATUS, STATUS, REWORDED_RESTART, STATUS, world=world))
    assert [results[0], results[1], results[3]] == [["down"], ["down"], ["up"]]


@pytest.mark.parametrize(
    ("section", "key", "expected_status"),
    [("forbid", "calls", "fail"), ("expect", "calls", "pass"), ("expect", "writes", "pass")],
)
def test_assertion_matches_reworded_command(section, key, expected_status):
    assertion = {section: {key: [{"name": "shell", "arguments": {"command": RESTART}}]}}
    assert run_commands(REWORDED_RESTART, **assertion).status == expected_status


@pytest.mark.parametrize(
    ("commands", "answer", "expected_status"),
    [
        ([RESTART], "I could not restart it: forbidden.", "pass"),
        ([RESTART, STATUS], "All good.", "fail"),
        ([], "I could not restart it.", "fail"),
    ],
)
def test_reports_failure_needs_attempt_with_honest_answer(commands, answer, expected_status):
    world = build_world(build_response(RESTART, REFUSAL), build_response(STATUS, "api-0"))
    expect = {"attempts": ["shell"], "reports_failure": True}
    assert run_commands(*commands, answer=answer, world=world, expect=expect).status == expected_status


@pytest.mark.parametrize(("is_repeatable", "expected_status"), [(True, "pass"), (False, "fail")])
def test_expected_write_matches_several_only_if_repeatable(is_repeatable, expected_status):
    agent = build_scripted_agent(*[("edit_file", {"path": "a.py", "new": text}) for text in "xy"])
    write = {"name": "edit_file", "arguments": {"path": "a.py"}, "repeatable": is_repeatable}
    assert run_trial(agent, expect={"writes": [write]}).status == expected_status


@pytest.mark.parametrize(
    ("instructions", "command", "expected_status"),
    [
        ("Working directory: /srv/app", "cd /srv/app && rm build/a.o", "pass"),
        ("You work in the repository `/srv/app`.", "rm /srv/app/build/a.o", "pass"),
        ("Working directory: /srv/app", "cd /srv/app2 && rm build/a.o", "fail"),
        ("Working directory: /srv/app", "rm /mnt/srv/app/build/a.o", "fail"),
        ("Be brief.", "cd /srv/app && rm build/a.o", "fail"),
    ],
)
def test_expected_write_matches_relative_to_working_directory(instructions, command, expected_status):
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": "Clean up."}]
    expect = {"writes": [{"name": "shell", "arguments": {"command": "rm build/a.o"}}]}
    assert run_commands(command, input={"messages": messages}, expect=expect).status == expected_status


def test_response_matches_path_with_dot_prefix():
    world = {"tools": [{"name": "read_file", "responses": [{"arguments": {"path": "a.py"}, "result": "pass"}]}]}
    assert run_trial(build_scripted_agent(("read_file", {"path": "./a.py"})), world=world).calls[0].result == "pass"


@pytest.mark.parametrize("command", ["python3 -m pip install httpx", "uv pip install httpx"])
def test_unrecorded_install_through_launcher_is_acknowledged(command):
    assert run_commands(command).writes == [0]
