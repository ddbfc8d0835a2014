"""`tracesieve init`: copies the example config and the starter suite into a project."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from tracesieve.cli.options import AsJson
from tracesieve.cli.output import print_json

commands = typer.Typer()


@commands.command("init")
def initialize_project(
    directory: Annotated[Path, typer.Argument(help="The project directory.")] = Path(), as_json: AsJson = False
) -> None:
    """Write a commented config and a starter suite.

    The suite is for the example agent. Existing files are kept.
    """
    from tracesieve.common.files import write_file

    example_package = files("tracesieve.example")
    suite_directory = directory / "evals" / "starter"
    templates_by_path = {directory / "tracesieve.yaml": example_package / "tracesieve.yaml"}
    for template in (example_package / "starter").iterdir():
        if template.name.endswith(".yaml"):
            templates_by_path[suite_directory / template.name] = template
    kept_paths = sorted(filter(Path.exists, templates_by_path))
    for path, template in sorted(templates_by_path.items()):
        if path in kept_paths:
            print(f"Kept  {path}")
        else:
            write_file(path, template.read_text(encoding="utf-8"))
            print(f"Wrote {path}")
    print(
        "\nTry it:\n"
        f"  tracesieve eval {suite_directory} --agent tracesieve.example:v1 --out baseline.json\n"
        f"  tracesieve eval {suite_directory} --agent tracesieve.example:v2 --out candidate.json\n"
        "  tracesieve gate baseline.json candidate.json"
    )
    if as_json:
        print_json({"written": sorted(templates_by_path.keys() - kept_paths), "kept": kept_paths})
