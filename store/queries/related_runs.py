"""Finds the runs of many sessions or pseudonyms at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tracesieve.common.batches import split_into_batches
from tracesieve.store import Store

MAX_RUNS_PER_KEY = 240
MAX_TOKENS_PER_QUERY = 64  # The limit of hasAnyTokens.


@dataclass(slots=True)
class RelatedRun:
    """A run that has the session id or the digest `key`. It may have been erased since."""

    key: str
    trace_id: str
    start_ns: int
    service: str


def find_session_runs(store: Store, session_ids: Sequence[str]) -> dict[str, list[RelatedRun]]:
    """Return the latest runs of each of `session_ids`."""
    return _query_runs(store, "session_id", "session_id IN {keys:Array(String)}", session_ids) if session_ids else {}


def find_pseudonym_runs(store: Store, digests: Sequence[str]) -> dict[str, list[RelatedRun]]:
    """Return the latest runs with tool calls that mention each of the pseudonym `digests`."""
    key_sql = "arrayJoin(arrayFilter(digest -> position(words, digest) > 0, {keys:Array(String)}))"
    condition = "hasAnyTokens(words, {keys:Array(String)}) AND notEmpty(tools)"
    runs_by_digest: dict[str, list[RelatedRun]] = {}
    for batch in split_into_batches(digests, MAX_TOKENS_PER_QUERY):
        runs_by_digest |= _query_runs(store, key_sql, condition, batch)
    return runs_by_digest


def _query_runs(store: Store, key_sql: str, condition: str, keys: Sequence[str]) -> dict[str, list[RelatedRun]]:
    sql = f"""SELECT DISTINCT {key_sql} AS key, trace_id, start_ns, service FROM runs WHERE {condition}
        ORDER BY start_ns DESC LIMIT {MAX_RUNS_PER_KEY} BY key"""
    runs_by_key = defaultdict(list)
    for run in store.database.query_rows(RelatedRun, sql, keys=list(keys)):
        runs_by_key[run.key].append(run)
    return runs_by_key
