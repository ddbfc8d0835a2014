"""A pytest plugin that runs a suite's fixtures as tests: `pytest evals --tracesieve-agent my_app:agent`.

Pytest loads this module in every project that has tracesieve installed, so it defers expensive imports until an agent
is configured.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from tracesieve.common.errors import UserError
from tracesieve.common.text import escape_control_characters, format_count

if TYPE_CHECKING:
    from tracesieve.replay.suite import Suite
    from tracesieve.schemas.config import Config


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tracesieve")
    group.addoption("--tracesieve-agent", metavar="MODULE:NAME", help="Run tracesieve fixtures against this agent.")
    group.addoption("--tracesieve-trials", type=int, metavar="N", help="The number of trials per task. Default: 5.")
    parser.addini("tracesieve_agent", "The agent that tracesieve fixtures run against, as MODULE:NAME.")
    parser.addini("tracesieve_trials", "The number of trials per task.", default="5")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not _get_setting(parent.config, "tracesieve_agent"):
        return None
    from tracesieve.replay.suite import LOCK_FILE, is_in_suite

    if file_path.name == LOCK_FILE:
        return LockFile.from_parent(parent, path=file_path)
    return FixtureFile.from_parent(parent, path=file_path) if is_in_suite(file_path) else None


class FixtureFile(pytest.File):
    """Collects the task in a fixture file."""

    def collect(self) -> Iterator[pytest.Item]:
        suite, config = _load_suite_and_config(self.path)
        for task_id in suite.entries:
            yield TaskItem.from_parent(self, name=task_id, suite=suite, tracesieve_config=config)


class LockFile(pytest.File):
    """Collects no tests, but validates the suite, so that a core task with a missing file is reported."""

    def collect(self) -> list[pytest.Item]:
        _load_suite_and_config(self.path.parent)
        return []


class TaskItem(pytest.Item):
    """A test that runs the trials of one task."""

    def __init__(self, *, suite: "Suite", tracesieve_config: "Config", **options: Any) -> None:
        super().__init__(**options)
        self._suite = suite
        self._tracesieve_config = tracesieve_config
        entry = suite.entries[self.name]
        self.extra_keyword_matches.update((entry.tier, entry.harness.fixture.family))

    def runtest(self) -> None:
        """Pass only if the task passes. A task with no verdict fails, with the reason."""
        from tracesieve.replay.execution.harness import TrialOptions
        from tracesieve.replay.reports.text import format_label, format_transcript
        from tracesieve.replay.runner import EvaluationPlan, load_agent, run_suite

        trial_count = int(_get_setting(self.config, "tracesieve_trials"))
        plan = EvaluationPlan(trial_count, trial_options=TrialOptions(config=self._tracesieve_config))
        agent = load_agent(_get_setting(self.config, "tracesieve_agent"))
        (result,) = run_suite(self._suite, agent, plan).tasks
        if result.verdict == "pass":
            return
        if result.is_excluded:
            pytest.xfail(f"quarantined: {result.quarantined}")
        total = format_count(len(result.trials), "trial")
        message = f"{format_label(result.verdict)}: {result.success_count} of {total} passed."
        if trial := result.representative_trial:
            message += f" {trial.reason}\n\n{format_transcript(result, trial)}"
        pytest.fail(escape_control_characters(message), pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return str(excinfo.value) if isinstance(excinfo.value, UserError) else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _load_suite_and_config(path: Path) -> tuple["Suite", "Config"]:
    """Load the suite at `path` with the default config file. An invalid file is a collection error."""
    from tracesieve.replay.suite import load_suite
    from tracesieve.services.config_loader import load_config

    try:
        config = load_config(None).config
        return load_suite(path, config), config
    except UserError as error:
        raise pytest.Collector.CollectError(str(error)) from None


def _get_setting(config: pytest.Config, name: str) -> str:
    """Return the command-line option `name`, or else the ini value of the same name."""
    return str(config.getoption(name) or config.getini(name))
