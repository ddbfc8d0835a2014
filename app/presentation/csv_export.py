"""Renders trace summaries as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from tracesieve.presentation.formatting import ISO_8601_FORMAT, format_timestamp
from tracesieve.schemas.summary import TraceSummary

# Matches before a formula at every position where a spreadsheet may start a cell. Some locales split at semicolons
# and tabs, and then ignore the quotes.
_FORMULA_START_PATTERN = re.compile(
    r"""(^|[;\t\r\n])(?=[ "\x00-\x08\x0b\x0c\x0e-\x1f\u00a0\u3000\ufeff]*[=+\-@＝＋－＠])"""
)
_COLUMNS = (
    "trace_id",
    "start",
    "service",
    "version",
    "family",
    "session_id",
    "state",
    "flagged",
    "reviewed",
    "failed",
    "tools",
    "failed_tools",
    "duration_seconds",
    "input_tokens",
    "output_tokens",
    "cost",
    "input",
    "output",
)


def render_trace_csv(summaries: Iterable[TraceSummary]) -> bytes:
    """Return a header and one row per summary, as UTF-8 with the byte order mark that spreadsheets expect."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_COLUMNS, *map(_build_row, summaries)])
    return buffer.getvalue().encode("utf-8-sig")


def _build_row(summary: TraceSummary) -> list[Any]:
    derived_values = {
        "start": format_timestamp(summary.start_ns, ISO_8601_FORMAT),
        "failed": [score.scorer for score in summary.scores if score.verdict == "fail"],
    }
    values = [derived_values[column] if column in derived_values else getattr(summary, column) for column in _COLUMNS]
    return [_escape_csv_formula(" ".join(value) if isinstance(value, list) else value) for value in values]


def _escape_csv_formula(value: Any) -> Any:
    return _FORMULA_START_PATTERN.sub(r"\1'", value) if isinstance(value, str) else value
