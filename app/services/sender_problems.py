"""Finds the services whose records are not understood, and the setting that fixes each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import yaml

from tracesieve.common.time_units import NS_PER_HOUR
from tracesieve.schemas.run import ContentGap
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import Store
from tracesieve.store.queries.senders import list_latest_summaries

# Measured back from the latest trace, so that the problems of a stopped sender or of an import stay visible.
LOOKBACK_NS = 6 * NS_PER_HOUR
ProblemKind = Literal["no_messages", "no_arguments", "no_run"]
_CONTENT_NAMES: dict[ContentGap, str] = {"input": "messages", "output": "replies"}


@dataclass(frozen=True)
class SenderProblem:
    """What the latest traces of `service` lack. `fix` names the setting, and `trace_id` is an example."""

    service: str
    kind: ProblemKind
    message: str
    fix: str
    trace_id: str | None = None


def find_sender_problems(store: Store) -> list[SenderProblem]:
    """Return the problems that all of a service's latest traces have, ordered by service."""
    summaries_by_service: dict[str, list[TraceSummary]] = defaultdict(list)
    for summary in list_latest_summaries(store.database, LOOKBACK_NS):
        if summary.service or summary.span_count:
            summaries_by_service[summary.service or "unknown_service"].append(summary)
    return [problem for item in sorted(summaries_by_service.items()) for problem in _find_service_problems(*item)]


def _find_service_problems(service: str, summaries: list[TraceSummary]) -> Iterator[SenderProblem]:
    runs = [summary for summary in summaries if summary.is_agent_run]
    if not runs:
        if example := next((summary for summary in summaries if summary.span_count), None):
            message = "its spans make no run, because none is a model call, a tool call or a retrieval"
            yield SenderProblem(service, "no_run", message, _get_setting(service, "run"), example.trace_id)
        else:
            yield SenderProblem(service, "no_run", "its log records make no run", _get_setting(service, "run", "spans"))
        return
    runs_with_calls = [run for run in runs if run.llm_calls]
    for gap, content_name in _CONTENT_NAMES.items():
        if runs_with_calls and all(gap in run.content_gaps for run in runs_with_calls):
            example = runs_with_calls[0]
            fix = _get_setting(example.content_gaps[gap], gap)
            yield SenderProblem(
                service, "no_messages", f"its model calls have no {content_name}", fix, example.trace_id
            )
            break
    runs_with_tools = [run for run in runs if run.tools]
    if runs_with_tools and all("arguments" in run.content_gaps for run in runs_with_tools):
        example = runs_with_tools[0]
        fix = _get_setting(example.content_gaps["arguments"], "arguments")
        yield SenderProblem(service, "no_arguments", "its tool calls have no arguments", fix, example.trace_id)


def _get_setting(sender_name: str, key: str, default_key: str | None = None) -> str:
    """Return the advice under `key` for a sender, or else the general advice under `default_key` or `key`."""
    *entries, default_entry = _load_settings()
    for entry in entries:
        if key in entry and any(part in sender_name.lower() for part in entry["match"]):
            return str(entry[key])
    return str(default_entry[default_key or key])


@cache
def _load_settings() -> list[dict[str, Any]]:
    return list(yaml.safe_load(files(__package__).joinpath("sender_settings.yaml").read_bytes()))
