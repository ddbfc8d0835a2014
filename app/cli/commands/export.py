"""`tracesieve export`: converts a suite to an Inspect or LangSmith dataset."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from tracesieve.cli.options import AsJson, SuitePath
from tracesieve.cli.output import print_json
from tracesieve.common.text import format_count

commands = typer.Typer()


@commands.command("export")
def export_suite(
    suite_path: SuitePath,
    dataset_format: Annotated[Literal["inspect", "langsmith"], typer.Option("--to", help="The dataset format.")],
    output_path: Annotated[
        Path | None,
        typer.Option("--out", help="The output file. A .json file gets one array. Default: standard output."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a suite as JSON lines that Inspect or LangSmith loads."""
    from tracesieve.common.files import write_file
    from tracesieve.replay.dataset_export import export_dataset
    from tracesieve.replay.suite import load_suite

    suite = load_suite(suite_path)
    if output_path:
        write_file(output_path, export_dataset(suite, dataset_format, as_array=output_path.suffix.lower() == ".json"))
        print(f"Wrote {format_count(len(suite.entries), 'task')} to {output_path}", file=sys.stderr)
        if as_json:
            print_json({"path": output_path, "task_count": len(suite.entries)})
    elif as_json:
        print_json(json.loads(export_dataset(suite, dataset_format, as_array=True)))
    else:
        sys.stdout.write(export_dataset(suite, dataset_format))
