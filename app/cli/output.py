"""Terminal output: the configuration of stdout, and lines, tables, JSON and progress bars."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import typer

from tracesieve.common.errors import UserError
from tracesieve.common.text import escape_control_characters, format_single_line


class _RawStdout(io.FileIO):
    """Discards writes after the reader closes the pipe, as `head` does, so that the command still completes."""

    is_pipe_closed = False

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            _RawStdout.is_pipe_closed = True
            return len(data)


class _JsonMode:
    """The state of `--json`. `stream` is the original stdout, while it is reserved for the document."""

    stream: TextIO | None = None
    has_document = False


def configure_stdout() -> None:
    """Replace `sys.stdout`, so that neither the locale nor a closed pipe affects a command's reports or exit code.

    Pipes and files receive UTF-8. A terminal keeps its encoding, with backslash escapes for unsupported characters.
    """
    raw_stdout = _RawStdout(sys.stdout.fileno(), "w", closefd=False)
    encoding = sys.stdout.encoding if raw_stdout.isatty() else "utf-8"
    sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw_stdout), encoding, "backslashreplace", line_buffering=True)


def is_stdout_closed() -> bool:
    """Return whether a write to stdout has failed with a broken pipe."""
    return _RawStdout.is_pipe_closed


def print_lines(lines: Iterable[str], to_stderr: bool = False) -> None:
    """Print each item as exactly one line.

    The text can come from traces, so line breaks are replaced and control characters are escaped.
    """
    for line in lines:
        typer.echo(escape_control_characters(" ".join(line.splitlines())).rstrip(), err=to_stderr)


def print_json(value: Any) -> None:
    """Print the command's JSON document. A path in `value` becomes a string."""
    typer.echo(json.dumps(value, indent=2, default=os.fspath), _JsonMode.stream)
    _JsonMode.has_document = True


def reserve_stdout_for_json(context: typer.Context, as_json: bool) -> bool:
    """The callback of `--json`. If `as_json` is set, only `print_json` writes to stdout. Returns `as_json`."""
    if as_json:
        context.find_root().with_resource(_enter_json_mode())
    return as_json


@contextmanager
def _enter_json_mode() -> Iterator[None]:
    """Redirect stdout to stderr. If the command fails before it has printed a document, print `{"error": message}`."""
    previous_stdout = sys.stdout
    _JsonMode.has_document = False
    if isinstance(getattr(getattr(sys.stdout, "buffer", None), "raw", None), _RawStdout):
        # An agent under test can also write from a subprocess, from native code or at exit, so the descriptor itself
        # is redirected, and is never restored.
        raw_stdout = _RawStdout(os.dup(sys.stdout.fileno()), "w")
        _JsonMode.stream = io.TextIOWrapper(io.BufferedWriter(raw_stdout), "utf-8")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    else:  # The command runs inside another program, which owns the descriptor.
        _JsonMode.stream, sys.stdout = sys.stdout, sys.stderr
    try:
        yield
    except BaseException as error:
        if not _JsonMode.has_document:
            is_user_error = isinstance(error, UserError)  # Any other message could quote unredacted text.
            print_json({"error": str(error) if is_user_error else "the command did not finish; see standard error"})
        raise
    finally:
        _JsonMode.stream, sys.stdout = None, previous_stdout


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Return the table as lines of equal display width. A full-width character counts as two terminal cells."""
    from rich.cells import cell_len

    table = [list(header), *([format_single_line(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in table
    ]


def format_scope(row: Mapping[str, Any]) -> str:
    """Format the `service`, `family` and `version` of an API row, omitting empty values."""
    return " / ".join(filter(None, (row["service"], row["family"], row["version"])))


def format_row_counts(row_counts: Mapping[str, int]) -> str:
    """Format a mapping from table name to row count."""
    return ", ".join(f"{count:,} rows in {table}" for table, count in row_counts.items())


@contextmanager
def show_progress(label: str, in_bytes: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar on stderr, if that is a terminal.

    Args:
        label: The text before the bar.
        in_bytes: Format the progress as a data size instead of a count.

    Yields:
        A function `(completed, total)` that updates the bar.
    """
    from rich.console import Console
    from rich.progress import DownloadColumn, MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn() if in_bytes else MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task_id = progress.add_task(label, total=None)
        yield lambda completed, total: progress.update(task_id, completed=completed, total=total)
