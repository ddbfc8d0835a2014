"""Reads and writes the results file, and the journal from which an interrupted evaluation resumes."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tracesieve.common.errors import UserError
from tracesieve.common.files import write_file
from tracesieve.common.yaml_loader import suggest_correction
from tracesieve.schemas.results import SuiteResults, TaskResult, Trial

RETRYABLE_STATUSES = ("provider_fault", "harness_fault")


class _JournalRecord(BaseModel):
    """One line of the journal. `task` is the task id, and `conditions` is the result of `_build_conditions_key`."""

    task: str
    conditions: str
    trial: Trial


def read_results(path: Path) -> SuiteResults:
    """Read a results file, or raise `UserError` if it is unreadable or invalid."""
    try:
        return SuiteResults.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))
        cause = f"{location}: {first_error['msg']}" if location else first_error["msg"]
    except (ValueError, RecursionError) as error:
        cause = f"invalid JSON: {error}"
    raise UserError(f"{path} is not a results file ({cause}). `tracesieve eval --out` writes one.")


def read_task_result(path: Path, task_id: str | None) -> TaskResult:
    """Read one task from a results file. Without `task_id`, a task that did not pass is preferred."""
    tasks_by_id = {task.id: task for task in read_results(path).tasks}
    task_id = task_id or min(tasks_by_id, key=lambda task_id: tasks_by_id[task_id].verdict == "pass", default="")
    if task_id not in tasks_by_id:
        raise UserError(f"{path} has no task '{task_id}'. {suggest_correction(task_id, tasks_by_id)}")
    return tasks_by_id[task_id]


class TrialJournal:
    """Appends each completed trial to `<results_path>.partial` until the results file is written.

    Args:
        results_path: The path of the results file.
        resume: Whether to restore earlier trials of the same agent, mode, fixtures and scorers.
    """

    def __init__(self, results_path: Path, resume: bool = False) -> None:
        if results_path.is_dir():
            raise UserError(f"{results_path} is a directory. Pass a file, such as {results_path / 'results.json'}.")
        self.results_path = results_path
        self.path = results_path.with_name(results_path.name + ".partial")
        self._resume = resume
        self._conditions_by_task_id: dict[str, str] = {}

    def start_run(self, results: SuiteResults, excluded_task_ids: Collection[str]) -> None:
        """Create the journal file. When resuming, add the earlier trials to `results`.

        Trials that ended in a provider fault or a harness fault are not restored, so they run again.

        Args:
            results: The results of this run, with no trials yet.
            excluded_task_ids: The tasks of the suite that this run does not include.

        Raises:
            UserError: Resuming would discard trials of an excluded task, or no earlier trial matches this run.
        """
        self._conditions_by_task_id = {task.id: _build_conditions_key(results, task) for task in results.tasks}
        tasks_by_conditions = {self._conditions_by_task_id[task.id]: task for task in results.tasks}
        previous_records = self._read_previous_records() if self._resume else []
        for record in previous_records:
            if record.task in excluded_task_ids:
                raise UserError(f"resuming {self.results_path} would lose its trials of {record.task}. Omit --task.")
        matching_records = [record for record in previous_records if record.conditions in tasks_by_conditions]
        if previous_records and not matching_records:
            raise UserError(f"cannot resume {self.results_path}: it is from another agent, mode or set of fixtures.")
        restored_records = [record for record in matching_records if record.trial.status not in RETRYABLE_STATUSES]
        for record in restored_records:
            tasks_by_conditions[record.conditions].trials.append(record.trial)
        write_file(self.path, "".join(record.model_dump_json() + "\n" for record in restored_records))

    def append_trial(self, task: TaskResult, trial: Trial) -> None:
        record = _JournalRecord(task=task.id, conditions=self._conditions_by_task_id[task.id], trial=trial)
        try:
            with self.path.open("a", encoding="utf-8") as journal_file:
                journal_file.write(record.model_dump_json() + "\n")
        except OSError as error:
            raise UserError(f"cannot write {self.path}: {error.strerror}. Continue later with --resume.") from None

    def write_results(self, results: SuiteResults) -> None:
        """Write the results file and delete the journal."""
        write_file(self.results_path, results.model_dump_json(indent=1) + "\n")
        self.path.unlink(missing_ok=True)

    def _read_previous_records(self) -> list[_JournalRecord]:
        """Return the latest record of each earlier trial.

        A journal takes precedence over the results file, which is older and may be from an earlier build of the agent.
        """
        records = []
        if self.path.exists():
            for line in self.path.read_bytes().splitlines():
                # The last line is truncated if the process was killed.
                with suppress(ValidationError):
                    records.append(_JournalRecord.model_validate_json(line))
        elif self.results_path.exists():
            results = read_results(self.results_path)
            for task in results.tasks:
                conditions = _build_conditions_key(results, task)
                records += [_JournalRecord(task=task.id, conditions=conditions, trial=trial) for trial in task.trials]
        return list({(record.conditions, record.trial.number): record for record in records}.values())


def _build_conditions_key(results: SuiteResults, task: TaskResult) -> str:
    """Build a key from everything that must be equal for an earlier trial to be reused."""
    return f"{results.agent} {results.mode} {task.fixture_hash} {sorted(task.scorer_versions.items())}"
