import pytest

from tests.scorers.factories import (
    make_call,
    make_reply,
    make_run,
    make_scorers,
)
from tracesieve.scorers.subprocess_runner import MAX_CONSECUTIVE_FAILURES

LONG_TIMEOUT_SECONDS = 120
MODULE_SOURCE = """
import os, re
from tracesieve.scorers import failed, scorer

@scorer(stage="final_answer", severity="high", version="3")
def check_length(run, *, max_words: int = 3):
    return len(run.output.split()) <= max_words

@scorer
async def simulate_fault(run):
    print("noise")
    run.tool_calls.clear()
    match run.output:
        case "raise": raise KeyError("kim@example.org")
        case "hang": re.match(r"(a+)+$", "a" * 80 + "!")
        case "exit": os._exit(1)
        case "number": return 0.5
        case "invalid index": return failed("x", calls=[9])
    return True
"""


@pytest.fixture(scope="module", autouse=True)
def install_custom_checks(tmp_path_factory):
    directory = tmp_path_factory.mktemp("custom_checks")
    (directory / "house_rules.py").write_text(MODULE_SOURCE)
    metadata_directory = directory / "house_rules-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: house-rules\nVersion: 1\n")
    entry_points = "[tracesieve.scorers]\ncheck_length = house_rules:check_length\n"
    (metadata_directory / "entry_points.txt").write_text(entry_points)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.syspath_prepend(directory)
        monkeypatch.setattr("tracesieve.scorers.factory.DEFAULT_TIMEOUT_SECONDS", LONG_TIMEOUT_SECONDS)
        yield


def redact_reason(value):
    return [value[0].replace("kim@example.org", "<MAIL>"), value[1]] if isinstance(value, list) else value


@pytest.fixture(scope="module")
def faulty_scorers():
    """A faulty custom check followed by a built-in one. Shared, because each worker process is slow to start."""
    specs = [
        {"type": "house_rules:simulate_fault", "timeout_seconds": 0.5},
        {"type": "forbidden_tools", "tools": ["x"]},
    ]
    return make_scorers(*specs, redact=redact_reason)


@pytest.mark.parametrize("type_name", ["house_rules:check_length", "check_length"])
def test_custom_check_import_path_or_entry_point_scores_run(type_name):
    scorers = make_scorers({"type": type_name, "max_words": 2})
    (short_score,) = scorers.run_checks(make_run(make_reply("a b")))
    (long_score,) = scorers.run_checks(make_run(make_reply("a b c")))
    assert short_score.verdict == "pass"
    assert (long_score.flags_run, long_score.scorer, long_score.stage) == (True, "check_length", "final_answer")
    assert long_score.version.startswith("3-")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("raise", "<MAIL>"),
        ("hang", "within 0.5 s"),
        ("exit", "died"),
        ("number", "not float"),
        ("invalid index", "calls"),
    ],
)
def test_custom_check_fault_affects_only_its_own_score(faulty_scorers, monkeypatch, fault, reason):
    def extend_timeout():
        monkeypatch.setattr(faulty_scorers.checks[0].function, "_timeout_seconds", LONG_TIMEOUT_SECONDS)

    if fault != "hang":
        extend_timeout()
    custom_score, built_in_score = faulty_scorers.run_checks(make_run(make_call("x"), make_reply(fault)))
    assert (custom_score.verdict, built_in_score.verdict) == ("error", "fail")
    assert reason in custom_score.reason
    extend_timeout()
    assert faulty_scorers.run_checks(make_run(make_reply("fine")))[0].verdict == "pass"


def test_custom_check_repeated_crashes_pause_it():
    scorers = make_scorers({"type": "house_rules:simulate_fault"})
    reasons = [scorers.run_checks(make_run(make_reply("exit")))[0].reason for _ in range(MAX_CONSECUTIVE_FAILURES + 1)]
    assert "died" in reasons[-2]
    assert "paused" in reasons[-1]
