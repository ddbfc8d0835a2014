"""`tracesieve gate`: compares a candidate's results with a baseline's, and decides whether it may be released."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tracesieve.cli.options import AsJson, HtmlPath, MarkdownPath
from tracesieve.cli.output import print_json

commands = typer.Typer()


@commands.command("gate")
def run_gate(
    baseline_path: Annotated[Path, typer.Argument(metavar="BASELINE.json", help="The released version's results.")],
    candidate_path: Annotated[Path, typer.Argument(metavar="CANDIDATE.json", help="The new version's results.")],
    margin: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Also require evidence that the success rate drops by less, such as 0.05."),
    ] = None,
    max_cost_increase: Annotated[
        float, typer.Option(min=0, help="The maximum increase in the cost per trial, as a fraction.")
    ] = 0.25,
    max_cost: Annotated[float | None, typer.Option(min=0, help="The maximum mean cost per trial, in dollars.")] = None,
    quarantine: Annotated[list[str] | None, typer.Option(help="Exclude this flaky task. May be repeated.")] = None,
    as_json: AsJson = False,
    markdown_path: MarkdownPath = None,
    html_path: HtmlPath = None,
) -> None:
    """Decide whether a candidate may replace the baseline.

    Both files are results of `eval`. Exits 0 to pass, 1 to fail, and 3 when there is not enough evidence.
    """
    from tracesieve.common.files import write_file
    from tracesieve.replay.gate.decision import GateOptions, evaluate_gate
    from tracesieve.replay.reports.layout import ReportHeading, print_report, render_markdown
    from tracesieve.replay.reports.text import build_gate_report
    from tracesieve.replay.results_file import read_results
    from tracesieve.schemas.results import EXIT_CODES

    baseline, candidate = read_results(baseline_path), read_results(candidate_path)
    verdict = evaluate_gate(baseline, candidate, GateOptions(margin, max_cost_increase, max_cost, quarantine or ()))
    report = [ReportHeading(f"{candidate.agent} against {baseline.agent}"), *build_gate_report(verdict)]
    if as_json:
        print_json(json.loads(verdict.model_dump_json()))
    else:
        print_report(report)
    if markdown_path:
        write_file(markdown_path, render_markdown(report))
    if html_path:
        from tracesieve.presentation.report import render_gate_report

        write_file(html_path, render_gate_report(verdict, baseline, candidate))
    raise typer.Exit(EXIT_CODES[verdict.outcome])
