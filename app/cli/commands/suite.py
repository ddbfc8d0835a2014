"""`tracesieve suite`: validates a suite, reports its coverage, and moves tasks into and out of its core."""

import shlex
from typing import Annotated

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Family, Service, SuitePath, TimeWindow, Url, Version
from tracesieve.cli.output import print_json
from tracesieve.common.errors import UserError
from tracesieve.common.text import format_count

commands = typer.Typer()
suite_commands = typer.Typer(help="Validate a suite, see what it lacks, and lock its core tasks.", no_args_is_help=True)
commands.add_typer(suite_commands, name="suite")


@suite_commands.command("show")
def show_suite(suite_path: SuitePath, as_json: AsJson = False) -> None:
    """Validate every fixture, and list its open todo items."""
    from tracesieve.replay.reports.layout import print_report
    from tracesieve.replay.reports.text import build_suite_report
    from tracesieve.replay.suite import load_suite

    suite = load_suite(suite_path)
    task_results = [entry.build_empty_result() for entry in suite.entries.values()]
    if as_json:
        tasks = [task.model_dump(mode="json", exclude={"messages", "trials"}) for task in task_results]
        print_json({"name": suite.name, "measures": suite.measures, "tasks": tasks})
    else:
        print_report(build_suite_report(suite.name, suite.measures, task_results))


@suite_commands.command("coverage")
def show_coverage(
    suite_path: SuitePath,
    service: Service = None,
    family: Family = None,
    version: Version = None,
    time_window: TimeWindow = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """List the open issues and the topics that no fixture covers, with runs to make fixtures from."""
    from pydantic import TypeAdapter

    from tracesieve.client import Client
    from tracesieve.replay.reports.coverage import build_coverage_report
    from tracesieve.replay.reports.layout import print_report
    from tracesieve.replay.suite import find_fixture_paths, load_suite
    from tracesieve.schemas.coverage import CoveringFixture, SuiteCoverage

    # An empty directory is a suite that covers nothing yet.
    is_empty = suite_path.is_dir() and not find_fixture_paths(suite_path)
    entries = [] if is_empty else load_suite(suite_path, check_lock=False).entries.values()
    fixtures = [CoveringFixture.from_fixture(entry.harness.fixture).model_dump() for entry in entries]
    selection = {"service": service, "family": family, "version": version, "last": time_window}
    coverage = Client(url).post("/api/v1/fixtures/coverage", {"fixtures": fixtures, "selection": selection})
    if as_json:
        print_json(coverage)
    else:
        print_report(
            build_coverage_report(TypeAdapter(SuiteCoverage).validate_python(coverage), shlex.quote(str(suite_path)))
        )


@suite_commands.command("promote")
def promote_tasks(
    suite_path: SuitePath,
    tasks: Annotated[list[str] | None, typer.Argument(help="The task ids. Default: all.")] = None,
    measures: Annotated[str | None, typer.Option(help="What the suite measures, if it has no suite.yaml.")] = None,
    as_json: AsJson = False,
) -> None:
    """Lock tasks into the core, which the gate compares."""
    from tracesieve.common.files import write_file
    from tracesieve.replay.fixtures.yaml_format import serialize_yaml
    from tracesieve.replay.suite import SUITE_FILE, load_suite

    suite = load_suite(suite_path, check_lock=False)
    fixtures = [entry.harness.fixture for entry in suite.select_entries(tasks or ())]
    settings_path = suite.directory / SUITE_FILE
    if measures and not settings_path.exists():
        write_file(settings_path, serialize_yaml({"measures": measures}))
    elif measures and measures != suite.measures:
        raise UserError(f"{settings_path} already exists. Set `measures` in it.")
    elif not suite.measures:
        advice = "Add --measures 'Whether the agent...'."
        if settings_path.exists():
            advice = f"Set `measures` in {settings_path}."
        raise UserError(f"a suite with core tasks must state what it measures. {advice}")
    suite.write_core_lock(suite.core | {fixture.id: fixture.content_hash for fixture in fixtures})
    print(f"Promoted {format_count(len(fixtures), 'task')}. The core of {suite.name} now has {len(suite.core)}.")
    if ids_with_todo := [fixture.id for fixture in fixtures if fixture.todo]:
        print(f"These still have a `todo`: {', '.join(ids_with_todo)}")
    if as_json:
        promoted_ids = [fixture.id for fixture in fixtures]
        print_json({"promoted": promoted_ids, "core": sorted(suite.core), "with_todo": ids_with_todo})


@suite_commands.command("demote")
def demote_tasks(
    suite_path: SuitePath, tasks: Annotated[list[str], typer.Argument(help="The task ids.")], as_json: AsJson = False
) -> None:
    """Move tasks from the core back to the discovery tier."""
    from tracesieve.common.yaml_loader import suggest_correction
    from tracesieve.replay.suite import load_suite

    suite = load_suite(suite_path, check_lock=False)
    for task_id in tasks:
        if task_id not in suite.core:
            raise UserError(f"'{task_id}' is not in the core. {suggest_correction(task_id, suite.core)}")
    suite.write_core_lock({task_id: digest for task_id, digest in suite.core.items() if task_id not in tasks})
    print(f"The core of {suite.name} now has {format_count(len(suite.core), 'task')}.")
    if as_json:
        print_json({"demoted": tasks, "core": sorted(suite.core)})
