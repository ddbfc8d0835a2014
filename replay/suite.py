"""Loads a suite: a directory of fixtures, its `suite.yaml` settings and the `core.lock` of its frozen tasks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tracesieve.common.errors import UserError
from tracesieve.common.files import read_file, write_file
from tracesieve.common.yaml_loader import format_source_location, parse_yaml, suggest_correction
from tracesieve.replay.execution.harness import Harness
from tracesieve.replay.fixtures.yaml_format import parse_fixture, serialize_yaml
from tracesieve.schemas.config import Config
from tracesieve.schemas.results import TaskResult, Tier
from tracesieve.schemas.suite import CoreLock, SuiteFile
from tracesieve.scorers import ScorerConfigError

SUITE_FILE = "suite.yaml"
LOCK_FILE = "core.lock"
RESERVED_FILE_NAMES = (SUITE_FILE, "tracesieve.yaml")
LOCK_FILE_HEADER = "# The suite's frozen core, by content hash. `tracesieve suite promote` and `demote` change it.\n"
FORMAT_LINE_PATTERN = re.compile(rb"^\W{0,3}format: *1\s", re.MULTILINE)
SettingsModel = TypeVar("SettingsModel", SuiteFile, CoreLock)


@dataclass(slots=True)
class SuiteEntry:
    """A fixture in a suite. `quarantine_reason` is empty unless the task is quarantined."""

    path: Path
    harness: Harness
    tier: Tier
    quarantine_reason: str

    def build_empty_result(self) -> TaskResult:
        """Build a result that has the task's metadata and no trials."""
        fixture = self.harness.fixture
        return TaskResult(
            id=fixture.id,
            path=str(self.path),
            fixture_hash=fixture.content_hash,
            fills=fixture.origin.fills,
            scorer_versions=self.harness.grader.scorer_versions,
            family=fixture.family,
            tier=self.tier,
            description=fixture.description,
            conversation=fixture.origin.conversation,
            guard_only=self.harness.is_guard_only(),
            quarantined=self.quarantine_reason,
            todo=fixture.todo,
            pass_rate=fixture.pass_rate,
            messages=self.harness.history,
        )


@dataclass(slots=True)
class Suite:
    """A loaded suite.

    Attributes:
        measures: The description of what the suite measures.
        entries: The fixtures, by task id.
        core: The frozen content hash of each core task, by task id.
    """

    directory: Path
    name: str
    measures: str
    entries: dict[str, SuiteEntry]
    core: dict[str, str]

    def select_entries(self, task_ids: Iterable[str]) -> list[SuiteEntry]:
        """Return the entries with these ids, or all entries if `task_ids` is empty.

        Raises:
            UserError: The suite has no task with one of the ids.
        """
        unique_ids = list(dict.fromkeys(task_ids))
        for task_id in unique_ids:
            if task_id not in self.entries:
                suggestion = suggest_correction(task_id, self.entries)
                raise UserError(f"{self.directory} has no task '{task_id}'. {suggestion}")
        return [self.entries[task_id] for task_id in unique_ids or self.entries]

    def write_core_lock(self, core: dict[str, str]) -> None:
        """Replace the contents of `core.lock` with `core`, which maps task ids to content hashes."""
        write_file(self.directory / LOCK_FILE, LOCK_FILE_HEADER + serialize_yaml({"core": dict(sorted(core.items()))}))
        self.core = core


def build_harness(content: bytes, source: str, config: Config | None = None) -> Harness:
    """Parse a fixture and build its harness.

    Args:
        content: The fixture's YAML document.
        source: The name of the document in error messages.
        config: Supplies the settings of the fixture's judges.

    Raises:
        UserError: The document or its assertions are invalid. The message includes the line number.
    """
    fixture = parse_fixture(content, source)
    try:
        return Harness(fixture, config)
    except ScorerConfigError as error:
        raise UserError(f"{format_source_location(content, source, error.location)}: {error}") from None


def load_suite(path: Path, config: Config | None = None, *, check_lock: bool = True) -> Suite:
    """Load and validate a suite.

    Args:
        path: A suite directory, or one fixture file in it.
        config: Supplies the settings of the fixtures' judges.
        check_lock: Whether to reject core tasks that were changed or deleted after they were frozen.

    Raises:
        UserError: The suite is invalid. The message lists the errors of all fixtures.
    """
    if not path.exists():
        raise UserError(f"{path} does not exist. `tracesieve init` writes a starter suite.")
    fixture_paths = find_fixture_paths(path) if path.is_dir() else [path]
    if not fixture_paths:
        raise UserError(f"{path} holds no fixture (*.yaml). `tracesieve fixture create` makes one.")
    path = _find_sole_suite(path, fixture_paths) or path
    for lock_path in path.rglob(LOCK_FILE):
        if lock_path.parent != path:
            raise UserError(f"{lock_path.parent} is a separate suite with its own {LOCK_FILE}. Pass that directory.")

    suite_directory = _find_suite_directory(path if path.is_dir() else path.parent)
    settings = _read_settings(suite_directory / SUITE_FILE, SuiteFile)
    core = _read_settings(suite_directory / LOCK_FILE, CoreLock).core
    entries = _load_entries(fixture_paths, settings, core, config)
    suite = Suite(suite_directory, settings.name or suite_directory.resolve().name, settings.measures, entries, core)
    if check_lock:
        _validate_core(suite, is_complete=path == suite_directory)
    return suite


def find_fixture_paths(directory: Path) -> list[Path]:
    """Return the sorted paths of the fixture files under `directory`, excluding hidden files and directories."""
    paths = sorted(filter(_has_fixture_file_name, directory.rglob("*")))
    return [path for path in paths if not any(part.startswith(".") for part in path.relative_to(directory).parts)]


def is_in_suite(path: Path) -> bool:
    """Return whether a file is a fixture: a YAML file that is under a `suite.yaml` or has a `format: 1` line."""
    if not _has_fixture_file_name(path):
        return False
    has_suite_file = (_find_suite_directory(path.parent) / SUITE_FILE).exists()
    return has_suite_file or bool(FORMAT_LINE_PATTERN.search(read_file(path)))


def _has_fixture_file_name(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") and path.name not in RESERVED_FILE_NAMES


def _find_suite_directory(directory: Path) -> Path:
    """Return the nearest directory at or above `directory` that has a `suite.yaml`, or else `directory`."""
    for candidate in (directory, *directory.resolve().parents):
        if (candidate / SUITE_FILE).exists():
            return candidate
    return directory


def _find_sole_suite(directory: Path, fixture_paths: list[Path]) -> Path | None:
    """Return the suite directory under `directory` that contains all of the fixtures, if there is one."""
    for settings_path in directory.rglob(SUITE_FILE):
        if all(path.is_relative_to(settings_path.parent) for path in fixture_paths):
            return settings_path.parent
    return None


def _read_settings(path: Path, model: type[SettingsModel]) -> SettingsModel:
    return parse_yaml(read_file(path), model, str(path)) if path.exists() else model()


def _load_entries(
    fixture_paths: list[Path], settings: SuiteFile, core: dict[str, str], config: Config | None
) -> dict[str, SuiteEntry]:
    entries: dict[str, SuiteEntry] = {}
    validation_errors = []
    for path in fixture_paths:
        try:
            content = read_file(path)
            harness = build_harness(content, str(path), config)
        except UserError as error:
            validation_errors.append(str(error))
            continue
        task_id = harness.fixture.id
        if task_id in entries:
            location = format_source_location(content, str(path), ["id"])
            validation_errors.append(f"{location}: {entries[task_id].path} has the same id.")
        tier: Tier = "core" if task_id in core else "discovery"
        entries[task_id] = SuiteEntry(path, harness, tier, settings.quarantine.get(task_id, ""))
    if validation_errors:
        raise UserError("\n".join(validation_errors))
    return entries


def _validate_core(suite: Suite, *, is_complete: bool) -> None:
    """Reject changed core tasks. If the complete suite was loaded, also reject missing ones."""
    validation_errors = []
    for task_id, frozen_hash in suite.core.items():
        entry = suite.entries.get(task_id)
        if entry and entry.harness.fixture.content_hash != frozen_hash:
            validation_errors.append(
                f"{entry.path}: this core task has changed since it was frozen. "
                f"Undo the change, or accept it with `tracesieve suite promote {suite.directory} {task_id}`."
            )
        elif is_complete and not entry:
            validation_errors.append(
                f"{suite.directory / LOCK_FILE}: the core task '{task_id}' is missing. "
                f"Restore it, or remove it from the core with `tracesieve suite demote {suite.directory} {task_id}`."
            )
    if validation_errors:
        raise UserError("\n".join(validation_errors))
