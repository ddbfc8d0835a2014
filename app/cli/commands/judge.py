"""`tracesieve judge`: prints a judge's rubric, and tries a changed one on the labelled runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Url
from tracesieve.cli.output import format_table, print_json, print_lines

if TYPE_CHECKING:
    from tracesieve.schemas.judge_trial import JudgeTrial

commands = typer.Typer()
judge_commands = typer.Typer(help="Improve a judge against reviewers' labels.", no_args_is_help=True)
commands.add_typer(judge_commands, name="judge")

MAX_LISTED_DISAGREEMENTS = 20
JudgeName = Annotated[str, typer.Argument(help="A configured judge, a built-in type, or the name for a new judge.")]


@judge_commands.command("rubric")
def print_rubric(judge: JudgeName, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Print a judge's rubric as YAML, to edit and pass to `judge try`."""
    from tracesieve.client import Client
    from tracesieve.replay.fixtures.yaml_format import serialize_yaml

    rubric = Client(url).get(f"/api/v1/judges/{quote(judge, safe='')}/rubric")
    if as_json:
        print_json(rubric)
    else:
        print_lines(serialize_yaml(rubric).splitlines())


@judge_commands.command("try")
def try_rubric(
    judge: JudgeName,
    rubric_path: Annotated[
        Path | None, typer.Option("--rubric", help="A YAML file with the rubric. Default: the configured one.")
    ] = None,
    example_count: Annotated[
        int, typer.Option("--examples", min=0, help="Show this many labelled runs to the judge as examples.")
    ] = 0,
    limit: Annotated[int, typer.Option(min=1, help="Measure on the N most recently decided runs.")] = 100,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Try a rubric on the labelled runs, beside the current version. Nothing is stored."""
    import msgspec
    from pydantic import RootModel

    from tracesieve.client import Client
    from tracesieve.common.files import read_file
    from tracesieve.common.yaml_loader import parse_yaml
    from tracesieve.schemas.judge_trial import JudgeTrial

    rubric = None
    if rubric_path:
        rubric = parse_yaml(read_file(rubric_path), RootModel[dict[str, Any]], str(rubric_path)).root
    request = {"judge": judge, "rubric": rubric, "example_count": example_count, "limit": limit}
    response = Client(url).post_without_timeout("/api/v1/judges/try", json=request)
    if as_json:
        print_json(response)
    else:
        print_lines(_format_trial(msgspec.convert(response, JudgeTrial)))


def _format_trial(trial: "JudgeTrial") -> list[str]:
    from tracesieve.replay.fixtures.yaml_format import serialize_yaml

    rows = [
        (
            name,
            str(result.agreement),
            "undefined" if result.kappa is None else f"{result.kappa:.2f}",
            result.confusion.judge_missed,
            result.confusion.judge_only,
            result.ungraded,
        )
        for name, result in (("current", trial.current), ("candidate", trial.candidate))
        if result
    ]
    lines = format_table(["VERSION", "AGREEMENT", "KAPPA", "MISSED", "FALSE ALARMS", "UNGRADED"], rows)
    lines.append(trial.conclusion)
    if trial.label_source == "fault":
        lines.append("This judge has no labels yet, so each decision's fault is the label.")
    if trial.examples:
        lines.append(f"{len(trial.examples)} runs are examples in the prompt, and were not measured.")
    if trial.unjudged:
        lines.append(f"{trial.unjudged} runs were left out, because the day's budget is spent.")
    for disagreement in trial.disagreements[:MAX_LISTED_DISAGREEMENTS]:
        lines += ["", disagreement.trace_id, f"  reviewers: {disagreement.label}. {disagreement.note}".rstrip()]
        versions = (("current", disagreement.current), ("candidate", disagreement.candidate))
        lines += [f"  {name}: {result.verdict}. {result.reason}" for name, result in versions if result]
    if len(trial.disagreements) > MAX_LISTED_DISAGREEMENTS:
        lines.append(f"... and {len(trial.disagreements) - MAX_LISTED_DISAGREEMENTS} more. --json lists them all.")
    lines += ["", f"The trial cost ${trial.cost:.4f}. To adopt the candidate, put this under `scorers`:"]
    return [*lines, *serialize_yaml([trial.config]).splitlines()]
