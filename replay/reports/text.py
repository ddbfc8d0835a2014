"""Builds the content of the `eval`, `gate`, `suite show` and `transcript` reports."""

from collections import Counter
from itertools import groupby

from tracesieve.common.text import format_count
from tracesieve.common.tool_calls import format_call
from tracesieve.replay.reports.layout import Report, ReportHeading, ReportLine, ReportTable
from tracesieve.replay.reports.summary import build_task_notes
from tracesieve.schemas.results import (
    ApproximateMatch,
    GateComparison,
    GateVerdict,
    ReportRow,
    SuiteResults,
    TaskResult,
    Trial,
)
from tracesieve.schemas.run import Message

MAX_REASON_CHARACTERS = 400
TOTALS_LABELS = {"fail": "failed", "no_verdict": "had no verdict", "pass": "passed", "quarantined": "in quarantine"}
COMPARISON_COLUMNS = ("", "name", "tasks", "baseline", "candidate", "change", "p", "could miss", "verdict")


def format_label(identifier: str) -> str:
    """Format an identifier such as `no_verdict` for display."""
    return identifier.replace("_", " ")


def build_eval_report(results: SuiteResults) -> Report:
    mode_suffix = ", up to the first call" if results.mode == "first_call" else ""
    report: Report = [ReportHeading(f"{results.agent} on {results.suite}{mode_suffix}")]
    if results.measures:
        report.append(ReportLine(f"Measures: {results.measures}"))
    for tier, rows in groupby(results.summary, lambda row: row.tier):
        report += [ReportHeading(tier.capitalize()), *_build_tier_tables(list(rows))]
    if unsuccessful_tasks := [task for task in results.tasks if task.success_count < len(task.trials)]:
        report += [ReportHeading("Why"), *map(_build_reason_line, unsuccessful_tasks)]
    if notes := _build_eval_notes(results):
        report += [ReportHeading("Notes"), *map(ReportLine, notes)]
    verdict_label = format_label(results.verdict)
    report.append(ReportLine(f"{verdict_label.upper()}: {_format_totals(results.tasks)}.", verdict_label))
    return report


def build_gate_report(verdict: GateVerdict) -> Report:
    """Build the report of a gate verdict. The table omits tasks whose success rate did not change."""
    report: Report = []
    if verdict.failing_tasks:
        report.append(ReportHeading("Failing tasks"))
        report += [ReportLine(task.message[:MAX_REASON_CHARACTERS]) for task in verdict.failing_tasks]
    if comparisons := [row for row in verdict.comparisons if row.by != "task" or row.change]:
        report.append(ReportTable(COMPARISON_COLUMNS, [_format_comparison(row) for row in comparisons]))
    if verdict.findings:
        report.append(ReportHeading("Findings"))
        report += [ReportLine(f"{format_label(finding.outcome)}: {finding.message}") for finding in verdict.findings]
    report += [ReportHeading("Notes"), *map(ReportLine, verdict.notes)]
    outcome_label = format_label(verdict.outcome)
    report.append(ReportLine(f"Gate: {outcome_label.upper()}", outcome_label))
    return report


def build_suite_report(name: str, measures: str, tasks: list[TaskResult]) -> Report:
    """Build a list of a suite's tasks and their `todo` entries.

    Args:
        name: The name of the suite.
        measures: The description of what the suite measures. It may be empty.
        tasks: The metadata of each task. Trials are not required.
    """
    rows = [[task.id, task.tier, task.family, ", ".join(build_task_notes(task))] for task in tasks]
    report: Report = [
        ReportHeading(name),
        ReportLine(f"Measures: {measures or 'not specified. Set `measures` in suite.yaml.'}"),
        ReportTable(["task", "tier", "family", "notes"], rows),
    ]
    if todo_lines := [ReportLine(f"{task.id}: {todo}") for task in tasks for todo in task.todo]:
        report += [ReportHeading("To decide"), *todo_lines]
    return report


def format_transcript(task: TaskResult, trial: Trial) -> str:
    """Format the task's history, followed by the trial's messages, scores and traceback."""
    lines = [*map(_format_message, task.messages), "--- the trial starts here ---"]
    notes_by_call_id = {trial.calls[match.call].id: format_match(match) for match in trial.matches}
    for message in trial.messages:
        lines.append(_format_message(message))
        lines += [notes_by_call_id[call.id] for call in message.tool_calls if call.id in notes_by_call_id]
    lines += [f"[{score.scorer}] {format_label(score.verdict)} {score.reason}".rstrip() for score in trial.scores]
    return "\n".join([*lines, trial.traceback]).rstrip()


def format_match(match: ApproximateMatch) -> str:
    """Describe the response that served a call with different arguments."""
    return f"approximate match ({match.method}): served the response to {format_call('', match.arguments)}"


def _format_message(message: Message) -> str:
    lines = [f"{message.role}: {message.text}"] if message.text or not message.tool_calls else []
    lines += [f"call: {format_call(call.name, call.arguments)}" for call in message.tool_calls]
    return "\n".join(lines)


def _format_totals(tasks: list[TaskResult]) -> str:
    """Format the task count per verdict, for example `1 task failed, 9 passed`."""
    counts = Counter("quarantined" if task.is_excluded else task.verdict for task in tasks)
    phrases: list[str] = []
    for category, label in TOTALS_LABELS.items():
        if count := counts[category]:
            phrases.append(f"{count} {label}" if phrases else f"{format_count(count, 'task')} {label}")
    return ", ".join(phrases)


def _build_tier_tables(rows: list[ReportRow]) -> list[ReportTable]:
    """Build one table of tasks and one table of groups."""
    statistic_columns = ["trials", "passed", "95% interval", f"pass@{rows[0].k}", f"pass^{rows[0].k}"]
    task_rows = []
    group_rows = []
    for row in rows:
        if row.verdict:
            task_rows.append([row.name, format_label(row.verdict), *_format_statistics(row), ", ".join(row.notes)])
        else:
            group_rows.append([row.name if row.by == "all" else f"{row.by} {row.name}", *_format_statistics(row)])
    return [
        ReportTable(["task", "verdict", *statistic_columns, "notes"], task_rows),
        ReportTable(["group", *statistic_columns], group_rows),
    ]


def _format_statistics(row: ReportRow) -> list[str]:
    interval = f"{row.low:.0%} to {row.high:.0%}" if row.decided else "-"
    estimates = ["-" if estimate is None else f"{estimate:.0%}" for estimate in (row.pass_at_k, row.pass_all_k)]
    return [str(row.trials), f"{row.successes}/{row.decided}", interval, *estimates]


def _build_reason_line(task: TaskResult) -> ReportLine:
    trial = task.representative_trial
    assert trial
    reason = trial.reason[:MAX_REASON_CHARACTERS]
    return ReportLine(f"{task.id}, trial {trial.number} ({format_label(trial.status)}): {reason}".rstrip())


def _build_eval_notes(results: SuiteResults) -> list[str]:
    trials = [trial for task in results.tasks for trial in task.trials]
    notes = [f"{task.id} is quarantined: {task.quarantined}" for task in results.tasks if task.quarantined]
    if any(task.guard_only for task in results.tasks):
        notes.append("An agent that does nothing would pass the tasks marked guard only.")
    if any(trial.gaps for trial in trials):
        notes.append(
            "A gap is a call that the fixture cannot answer. Add a response, or run `tracesieve fixture fill`."
        )
    if token_count := sum((trial.input_tokens or 0) + (trial.output_tokens or 0) for trial in trials):
        costs = [trial.cost for trial in trials if trial.input_tokens is not None]
        cost_text = "of a model that has no listed price" if None in costs else f"for ${sum(filter(None, costs)):,.4f}"
        notes.append(f"The agent used {format_count(token_count, 'token')}, {cost_text}.")
    return notes


def _format_comparison(comparison: GateComparison) -> list[str]:
    return [
        comparison.by,
        comparison.name,
        str(comparison.tasks),
        f"{comparison.baseline_successes}/{comparison.baseline_trials}",
        f"{comparison.candidate_successes}/{comparison.candidate_trials}",
        f"{comparison.change:+.0%}" if round(comparison.change, 2) else "0%",
        f"{comparison.p_value:.2g}",
        "" if comparison.missable_drop is None else f"{comparison.missable_drop:.0%}",
        format_label(comparison.outcome),
    ]
