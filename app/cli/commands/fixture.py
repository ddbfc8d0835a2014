"""`tracesieve fixture`: creates fixtures from traces, verifies them, fills their gaps and accepts outcomes."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tracesieve.cli.options import (
    DEFAULT_URL,
    AgentCommand,
    AgentName,
    AsJson,
    CalledTool,
    Concurrency,
    ConfigFile,
    FailedScorer,
    Family,
    Service,
    SuitePath,
    TaskIds,
    TimeoutSeconds,
    TimeWindow,
    TrialCount,
    Url,
    Version,
    open_agent,
)
from tracesieve.cli.output import print_json
from tracesieve.common.errors import UserError
from tracesieve.common.text import escape_control_characters, format_count

commands = typer.Typer()
fixture_commands = typer.Typer(help="Turn runs into tasks that replay offline.", no_args_is_help=True)
commands.add_typer(fixture_commands, name="fixture")

CALL_SYNTAX_HELP = """as NAME or 'NAME {"argument": "value"}'. May be repeated."""
CORE_TASK_MESSAGE = "{path} is a core task. Accept the change with `tracesieve suite promote`."


@fixture_commands.command("create")
def create_fixtures(
    suite_directory: Annotated[Path, typer.Option("--out", help="The suite's directory.")],
    trace_id: Annotated[str | None, typer.Argument(help="The trace. Omit it to select traces by filters.")] = None,
    expect_recorded: Annotated[
        bool,
        typer.Option(
            "--expect-recorded",
            help="The run was correct: expect its outcome. Without a trace id, use a few correct runs of each topic.",
        ),
    ] = False,
    cut_at: Annotated[int | None, typer.Option(min=1, help="The user message to start from, counting from 1.")] = None,
    forbid: Annotated[list[str] | None, typer.Option(help=f"A call to forbid, {CALL_SYNTAX_HELP}")] = None,
    require: Annotated[list[str] | None, typer.Option(help=f"A call to require, {CALL_SYNTAX_HELP}")] = None,
    writes: Annotated[
        list[str] | None, typer.Option("--write", help=f"One of the only writes to make, {CALL_SYNTAX_HELP}")
    ] = None,
    facts: Annotated[
        list[str] | None, typer.Option("--fact", help="Text that an answer must contain. May be repeated.")
    ] = None,
    flagged: Annotated[
        bool, typer.Option("--flagged", help="Use every flagged trace that matches the filters, one for each issue.")
    ] = False,
    issue: Annotated[str | None, typer.Option(help="Use the runs of this issue.")] = None,
    topic: Annotated[str | None, typer.Option(help="Only runs of this topic.")] = None,
    runs_per_topic: Annotated[
        int, typer.Option("--per-topic", min=1, max=100, help="With --expect-recorded: the runs for each topic.")
    ] = 3,
    service: Service = None,
    family: Family = None,
    version: Version = None,
    failed_scorer: FailedScorer = None,
    tool: CalledTool = None,
    time_window: TimeWindow = None,
    limit: Annotated[int, typer.Option(min=1, max=5000, help="Consider only the newest N matching traces.")] = 1000,
    force: Annotated[bool, typer.Option("--force", help="Overwrite an existing file.")] = False,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Write a sanitized fixture that a faulty run fails, or that expects the outcome of a correct run."""
    from tracesieve.cli.fixture_writer import FixtureWriter
    from tracesieve.client import Client
    from tracesieve.common.tool_calls import parse_call

    filters = {
        "service": service,
        "family": family,
        "version": version,
        "scorer": failed_scorer,
        "verdict": "fail" if failed_scorer else None,
        "tool": tool,
        "last": time_window,
        "issue": issue,
        "topic": topic,
    }
    selects_failed_runs = flagged or bool(issue)
    if trace_id and (flagged or any(filters.values())):
        raise UserError("give either a trace id, or --flagged with any filters.")
    if not trace_id and selects_failed_runs == expect_recorded:
        raise UserError("give either a trace id, or --flagged, --issue or --expect-recorded with any filters.")
    options = {
        "cut_at": cut_at,
        "forbid": [parse_call(call) for call in forbid or []],
        "require": [parse_call(call) for call in require or []],
        "writes": [parse_call(call) for call in writes] if writes else None,
        "facts": facts or [],
        "expect_recorded": expect_recorded,
        "issue": issue or "",
    }
    writer = FixtureWriter(Client(url), suite_directory, options, force)
    if trace_id:
        writer.write_fixture(trace_id)
    elif expect_recorded:
        writer.write_correct_runs(filters, limit, runs_per_topic)
    else:
        writer.write_failed_runs(filters | {"flagged": flagged or None}, limit)
    if as_json:
        print_json({"fixtures": writer.fixtures, "refused": writer.refusals})
    raise typer.Exit(1 if writer.refusals else 0)


@fixture_commands.command("accept")
def accept_outcome(
    results_path: Annotated[Path, typer.Argument(metavar="RESULTS.json", help="A results file of `eval`.")],
    task_id: Annotated[str, typer.Argument(metavar="TASK", help="The task's id.")],
    trial_number: Annotated[
        int | None, typer.Option("--trial", min=1, help="Default: the first that passed, or else the first decided.")
    ] = None,
    suite_path: Annotated[
        Path | None, typer.Option("--suite", help="The suite, if it has moved since `eval` ran.")
    ] = None,
    is_approved: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for approval.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a trial's outcome and, once you approve it, make the fixture expect it."""
    from tracesieve.common.files import write_file
    from tracesieve.replay.authoring.acceptance import find_fixture_path, prepare_acceptance, select_trial
    from tracesieve.replay.authoring.outcome import format_expectation
    from tracesieve.replay.reports.text import format_transcript
    from tracesieve.replay.results_file import read_task_result

    task = read_task_result(results_path, task_id)
    trial = select_trial(task, trial_number)
    path = find_fixture_path(task, results_path, suite_path)
    acceptance = prepare_acceptance(path, task, trial)
    lines = [format_transcript(task, trial), f"\nThe outcome of trial {trial.number}:"]
    lines += [f"  {line}" for line in [*format_expectation(acceptance.outcome.expect), *acceptance.outcome.proposals]]
    print(escape_control_characters("\n".join(lines)))
    is_approved = is_approved or typer.confirm(f"Expect this outcome in {path}?")
    if is_approved:
        write_file(path, acceptance.yaml_text)
        note = " An agent that does nothing still passes it." if acceptance.is_guard_only else ""
        print(f"Updated {path}.{note}")
        if task.tier == "core":
            print(CORE_TASK_MESSAGE.format(path=path))
    if as_json:
        result = {"path": path, "trial": trial.number, "accepted": is_approved, "guard_only": acceptance.is_guard_only}
        print_json(result | asdict(acceptance.outcome))
    raise typer.Exit(0 if is_approved else 1)


@fixture_commands.command("verify")
def verify_fixtures(
    suite_path: SuitePath,
    agent_name: AgentName = None,
    agent_command: AgentCommand = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="MODULE:NAME", help="An agent that solves the tasks. Default: each fixture's reference."),
    ] = None,
    trial_count: TrialCount = 5,
    task_ids: TaskIds = None,
    concurrency: Concurrency = 4,
    timeout_seconds: TimeoutSeconds = 120,
    as_json: AsJson = False,
    config_file: ConfigFile = None,
) -> None:
    """Verify that the live agent fails each task, and that a reference agent passes it.

    Exits 0 when both hold, 1 when one does not, and 3 when trials had no verdict.
    """
    from tracesieve.replay.execution.harness import TrialOptions
    from tracesieve.replay.reports.layout import print_report
    from tracesieve.replay.runner import EvaluationPlan
    from tracesieve.replay.suite import load_suite
    from tracesieve.replay.verification import build_verification_report, verify_suite
    from tracesieve.schemas.results import EXIT_CODES
    from tracesieve.services.config_loader import load_config

    config = load_config(config_file).config
    suite = load_suite(suite_path, config, check_lock=False)
    trial_options = TrialOptions(timeout_seconds, config=config)
    plan = EvaluationPlan(trial_count, concurrency, task_ids=task_ids or (), trial_options=trial_options)
    with open_agent(agent_name, agent_command) as live_agent:
        verification = verify_suite(suite, live_agent, reference, plan)
    if as_json:
        print_json(asdict(verification))
    else:
        print_report(build_verification_report(verification))
    raise typer.Exit(EXIT_CODES[verification.verdict])


@fixture_commands.command("fill")
def fill_fixtures(
    suite_path: SuitePath,
    backend: Annotated[str, typer.Option(metavar="MODULE:CLASS", help="A class whose methods answer the read calls.")],
    results_path: Annotated[
        Path | None, typer.Option("--results", help="Fill the gaps recorded in this results file of `eval`.")
    ] = None,
    calls: Annotated[list[str] | None, typer.Option("--call", help=f"A read call to add, {CALL_SYNTAX_HELP}")] = None,
    confirmed_reads: Annotated[
        list[str] | None, typer.Option("--confirm-read", help=f"A call that does not write, {CALL_SYNTAX_HELP}")
    ] = None,
    task_ids: TaskIds = None,
    as_json: AsJson = False,
    config_file: ConfigFile = None,
) -> None:
    """Add missing tool responses to fixtures, from your own backend.

    The responses are sanitized. Only calls that are shown or confirmed to be reads are sent to the backend.
    """
    from tracesieve.common.tool_calls import parse_call
    from tracesieve.redaction import Redactor
    from tracesieve.replay.authoring.gap_filler import collect_gaps, fill_fixture_gaps
    from tracesieve.replay.authoring.read_policy import ReadPolicy
    from tracesieve.replay.results_file import read_results
    from tracesieve.replay.suite import load_suite
    from tracesieve.schemas.fixture import Call
    from tracesieve.services.config_loader import load_config

    if not results_path and not calls:
        raise UserError("specify the calls to fill, with --results RESULTS.json or --call.")
    entries = load_suite(suite_path, check_lock=False).select_entries(task_ids or ())
    gaps_by_task = collect_gaps(read_results(results_path)) if results_path else {}
    requested_calls = [Call.model_validate(parse_call(text)) for text in calls or []]
    config = load_config(config_file).config
    policy = ReadPolicy(config.tools, [Call.model_validate(parse_call(text)) for text in confirmed_reads or []])
    redactor = Redactor(config.redaction)
    added_count = unanswered_count = 0
    fills = []
    for entry in entries:
        entry_calls = [*requested_calls, *gaps_by_task.get(entry.harness.fixture.id, [])]
        added_calls, unanswered_messages = fill_fixture_gaps(entry, entry_calls, backend, redactor, policy)
        for line in [*(f"added {call}" for call in added_calls), *unanswered_messages]:
            print(escape_control_characters(f"{entry.path}: {line}"))
        if added_calls and entry.tier == "core":
            print(CORE_TASK_MESSAGE.format(path=entry.path))
        fills.append({"path": entry.path, "added": list(map(str, added_calls)), "unanswered": unanswered_messages})
        added_count += len(added_calls)
        unanswered_count += len(unanswered_messages)
    print(
        f"Added {format_count(added_count, 'response')}, and left {format_count(unanswered_count, 'read')} unanswered."
    )
    if as_json:
        print_json({"added_count": added_count, "unanswered_count": unanswered_count, "fixtures": fills})
    raise typer.Exit(1 if unanswered_count else 0)


@fixture_commands.command("schema")
def print_schema(_: AsJson = False) -> None:
    """Print the JSON Schema of a fixture, for an editor."""
    from tracesieve.schemas.fixture import Fixture

    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Fixture.model_json_schema()
    print_json(schema)
