"""Lists what changed between two versions."""

import difflib
import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.common.text import format_count
from tracesieve.monitor.causes.configuration import Configuration, build_configuration
from tracesieve.schemas.causes import VersionChange
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.store import Store
from tracesieve.store.queries.traces import list_traces

SAMPLE_RUN_COUNT = 5
_CANDIDATE_RUN_COUNT = 40
_CACHE_SECONDS = 600
_MAX_DIFF_LINES = 200
_MAX_COMPARED_LINES = 2000
_MAX_UNSPLIT_LINE_LENGTH = 200
_SENTENCE_BREAK_PATTERN = re.compile(r"(?<=[.!?]) +|(?<=。)")


class _CacheEntry(NamedTuple):
    expires_at: float
    sample_ids: list[str]
    changes: list[VersionChange]


_caches: WeakKeyDictionary[Store, dict[str, _CacheEntry]] = WeakKeyDictionary()


def list_changes(
    store: Store, run_loader: RunLoader, pairs: Sequence[tuple[TraceQuery, TraceQuery]]
) -> list[list[VersionChange]]:
    """Return what differs in each of `pairs`, which select the runs of a baseline and of a candidate.

    Results are cached. They are never stored, and are used only while the runs that they came from are.
    """
    now = time.monotonic()
    cache = {key: entry for key, entry in list(_caches.get(store, {}).items()) if entry.expires_at > now}
    keys = [repr(pair) for pair in pairs]
    sample_ids = list({trace_id for key in keys if key in cache for trace_id in cache[key].sample_ids})
    summaries = store.runs.get_summaries(sample_ids) if sample_ids else {}
    stored_ids = {trace_id for trace_id, summary in summaries.items() if not summary.expired}
    for key, (baseline, candidate) in dict(zip(keys, pairs, strict=True)).items():
        if key not in cache or not stored_ids.issuperset(cache[key].sample_ids):
            baseline_ids, candidate_ids = _select_sample_ids(store, baseline), _select_sample_ids(store, candidate)
            is_complete = len(baseline_ids) == len(candidate_ids) == SAMPLE_RUN_COUNT
            changes = _compare_samples(run_loader, baseline_ids, candidate_ids)
            cache[key] = _CacheEntry(now + _CACHE_SECONDS * is_complete, baseline_ids + candidate_ids, changes)
    _caches[store] = cache
    return [cache[key].changes for key in keys]


def _select_sample_ids(store: Store, query: TraceQuery) -> list[str]:
    """Return a few recent runs that match `query`, from different sessions if possible, and with few spans to load."""
    summaries = list_traces(store, query.model_copy(update={"agent": True, "limit": _CANDIDATE_RUN_COUNT})).traces
    summaries = [summary for summary in summaries if not summary.expired and summary.state != "open"]
    summaries.sort(key=lambda summary: (not summary.llm_calls, summary.span_count))
    ids_by_session: dict[str, str] = {}
    for summary in summaries:
        ids_by_session.setdefault(summary.session_id or summary.trace_id, summary.trace_id)
    return list(dict.fromkeys([*ids_by_session.values(), *(run.trace_id for run in summaries)]))[:SAMPLE_RUN_COUNT]


def _compare_samples(
    run_loader: RunLoader, baseline_ids: Sequence[str], candidate_ids: Sequence[str]
) -> list[VersionChange]:
    """Return the differences between the configurations of two groups of runs. Without runs of both, there are none."""
    stored_runs = list(run_loader.load_runs([*baseline_ids, *candidate_ids])) if baseline_ids and candidate_ids else []
    baseline_runs = [stored_run for stored_run in stored_runs if stored_run.run.trace_id in baseline_ids]
    candidate_runs = [stored_run for stored_run in stored_runs if stored_run.run.trace_id in candidate_ids]
    if not baseline_runs or not candidate_runs:
        return []
    return list(compare_configurations(build_configuration(baseline_runs), build_configuration(candidate_runs)))


def compare_configurations(before: Configuration, after: Configuration) -> Iterator[VersionChange]:
    """Yield the differences. What the traces of either version do not record is not a difference."""
    if before.prompt_lines and after.prompt_lines and (diff := _format_diff(before.prompt_lines, after.prompt_lines)):
        added_count, removed_count = (sum(line.startswith(sign) for line in diff.splitlines()) for sign in "+-")
        summary = f"The system prompt changed: {format_count(added_count, 'line')} added, {removed_count} removed."
        yield VersionChange("prompt", "", summary, diff=diff)
    if before.model and after.model and before.model != after.model:
        summary = f"The model changed from {before.model} to {after.model}."
        yield VersionChange("model", "", summary, before.model, after.model)
    for name in sorted({*before.parameters, *after.parameters}):
        old_value, new_value = before.parameters.get(name), after.parameters.get(name)
        if old_value != new_value:
            summary = f"{name} changed from {old_value or 'unset'} to {new_value or 'unset'}."
            yield VersionChange("parameter", name, summary, old_value, new_value)
    if before.tools and after.tools:
        for name in sorted({*before.tools, *after.tools}):
            old_lines, new_lines = before.tools.get(name), after.tools.get(name)
            if old_lines != new_lines:
                yield _build_tool_change(name, old_lines, new_lines)


def _build_tool_change(name: str, old_lines: list[str] | None, new_lines: list[str] | None) -> VersionChange:
    action = "was added" if old_lines is None else "was removed" if new_lines is None else "has a new definition"
    before, after = (None if lines is None else "\n".join(lines) for lines in (old_lines, new_lines))
    diff = _format_diff(old_lines or [], new_lines or [])
    return VersionChange("tool", name, f"The tool {name} {action}.", before, after, diff)


def _format_diff(old_lines: list[str], new_lines: list[str]) -> str:
    """Return a unified diff without its file header."""
    diff_lines = list(
        difflib.unified_diff(_split_long_lines(old_lines), _split_long_lines(new_lines), n=1, lineterm="")
    )
    return "\n".join(diff_lines[2 : _MAX_DIFF_LINES + 2])


def _split_long_lines(lines: list[str]) -> list[str]:
    """Split paragraphs into sentences, so that a diff shows the sentence that changed."""
    return [
        sentence
        for line in lines
        for sentence in (_SENTENCE_BREAK_PATTERN.split(line) if len(line) > _MAX_UNSPLIT_LINE_LENGTH else [line])
        if sentence
    ][:_MAX_COMPARED_LINES]
