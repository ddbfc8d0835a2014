"""Represents a report as plain-text headings, lines and tables, and renders it for the terminal or as Markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tracesieve.common.text import escape_control_characters, format_single_line

# An underscore inside a word has no special meaning in Markdown, so it is not escaped.
MARKDOWN_SYNTAX_PATTERN = re.compile(r"[\\`*\[\]<>|~&@#!]|(?<![^\W_])_|_(?![^\W_])")
VERDICT_COLORS = {"pass": "green", "fail": "red", "no verdict": "yellow", "not enough evidence": "yellow"}
NON_TERMINAL_WIDTH = 160


@dataclass(slots=True)
class ReportLine:
    """A paragraph. If `verdict` is a key of `VERDICT_COLORS`, the text is bold and has that color."""

    text: str
    verdict: str = ""


@dataclass(slots=True)
class ReportHeading:
    text: str


@dataclass(slots=True)
class ReportTable:
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


Report = list[ReportLine | ReportHeading | ReportTable]


def print_report(report: Report) -> None:
    """Print a report to standard output, with control characters escaped."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = NON_TERMINAL_WIDTH
    for block in report:
        match block:
            case ReportHeading(text):
                console.print(Text("\n" + escape_control_characters(text), "bold"))
            case ReportLine(text, ""):
                console.print(Text(escape_control_characters(text)), soft_wrap=True)
            case ReportLine(text, verdict):
                style = f"bold {VERDICT_COLORS[verdict]}"
                console.print(Text("\n" + escape_control_characters(text), style), soft_wrap=True)
            case ReportTable():
                console.print(Text("\n").join([Text(), *_render_table_lines(block, console)]), soft_wrap=True)


def render_markdown(report: Report) -> str:
    """Render a report as Markdown, with Markdown syntax in its text escaped."""
    paragraphs = []
    for block in report:
        match block:
            case ReportHeading(text):
                paragraphs.append(f"## {_escape_markdown(text)}")
            case ReportLine(text, verdict):
                paragraphs.append(f"**{_escape_markdown(text)}**" if verdict else _escape_markdown(text))
            case ReportTable(columns, rows):
                all_rows = [columns, ["---"] * len(columns), *rows]
                paragraphs.append("\n".join(f"| {' | '.join(map(_escape_markdown, row))} |" for row in all_rows))
    return "\n\n".join(paragraphs) + "\n"


def _render_table_lines(block: ReportTable, console: Console) -> Iterator[Text]:
    """Yield the lines of a table, without empty columns or trailing whitespace."""
    column_indexes = [index for index in range(len(block.columns)) if any(row[index] for row in block.rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index in column_indexes:
        table.add_column(block.columns[index], overflow="fold")
    for row in block.rows:
        cells = [row[index] for index in column_indexes]
        table.add_row(*(Text(escape_control_characters(cell), VERDICT_COLORS.get(cell, "")) for cell in cells))
    for segments in console.render_lines(table, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        yield line


def _escape_markdown(text: str) -> str:
    return MARKDOWN_SYNTAX_PATTERN.sub(r"\\\g<0>", format_single_line(text))
