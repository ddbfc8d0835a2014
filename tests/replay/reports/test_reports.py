from xml.etree import ElementTree

import pytest

from tests.replay.factories import build_results, build_task_result
from tracesieve.replay.reports.junit import render_junit_xml
from tracesieve.replay.reports.layout import print_report, render_markdown
from tracesieve.replay.reports.summary import summarize_tasks
from tracesieve.replay.reports.text import build_eval_report
from tracesieve.schemas.score import Score

MARKUP_TEXT = "[red]x[/] \x1b[2J <img src=x> ![a](b) | @everyone\n# big"


@pytest.fixture
def results():
    suite_results = build_results(
        build_task_result("stable", "pppp", tier="core", family="a"),
        build_task_result("flaky", "ppff", tier="core", family="a"),
        build_task_result("with-gaps", "pggg", family=MARKUP_TEXT, guard_only=True),
        build_task_result("quarantined", "ffff", quarantined="the sandbox is down"),
    )
    for trial in suite_results.tasks[1].trials:
        trial.reason = MARKUP_TEXT
        trial.scores = [Score("x", trial.status, stage="arguments"), Score("y", "pass", stage="final_answer")]
    suite_results.summary = summarize_tasks(suite_results.tasks, k=2)
    return suite_results


@pytest.fixture
def summary_rows(results):
    return {(row.tier, row.by, row.name): row for row in results.summary}


@pytest.fixture
def terminal_output(results, capsys):
    print_report(build_eval_report(results))
    return capsys.readouterr().out


def test_summary_family_row_aggregates_its_tasks(summary_rows):
    row = summary_rows["core", "family", "a"]
    assert (row.trials, row.successes) == (8, 6)
    assert (row.pass_at_k, row.pass_all_k) == pytest.approx(((1 + 5 / 6) / 2, (1 + 1 / 6) / 2))
    assert (row.low, row.high) == pytest.approx((0.409275, 0.928521), abs=1e-5)


def test_summary_stage_row_counts_only_its_scorers(summary_rows):
    assert [summary_rows["core", "stage", stage].successes for stage in ("arguments", "final_answer")] == [2, 4]


def test_summary_task_row_excludes_undecided_trials(summary_rows):
    row = summary_rows["discovery", "task", "with-gaps"]
    assert (row.decided, row.pass_at_k, row.notes) == (1, None, ["3 fixture gaps", "guard only"])


def test_summary_core_total_excludes_discovery(summary_rows):
    assert summary_rows["core", "all", "all tasks"].trials == 8


def test_junit_distinguishes_failures_from_missing_verdicts(results):
    core, discovery = ElementTree.fromstring(render_junit_xml(results))
    assert [core.get(key) for key in ("tests", "failures", "errors")] == ["2", "1", "0"]
    assert [discovery.get(key) for key in ("failures", "errors", "skipped")] == ["0", "1", "1"]


def test_junit_includes_summary_as_properties(results):
    core, _ = ElementTree.fromstring(render_junit_xml(results))
    assert core.find("properties/property[@name='family.a.successes']").get("value") == "6"


def test_terminal_report_ends_with_totals(terminal_output):
    assert terminal_output.splitlines()[-1] == "FAIL: 1 task failed, 1 had no verdict, 1 passed, 1 in quarantine."


def test_terminal_report_has_no_trailing_whitespace(terminal_output):
    lines = terminal_output.splitlines()
    assert lines == [line.rstrip() for line in lines]


def test_terminal_report_prints_markup_literally(terminal_output):
    assert "[red]x[/]" in terminal_output
    assert "\x1b" not in terminal_output


def test_markdown_report_escapes_markup(results):
    markdown = render_markdown(build_eval_report(results))
    assert "\x1b" not in markdown
    assert r"\<img src=x\> \!\[a\](b) \| \@everyone \# big" in markdown
