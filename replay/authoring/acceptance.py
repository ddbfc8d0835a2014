"""Writes the outcome of an approved trial into its fixture, as a snapshot test does."""

from dataclasses import dataclass
from pathlib import Path

from tracesieve.common.errors import UserError
from tracesieve.common.files import read_file
from tracesieve.common.text import format_count
from tracesieve.replay.authoring.assertions import GUARD_ONLY_TODO
from tracesieve.replay.authoring.outcome import Outcome, derive_outcome
from tracesieve.replay.authoring.reproduction import replay_recording
from tracesieve.replay.authoring.turns import RecordedConversation
from tracesieve.replay.fixtures.editing import FixtureDocument
from tracesieve.replay.fixtures.fills import list_filled_calls
from tracesieve.replay.fixtures.yaml_format import set_guard_only
from tracesieve.replay.suite import build_harness, load_suite
from tracesieve.schemas.results import TaskResult, Trial
from tracesieve.schemas.run import Run, ToolDefinition

# The keys of `expect` that describe the outcome. The others restrict the path, and are kept.
OUTCOME_KEYS = ("writes", "facts", "calls", "attempts", "reports_failure", "acts_or_asks")


@dataclass(slots=True)
class Acceptance:
    """An outcome, and the text of the fixture that expects it."""

    outcome: Outcome
    yaml_text: str
    is_guard_only: bool


def select_trial(task: TaskResult, trial_number: int | None) -> Trial:
    """Return the trial with `trial_number`. The default is the first that passed, or else the first that is decided."""
    trials = [trial for trial in task.trials if trial_number in (None, trial.number)]
    if not trials:
        raise UserError(f"{task.id} has {format_count(len(task.trials), 'trial')}.")
    return min(trials, key=lambda trial: (trial.status != "pass", trial.status != "fail", trial.forbidden))


def find_fixture_path(task: TaskResult, results_path: Path, suite_path: Path | None) -> Path:
    """Return the file of `task`: the one in `suite_path` if that is given, and otherwise the one that `eval` read."""
    if suite_path:
        return load_suite(suite_path, check_lock=False).select_entries([task.id])[0].path
    for path in (Path(task.path), results_path.parent / task.path):
        if path.is_file():
            return path
    raise UserError(f"cannot find the fixture of {task.id}. Pass its directory with --suite.")


def prepare_acceptance(path: Path, task: TaskResult, trial: Trial) -> Acceptance:
    """Build the fixture that expects the outcome of `trial`. No file is written.

    Args:
        path: The fixture file.
        task: The task's results.
        trial: One of `task.trials`.

    Raises:
        UserError: The fixture has changed, or the trial has no verdict or would fail the fixture even so.
    """
    content = read_file(path)
    harness = build_harness(content, str(path))
    fixture = harness.fixture
    if list_filled_calls(fixture.origin.fills, task.fixture_hash, fixture.content_hash) is None:
        raise UserError(f"{path} has changed since these results were written. Run `tracesieve eval` again.")
    if not trial.is_decided or trial.traceback:
        raise UserError(f"trial {trial.number} did not run to its end, so it has no outcome to accept. {trial.reason}")
    tools = [ToolDefinition(tool.name, tool.description, tool.parameters) for tool in fixture.world.tools]
    conversation = RecordedConversation(
        Run(messages=[*task.messages, *trial.messages], tool_calls=trial.calls, tools=tools)
    )
    turn_index = max(0, sum(message.role == "user" for message in task.messages) - 1)
    outcome = derive_outcome(conversation, turn_index, harness.tool_catalog.classify_call)

    document = FixtureDocument(content)
    document.root["version"] = fixture.version + 1
    expect = document.get_expect_section()
    for key in OUTCOME_KEYS:
        expect.pop(key, None)
    expect.update(
        document.build_node({key: value for key, value in outcome.expect.items() if value or key == "writes"})
    )
    if GUARD_ONLY_TODO in fixture.todo:
        document.root["todo"].remove(GUARD_ONLY_TODO)
    yaml_text = document.serialize()
    updated_harness = build_harness(yaml_text.encode(), str(path))
    if (replayed_trial := replay_recording(updated_harness, conversation, turn_index)).status == "fail":
        raise UserError(
            f"trial {trial.number} breaks an assertion that is not about its outcome. {replayed_trial.reason}"
        )
    is_guard_only = updated_harness.is_guard_only()
    return Acceptance(outcome, set_guard_only(yaml_text, is_guard_only), is_guard_only)
