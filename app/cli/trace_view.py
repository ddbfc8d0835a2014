"""Prints the API's trace list and trace details in a terminal."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from rich.console import Console
from rich.text import Text

from tracesieve.cli.output import format_table
from tracesieve.common.text import escape_control_characters, format_count, format_single_line
from tracesieve.presentation.formatting import format_dollars, format_duration, format_number, format_timestamp
from tracesieve.presentation.transcript import Transcript, TranscriptStep
from tracesieve.presentation.waterfall import build_waterfall
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.schemas.span import Span
from tracesieve.schemas.summary import TraceSummary

MAX_TEXT_CHARACTERS = 400
MAX_INDENT_DEPTH = 20
MIN_REQUEST_WIDTH = 30
PIPED_REQUEST_WIDTH = 100
# In the order in which scores are listed.
_VERDICT_STYLES = {"fail": "bold red", "error": "yellow", "pass": "green", "not_applicable": "dim"}


class _StyledLine(NamedTuple):
    text: str
    style: str = ""


def print_trace_list(page: dict[str, Any]) -> None:
    """Print one line per trace in `page`, a response of `/api/v1/traces`. Only the request column is truncated."""
    summaries = msgspec.convert(page["traces"], list[TraceSummary])
    if page.get("warning"):
        Console(stderr=True).print(Text(page["warning"], "yellow"), soft_wrap=True)
    if not summaries:
        print("No trace matches.")
        return
    console = Console()
    table = format_table(("TRACE", "STARTED (UTC)", "FAMILY", "VERSION", "RESULT"), map(_build_list_row, summaries))
    requests = [
        "REQUEST",
        *(format_single_line(summary.title or summary.input or summary.name) for summary in summaries),
    ]
    for index, (table_line, request) in enumerate(zip(table, requests, strict=True)):
        line = Text(f"{table_line}  ", "bold" if index == 0 else "")
        line.highlight_regex("flagged: .*", "red")
        width = max(MIN_REQUEST_WIDTH, console.width - line.cell_len) if console.is_terminal else PIPED_REQUEST_WIDTH
        request_text = Text(request)
        request_text.truncate(width, overflow="ellipsis")
        console.print(line + request_text, soft_wrap=True)
    if page["next_cursor"]:
        Console(stderr=True).print(Text(f"There are more: add --cursor {page['next_cursor']}", "dim"), soft_wrap=True)


def print_trace(trace: dict[str, Any], full: bool) -> None:
    """Print a trace's summary, span tree, conversation and scores.

    Args:
        trace: A response of `/api/v1/traces/{trace_id}`.
        full: Do not truncate instructions and tool results to `MAX_TEXT_CHARACTERS`.
    """
    run = msgspec.convert(trace, Run)
    scores = msgspec.convert(trace["scores"], list[Score])
    lines = [
        *_format_header(run, trace["state"], trace["flagged"]),
        *_format_spans(run, msgspec.convert(trace["spans"], list[Span])),
        *_format_conversation(run, scores, full),
        *_format_scores(scores),
    ]
    text = Text()
    for line in lines:
        text.append(escape_control_characters(line.text) + "\n", line.style)
    console = Console()
    if console.is_terminal:
        console.print(text, soft_wrap=True, end="")
    else:
        print(text.plain, end="")


def _build_list_row(summary: TraceSummary) -> tuple[str, ...]:
    # For a flagged run, list only the failures that flag it.
    failed_scorers = [
        score.scorer for score in summary.scores if score.verdict == "fail" and score.flags_run == summary.flagged
    ]
    if failed_scorers:
        result = f"{'flagged' if summary.flagged else 'failed'}: {', '.join(failed_scorers)}"
    else:
        result = "ok" if summary.state == "complete" else summary.state
    return summary.trace_id, format_timestamp(summary.start_ns), summary.family, summary.version or "-", result


def _format_header(run: Run, state: str, is_flagged: bool) -> Iterator[_StyledLine]:
    if is_flagged:
        yield _StyledLine(f"Trace {run.trace_id} (flagged)", "bold red")
    else:
        yield _StyledLine(f"Trace {run.trace_id} ({state})", "bold")
    fields = {"service": run.service, "family": run.family, "version": run.version, "session": run.session_id}
    yield _StyledLine(format_single_line(", ".join(f"{name} {value}" for name, value in fields.items() if value)))
    usage = [f"{format_timestamp(run.start_ns)} UTC", format_duration(run.duration_seconds)]
    if run.input_tokens is not None:
        usage.append(f"{format_number(run.input_tokens)} tokens in, {format_number(run.output_tokens)} out")
    if run.cost is not None:
        usage.append(format_dollars(run.cost))
    yield _StyledLine(", ".join(usage))


def _format_spans(run: Run, spans: list[Span]) -> Iterator[_StyledLine]:
    yield _StyledLine("\nSpans", "bold")
    for bar in build_waterfall(spans, run):
        indent = "  " * (1 + min(bar.depth, MAX_INDENT_DEPTH))
        text = f"{indent}{format_single_line(bar.span.name)}  {format_duration(bar.seconds)}"
        if bar.kind == "error":
            error_message = format_single_line(bar.span.status.message)[:MAX_TEXT_CHARACTERS]
            yield _StyledLine(f"{text}  error: {error_message}", "red")
        else:
            yield _StyledLine(text)


def _format_conversation(run: Run, scores: list[Score], full: bool) -> Iterator[_StyledLine]:
    yield _StyledLine("\nConversation", "bold")
    for step in Transcript(run, scores).steps:
        for label, content, style in _list_step_entries(step, full):
            indented_content = textwrap.indent(content.strip(), "    ").lstrip()
            yield _StyledLine(f"  {format_single_line(label)}: {indented_content}", style)
        for score in step.failures:
            yield _StyledLine(f"    ^ fails {format_single_line(score.scorer)}", "bold red")


def _format_scores(scores: list[Score]) -> Iterator[_StyledLine]:
    yield _StyledLine("\nScores" if scores else "\nNo scores", "bold")
    name_width = max((len(score.scorer) for score in scores), default=0)
    verdict_order = list(_VERDICT_STYLES)
    for score in sorted(scores, key=lambda score: verdict_order.index(score.verdict)):
        verdict = score.verdict.replace("not_applicable", "n/a")
        text = f"  {verdict:5}  {format_single_line(score.scorer):{name_width}}  {format_single_line(score.reason)}"
        yield _StyledLine(text, _VERDICT_STYLES[score.verdict])


def _list_step_entries(step: TranscriptStep, full: bool) -> Iterator[tuple[str, str, str]]:
    """Yield `(label, content, style)` for the message, tool call, retrieval or policy decision in `step`."""

    def truncate_text(text: str) -> str:
        excess_length = len(text) - MAX_TEXT_CHARACTERS
        if full or excess_length <= 0:
            return text
        return f"{text[:MAX_TEXT_CHARACTERS]}… ({excess_length:,} more characters: --full)"

    if (message := step.message) and message.text:
        if message.role in ("user", "assistant"):
            yield message.role, message.text, "cyan" if message.role == "user" else ""
        else:
            yield message.role, truncate_text(message.text), "dim"
    if call := step.call:
        yield "call", f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})", "magenta"
        if call.error:
            yield "error", truncate_text(call.error_message or call.result or ""), "yellow"
        elif call.result is not None:
            yield "result", truncate_text(call.result), "dim"
    if retrieval := step.retrieval:
        yield "retrieval", f"{retrieval.query} ({format_count(len(retrieval.documents), 'document')})", "dim"
    if decision := step.decision:
        yield f"policy {decision.policy}", f"{'allowed' if decision.allowed else 'denied'} {decision.reason}", "dim"
