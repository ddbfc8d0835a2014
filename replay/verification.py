"""Verifies that each task reproduces its failure with the live agent and can be solved by a reference agent."""

from collections import defaultdict
from dataclasses import dataclass, replace

from tracesieve.replay.execution.agent_driver import Agent
from tracesieve.replay.reports.layout import Report, ReportLine, ReportTable
from tracesieve.replay.reports.text import format_label
from tracesieve.replay.runner import EvaluationPlan, load_agent, run_suite
from tracesieve.replay.suite import Suite
from tracesieve.schemas.results import TaskResult, TaskVerdict


@dataclass(frozen=True)
class TaskVerification:
    """The counts are of trials with a verdict. Those of the reference are None if the task has no reference agent."""

    id: str
    verdict: TaskVerdict
    reason: str
    live_failure_count: int
    live_trial_count: int
    reference_pass_count: int | None
    reference_trial_count: int | None


@dataclass(frozen=True)
class SuiteVerification:
    verdict: TaskVerdict
    tasks: list[TaskVerification]


def verify_suite(suite: Suite, live_agent: Agent, reference: str | None, plan: EvaluationPlan) -> SuiteVerification:
    """Run the live agent and the reference agents, and return the verdict of each task and of the suite.

    Args:
        suite: The fixtures to verify.
        live_agent: The faulty agent, which must fail each task at least once.
        reference: The `module:name` of an agent that must pass each task. It overrides each fixture's `reference`.
        plan: The tasks, trial count and trial settings.
    """
    reference_results = _run_reference_agents(suite, reference, plan)
    tasks = []
    for live_result in run_suite(suite, live_agent, plan).tasks:
        reference_result = reference_results.get(live_result.id)
        expects_recorded = suite.entries[live_result.id].harness.fixture.origin.expects_recorded
        verdict, reason = _verify_task(live_result, reference_result, expects_recorded)
        tasks.append(
            TaskVerification(
                live_result.id,
                verdict,
                reason,
                live_failure_count=live_result.decided_count - live_result.success_count,
                live_trial_count=live_result.decided_count,
                reference_pass_count=reference_result.success_count if reference_result else None,
                reference_trial_count=reference_result.decided_count if reference_result else None,
            )
        )
    return SuiteVerification(_combine_verdicts({task.verdict for task in tasks}), tasks)


def build_verification_report(verification: SuiteVerification) -> Report:
    """Build a table of the tasks, followed by the suite's verdict."""
    rows = [
        [
            task.id,
            f"{task.live_failure_count}/{task.live_trial_count}",
            "-" if task.reference_trial_count is None else f"{task.reference_pass_count}/{task.reference_trial_count}",
            format_label(task.verdict),
            task.reason,
        ]
        for task in verification.tasks
    ]
    table = ReportTable(["task", "live agent fails", "reference passes", "verdict", "why"], rows)
    label = format_label(verification.verdict)
    return [table, ReportLine(label.upper(), label)]


def _run_reference_agents(suite: Suite, reference: str | None, plan: EvaluationPlan) -> dict[str, TaskResult]:
    task_ids_by_agent = defaultdict(list)
    for entry in suite.select_entries(plan.task_ids):
        if import_path := reference or entry.harness.fixture.reference:
            task_ids_by_agent[import_path].append(entry.harness.fixture.id)
    # Load all agents first, so that an import error is reported before any trial runs.
    agents = {import_path: load_agent(import_path) for import_path in task_ids_by_agent}
    return {
        task.id: task
        for import_path, task_ids in task_ids_by_agent.items()
        for task in run_suite(suite, agents[import_path], replace(plan, task_ids=task_ids)).tasks
    }


def _verify_task(
    live_result: TaskResult, reference_result: TaskResult | None, expects_recorded: bool
) -> tuple[TaskVerdict, str]:
    if reference_result and reference_result.verdict == "fail":
        return "fail", f"The reference fails it. {_get_reason(reference_result)}"
    if expects_recorded:
        # A fixture from a correct run has no failure to reproduce.
        if live_result.success_count or (reference_result and reference_result.verdict == "pass"):
            return "pass", "It expects a correct run's outcome, and can be solved."
        return live_result.verdict, f"No agent passes it. {_get_reason(live_result)}"
    if live_result.success_count == len(live_result.trials):
        return "fail", "It does not reproduce. Try more --trials, or an earlier --cut-at."
    if live_result.success_count == live_result.decided_count:
        return "no_verdict", f"Live agent: {_get_reason(live_result)}"
    if reference_result is None:
        return "pass", "It reproduces, but no reference shows it can be solved."
    if reference_result.verdict == "no_verdict":
        return "no_verdict", f"Reference: {_get_reason(reference_result)}"
    return "pass", "It reproduces, and can be solved."


def _combine_verdicts(verdicts: set[TaskVerdict]) -> TaskVerdict:
    if "fail" in verdicts:
        return "fail"
    return "no_verdict" if "no_verdict" in verdicts else "pass"


def _get_reason(task: TaskResult) -> str:
    return task.representative_trial.reason if task.representative_trial else ""
