"""Runs the trials of a suite concurrently."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from tracesieve.common.errors import UserError
from tracesieve.common.imports import import_callable
from tracesieve.replay.execution.agent_driver import Agent
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.execution.span_capture import install_span_capture
from tracesieve.replay.reports.summary import summarize_tasks
from tracesieve.replay.results_file import TrialJournal
from tracesieve.replay.suite import Suite, SuiteEntry
from tracesieve.replay.user.model import CACHE_DIRECTORY_NAME, UserModel
from tracesieve.schemas.results import SuiteResults, TaskResult
from tracesieve.scorers import JudgeClient

ProgressCallback = Callable[[int, int], None]
NO_USER_MODEL = "none"


@dataclass(slots=True)
class EvaluationPlan:
    """Specifies which trials to run.

    Attributes:
        trial_count: The number of trials per task.
        concurrency: The maximum number of trials that run at the same time.
        k: The k of pass@k and pass^k. The default is `trial_count`.
        task_ids: The tasks to run. The default is all tasks.
        trial_options: The settings of each trial.
        user_model: The model that plays the simulated user. The default is `judging.model`. `none` selects no model.
    """

    trial_count: int = 5
    concurrency: int = 4
    k: int | None = None
    task_ids: Sequence[str] = ()
    trial_options: TrialOptions = field(default_factory=TrialOptions)
    user_model: str | None = None


def load_agent(import_path: str) -> Agent:
    """Import an agent from `module:name`, or raise `UserError` if it is not a callable with two parameters."""
    agent = import_callable(import_path, "agent")
    try:
        inspect.signature(agent).bind(None, None)
    except (TypeError, ValueError):
        raise UserError(f"the agent '{import_path}' must take two arguments: def agent(task, tools).") from None
    return agent


def run_suite(
    suite: Suite,
    agent: Agent,
    plan: EvaluationPlan | None = None,
    *,
    agent_name: str = "",
    journal: TrialJournal | None = None,
    on_progress: ProgressCallback = lambda completed_count, total_count: None,
) -> SuiteResults:
    """Run an agent on a suite and summarize the trials.

    Args:
        suite: The fixtures.
        agent: The agent under test.
        plan: The tasks, trial count and trial settings.
        agent_name: The agent's name in reports. The default is its `module:name`.
        journal: Records each trial as it ends. Trials that it restores are not run again.
        on_progress: Receives the completed and total trial counts, at the start and after each trial.
    """
    plan = plan or EvaluationPlan()
    entries = suite.select_entries(plan.task_ids)
    # Report a backend that cannot be imported before any trial runs.
    for entry in entries:
        if backend := entry.harness.fixture.world.backend:
            import_callable(backend, "backend")
    install_span_capture()
    results = SuiteResults(
        suite=suite.name,
        measures=suite.measures,
        agent=agent_name or f"{agent.__module__}:{getattr(agent, '__name__', type(agent).__name__)}",
        mode=plan.trial_options.mode,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        tasks=[entry.build_empty_result() for entry in entries],
    )
    user_model = _create_user_model(suite, plan)
    for entry, task in zip(entries, results.tasks, strict=True):
        # Results with different users are not comparable, so the gate and --resume must see the model's name.
        if user_model and entry.harness.fixture.input.user:
            task.scorer_versions["simulated_user"] = user_model.name
    if journal:
        journal.start_run(results, excluded_task_ids=suite.entries.keys() - {task.id for task in results.tasks})
    with _attach_judge_client(entries, replace(plan.trial_options, user_model=user_model)) as trial_options:
        tasks = list(zip(entries, results.tasks, strict=True))
        _run_missing_trials(tasks, agent, replace(plan, trial_options=trial_options), journal, on_progress)
    for task in results.tasks:
        task.trials.sort(key=lambda trial: trial.number)
    results.summary = summarize_tasks(results.tasks, plan.k or plan.trial_count)
    return results


def _create_user_model(suite: Suite, plan: EvaluationPlan) -> UserModel | None:
    judging = plan.trial_options.config.judging
    name = plan.user_model or judging.model
    return UserModel(name, judging, suite.directory / CACHE_DIRECTORY_NAME) if name and name != NO_USER_MODEL else None


@contextmanager
def _attach_judge_client(entries: Sequence[SuiteEntry], options: TrialOptions) -> Iterator[TrialOptions]:
    """Yield `options`, with `call_judge` set if a fixture needs a judge."""
    judges = [judge for entry in entries for judge in entry.harness.grader.judges]
    if not judges or options.mode == "first_call":
        yield options
        return
    with closing(JudgeClient(options.config.judging)) as client:
        client.validate_judges(judges)
        yield replace(options, call_judge=lambda judge, run: client.submit(judge, run).result())


def _run_missing_trials(
    tasks: list[tuple[SuiteEntry, TaskResult]],
    agent: Agent,
    plan: EvaluationPlan,
    journal: TrialJournal | None,
    on_progress: ProgressCallback,
) -> None:
    restored_trials = {(task.id, trial.number) for _, task in tasks for trial in task.trials}
    executor = ThreadPoolExecutor(plan.concurrency)
    try:
        # Submit in round-robin order, so that an interruption or a provider outage affects all tasks equally.
        tasks_by_future = {
            executor.submit(entry.harness.run_trial, agent, plan.trial_options, trial_number): task
            for trial_number in range(1, plan.trial_count + 1)
            for entry, task in tasks
            if (task.id, trial_number) not in restored_trials
        }
        total_count = len(restored_trials) + len(tasks_by_future)
        on_progress(len(restored_trials), total_count)
        for completed_count, future in enumerate(as_completed(tasks_by_future), len(restored_trials) + 1):
            task, trial = tasks_by_future[future], future.result()
            task.trials.append(trial)
            if journal:
                journal.append_trial(task, trial)
            on_progress(completed_count, total_count)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        for entry, _ in tasks:
            entry.harness.abort_trials()
