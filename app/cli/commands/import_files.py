"""`tracesieve import`: sends trace files to a server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Url
from tracesieve.cli.output import print_json, print_lines, show_progress
from tracesieve.common.errors import UserError
from tracesieve.common.text import format_count

if TYPE_CHECKING:
    from tracesieve.cli.otlp_importer import ImportReport

commands = typer.Typer()

MAX_LISTED_ITEMS = 20


@commands.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="Trace files, optionally gzipped, and directories of them.")],
    service: Annotated[str, typer.Option(help="The service name for an export that has none.")] = "imported",
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Send OTLP, Tempo, Jaeger, Langfuse, LangSmith or Phoenix files to the server. Exits 1 if any part fails."""
    from tracesieve.cli.otlp_importer import list_files, send_files
    from tracesieve.client import Client
    from tracesieve.collector.importers.file_reader import SUPPORTED_FORMATS

    files = list_files(paths)
    total_bytes = sum(path.stat().st_size for path in files)
    completed_bytes = 0
    with show_progress("Importing", in_bytes=True) as update_progress:

        def on_bytes_read(byte_count: int) -> None:
            nonlocal completed_bytes
            completed_bytes += byte_count
            update_progress(completed_bytes, total_bytes)

        report = send_files(Client(url), files, paths, on_bytes_read, service)
    if not report.accepted_count and not report.errors:
        raise UserError(
            f"found no traces in {', '.join(map(str, paths))}; the supported formats are {SUPPORTED_FORMATS}"
        )
    _print_report(report)
    if as_json:
        print_json(vars(report))
    raise typer.Exit(1 if report.errors else 0)


def _print_report(report: "ImportReport") -> None:
    print(f"Imported {format_count(report.accepted_count, 'request')}.")
    if report.skipped_paths:
        names = ", ".join(path.name for path in report.skipped_paths[:MAX_LISTED_ITEMS])
        verb = "is" if len(report.skipped_paths) == 1 else "are"
        print_lines([f"Skipped {len(report.skipped_paths):,} that {verb} in no supported format: {names}"])
    messages = report.errors[:MAX_LISTED_ITEMS]
    if len(report.errors) > MAX_LISTED_ITEMS:
        messages.append(f"and {len(report.errors) - MAX_LISTED_ITEMS:,} more")
    print_lines((f"error: {message}" for message in messages), to_stderr=True)
