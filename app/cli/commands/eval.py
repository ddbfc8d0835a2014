"""`tracesieve eval` runs an agent on a suite, and `tracesieve transcript` prints a trial from its results."""

import json
import re
import sys
from contextlib import redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from tracesieve.cli.options import (
    AgentCommand,
    AgentName,
    AsJson,
    Concurrency,
    ConfigFile,
    HtmlPath,
    MarkdownPath,
    SuitePath,
    TaskIds,
    TimeoutSeconds,
    TrialCount,
    open_agent,
)
from tracesieve.cli.output import print_json, show_progress
from tracesieve.common.errors import UserError
from tracesieve.common.text import format_count

commands = typer.Typer()

DEFAULT_RESULTS_DIRECTORY = Path("eval-results")
INTERRUPTED_EXIT_CODE = 130


@commands.command("eval")
def evaluate_suite(
    suite_path: SuitePath,
    agent_name: AgentName = None,
    agent_command: AgentCommand = None,
    trial_count: TrialCount = 5,
    results_path: Annotated[
        Path | None,
        typer.Option(
            "--out",
            help=f"The results file, with every transcript. Default: a new file in {DEFAULT_RESULTS_DIRECTORY}/.",
        ),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the trials that --out already has.")] = False,
    task_ids: TaskIds = None,
    first_call: Annotated[bool, typer.Option("--first-call", help="Stop each trial at its first tool call.")] = False,
    concurrency: Concurrency = 4,
    timeout_seconds: TimeoutSeconds = 120,
    k: Annotated[int | None, typer.Option("--k", min=1, help="The k of pass@k and pass^k. Default: --trials.")] = None,
    user_model: Annotated[
        str | None, typer.Option(help="The model that plays the simulated user, or `none`. Default: judging.model.")
    ] = None,
    as_json: AsJson = False,
    markdown_path: MarkdownPath = None,
    junit_path: Annotated[Path | None, typer.Option("--junit", help="Also write JUnit XML to this file.")] = None,
    html_path: HtmlPath = None,
    config_file: ConfigFile = None,
) -> None:
    """Run an agent on a suite of fixtures, offline.

    Exits 0 when every task passes, 1 when one fails, and 3 when none fails but some have no verdict.
    """
    from tracesieve.common.files import write_file
    from tracesieve.replay.execution.harness import TrialOptions
    from tracesieve.replay.reports.junit import render_junit_xml
    from tracesieve.replay.reports.layout import ReportLine, print_report, render_markdown
    from tracesieve.replay.reports.text import build_eval_report
    from tracesieve.replay.results_file import TrialJournal
    from tracesieve.replay.runner import EvaluationPlan, run_suite
    from tracesieve.replay.suite import load_suite
    from tracesieve.schemas.results import EXIT_CODES
    from tracesieve.services.config_loader import load_config

    if resume and not results_path:
        raise UserError("--resume needs --out, the results file of the interrupted run.")
    if k and k > trial_count:
        raise UserError(f"--k {k} is greater than --trials {trial_count}.")
    config = load_config(config_file).config
    suite = load_suite(suite_path, config)
    trial_options = TrialOptions(timeout_seconds, "first_call" if first_call else "full", config)
    plan = EvaluationPlan(trial_count, concurrency, k, task_ids or (), trial_options, user_model)
    journal = TrialJournal(results_path or _build_results_path(suite.name, agent_name), resume)
    try:
        with (
            redirect_stdout(sys.stderr),  # Keep the agent's output out of the report.
            open_agent(agent_name, agent_command) as agent,
            show_progress("Trials") as update_progress,
        ):
            agent_label = agent_name or agent_command or ""
            results = run_suite(
                suite, agent, plan, agent_name=agent_label, journal=journal, on_progress=update_progress
            )
    except KeyboardInterrupt:
        print(f"Interrupted. To continue, add: --out {journal.results_path} --resume", file=sys.stderr)
        raise typer.Exit(INTERRUPTED_EXIT_CODE) from None
    journal.write_results(results)

    report = build_eval_report(results)
    if as_json:
        print_json(json.loads(results.model_dump_json()))
    else:
        print_report([*report, ReportLine(f"Read a trial with: tracesieve transcript {journal.results_path}")])
    if markdown_path:
        write_file(markdown_path, render_markdown(report))
    if junit_path:
        write_file(junit_path, render_junit_xml(results))
    if html_path:
        from tracesieve.presentation.report import render_eval_report

        write_file(html_path, render_eval_report(results))
    raise typer.Exit(EXIT_CODES[results.verdict])


@commands.command("transcript")
def show_transcript(
    results_path: Annotated[Path, typer.Argument(metavar="RESULTS.json", help="A file that `eval` wrote.")],
    task: Annotated[str | None, typer.Argument(help="Default: the first task that did not pass.")] = None,
    trial_number: Annotated[
        int | None, typer.Option("--trial", help="Default: the trial that best explains the verdict.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print one trial's conversation, calls and scores."""
    from tracesieve.replay.reports.layout import ReportHeading, ReportLine, print_report
    from tracesieve.replay.reports.text import format_label, format_transcript
    from tracesieve.replay.results_file import read_task_result

    result = read_task_result(results_path, task)
    task_id = result.id
    if trial_number is None:
        trial = result.representative_trial
    else:
        trial = next((trial for trial in result.trials if trial.number == trial_number), None)
    if trial is None:
        raise UserError(f"{task_id} has {format_count(len(result.trials), 'trial')}.")
    if as_json:
        messages = json.loads(result.model_dump_json(include={"messages"}))["messages"]
        print_json({"task": task_id, "messages": messages, "trial": json.loads(trial.model_dump_json())})
        return
    heading = f"{task_id}, trial {trial.number} of {len(result.trials)}: {format_label(trial.status)}. {trial.reason}"
    print_report([ReportHeading(heading), ReportLine(format_transcript(result, trial))])


def _build_results_path(suite_name: str, agent_name: str | None) -> Path:
    slug = re.sub(r"\W+", "-", f"{suite_name} {agent_name or 'command'}")
    return DEFAULT_RESULTS_DIRECTORY / f"{slug}-{datetime.now():%Y%m%d-%H%M%S}.json"
