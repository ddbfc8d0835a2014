"""Counts of the stored spans and traces."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from tracesieve.store.connection.base import Database
from tracesieve.store.repositories.checkpoints import CheckpointRepository

MAX_STALE_SECONDS = 1.0

# Traces with spans newer than the scoring checkpoint are counted from `records`, and all others from their summaries.
_COUNT_SQL = """
WITH recent AS (
    SELECT DISTINCT trace_id FROM records
    WHERE kind = 'span' AND received_ns < {before:UInt64} AND received_ns >= {since:UInt64})
SELECT sum(n_spans) AS spans, sum(n_traces) AS traces, sum(n_scored) AS scored, sum(n_flagged) AS flagged FROM (
    SELECT sumIf(span_count, NOT expired AND trace_id NOT IN recent) AS n_spans,
        countIf(trace_id NOT IN recent) AS n_traces, countIf(state != 'open') AS n_scored, countIf(flagged) AS n_flagged
    FROM runs FINAL WHERE span_count > 0
    UNION ALL
    SELECT uniqExact(trace_id, id), uniqExact(trace_id), 0, 0 FROM records WHERE kind = 'span' AND trace_id IN recent)
"""
# In a damaged store, a summary does not show that its spans exist.
_COUNT_FROM_RECORDS_SQL = """
SELECT sum(n_spans) AS spans, sum(n_traces) AS traces, sum(n_scored) AS scored, sum(n_flagged) AS flagged FROM (
    SELECT 0 AS n_spans, countIf(expired) AS n_traces, countIf(state != 'open') AS n_scored,
        countIf(flagged) AS n_flagged
    FROM runs FINAL
    WHERE span_count > 0 AND (expired OR trace_id IN (SELECT trace_id FROM records WHERE kind = 'span'))
    UNION ALL
    SELECT uniqExact(trace_id, id), uniqExact(trace_id), 0, 0 FROM records WHERE kind = 'span')
"""


@dataclass(frozen=True)
class Counts:
    """Distinct counts of what is queryable."""

    spans: int
    traces: int
    scored: int
    flagged: int


class _CacheEntry(NamedTuple):
    revision: int | None
    counted_at: float
    counts: Counts


class StoreCounter:
    """Computes `Counts`, and caches them until the tables change."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._checkpoint = CheckpointRepository(database).open_scoring_checkpoint()
        self._cache_entry: _CacheEntry | None = None

    def get_counts(self, *, allow_stale: bool = False) -> Counts:
        """Return the current counts.

        Args:
            allow_stale: Accept counts up to `MAX_STALE_SECONDS` old, so that polling does not slow a busy store.
        """
        revision = self._database.get_revision("records", "runs")
        if entry := self._cache_entry:
            is_unchanged = revision is not None and revision == entry.revision
            if is_unchanged or (allow_stale and time.monotonic() - entry.counted_at < MAX_STALE_SECONDS):
                return entry.counts
        since_ns = self._checkpoint.read_global_position_ns()
        counts = self._database.query_rows(Counts, _COUNT_SQL, since=since_ns, before=self._database.get_time_ns())[0]
        self._cache_entry = _CacheEntry(revision, time.monotonic(), counts)
        return counts

    def count_from_records(self) -> Counts:
        """Return counts that do not rely on the summaries. This reads the key of every span."""
        return self._database.query_rows(Counts, _COUNT_FROM_RECORDS_SQL)[0]


def has_traces(database: Database) -> bool:
    return any(database.query_rows(dict, f"SELECT 1 FROM {table} LIMIT 1") for table in ("records", "runs"))
