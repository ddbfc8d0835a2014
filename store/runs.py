"""The `runs` table, which holds one summary per trace."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import msgspec

from tracesieve.common.batches import split_into_batches
from tracesieve.common.time_units import NS_PER_MILLISECOND
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store.connection.base import SINGLE_THREAD_SETTINGS_SQL, Database
from tracesieve.store.retention import strip_summary_text

MAX_TOKEN_COUNT = 2**63 - 1
_ROWS_PER_AMENDMENT = 1000
PRIMARY_KEY_FILTER_SQL = "start_ns IN {starts:Array(UInt64)} AND trace_id IN {ids:Array(String)}"
_summary_decoder = msgspec.json.Decoder(TraceSummary)


class RunKey(Protocol):
    """The primary key of a row."""

    start_ns: int
    trace_id: str


@dataclass(slots=True)
class RowKey:
    """A `RunKey` as the result of a query."""

    start_ns: int
    trace_id: str


@dataclass(slots=True)
class SummaryUpdate:
    """A summary to write, the run's searchable text, and the `previous` summary that it replaces, if any."""

    summary: TraceSummary
    search_text: str = ""
    previous: TraceSummary | None = None


@dataclass(slots=True)
class SummaryPage:
    """A page of summaries, and the cursor for the next page."""

    summaries: list[TraceSummary]
    cursor_ns: int


class RunTable:
    """Reads and writes summaries.

    Attributes:
        amendment_lock: Held by whatever rewrites a row with the next version. Otherwise an amendment that began before
            retention expired the run would tie with the expired row, and bring its text back.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self.amendment_lock = threading.Lock()

    def put_summaries(self, updates: Sequence[SummaryUpdate]) -> None:
        """Write the summaries atomically, setting their `scored_ns` and, the first time, `settled_ns`."""
        with self._database.reserve_timestamp() as timestamp_ns:
            rows: list[dict[str, Any]] = []
            for update in updates:
                summary, previous = update.summary, update.previous
                summary.scored_ns = timestamp_ns
                if previous and previous.settled_ns:
                    summary.settled_ns = previous.settled_ns
                else:
                    summary.settled_ns = timestamp_ns if summary.state == "complete" else 0
                rows.append(_build_row(summary, update.search_text))
                if previous and previous.start_ns != summary.start_ns:
                    # `start_ns` is part of the primary key, so the previous row needs a tombstone.
                    rows.append(
                        {
                            "start_ns": previous.start_ns,
                            "trace_id": previous.trace_id,
                            "scored_ns": timestamp_ns,
                            "deleted": 1,
                        }
                    )
            self._database.insert_rows("runs", rows)

    def amend_summaries(self, keys: Sequence[RunKey], amend: Callable[[TraceSummary], None]) -> None:
        """Change the title, topic, prediction or findings of stored runs without scoring them again.

        Each new row is 1 ns newer than the row that it replaces. So it loses to any concurrent scoring, and readers
        that follow `scored_ns` do not see the run again. Only the leader process may call this.

        Args:
            keys: The runs to amend.
            amend: Modifies a run's current summary in place.
        """
        for batch in split_into_batches(keys, _ROWS_PER_AMENDMENT):
            parameters = build_key_parameters(batch)
            with self.amendment_lock:
                sql = f"SELECT scored_ns, words, body FROM runs FINAL WHERE {PRIMARY_KEY_FILTER_SQL}"
                rows = []
                for row in self._database.query_rows(dict, sql, **parameters):
                    summary = _summary_decoder.decode(row["body"])
                    amend(summary)
                    if summary.expired:  # It may have expired since the caller read its text.
                        summary = strip_summary_text(summary)
                    summary.scored_ns = row["scored_ns"] + 1
                    rows.append(_build_row(summary, row["words"]))
                self._database.insert_rows("runs", rows)

    def set_topics(self, keys: Sequence[RunKey], topic_ids: Mapping[str, str]) -> None:
        """Set each run's topic from `topic_ids`, by trace id, as `amend_summaries` would.

        The rows stay inside ClickHouse, which takes a third of the CPU time. The new fields are appended to the body,
        where the last of two equal keys wins, because `JSONMergePatch` would round the other numbers.
        """
        sql = f"""INSERT INTO runs
            WITH transform(trace_id, {{ids:Array(String)}}, {{topics:Array(String)}}, '') AS new_topic
            SELECT * REPLACE (new_topic AS topic, scored_ns + 1 AS scored_ns, concat(left(body, -1),
                ',"topic":', toJSONString(new_topic), ',"scored_ns":', toString(scored_ns + 1), '}}') AS body)
            FROM runs FINAL WHERE {PRIMARY_KEY_FILTER_SQL} AND NOT expired
            SETTINGS prefer_column_name_to_alias = 1"""
        for batch in split_into_batches(keys, _ROWS_PER_AMENDMENT):
            parameters = build_key_parameters(batch)
            topics = [topic_ids[trace_id] for trace_id in parameters["ids"]]
            with self.amendment_lock:
                self._database.execute_command(sql, "runs", topics=topics, **parameters)

    def get_summaries(self, trace_ids: Sequence[str]) -> dict[str, TraceSummary]:
        """Return the latest summary of each of `trace_ids` that has one."""
        summaries = self.query_summaries(
            f"""SELECT body FROM runs PREWHERE trace_id IN {{ids:Array(String)}}
            ORDER BY scored_ns DESC, deleted LIMIT 1 BY trace_id {SINGLE_THREAD_SETTINGS_SQL}""",
            ids=list(trace_ids),
        )
        return {summary.trace_id: summary for summary in summaries}

    def list_summaries(self, keys: Sequence[RunKey]) -> list[TraceSummary]:
        """Return the latest summary under each of `keys`. This is faster than a search by trace id."""
        return self.query_summaries(
            f"""SELECT body FROM runs PREWHERE {PRIMARY_KEY_FILTER_SQL}
            ORDER BY scored_ns DESC, deleted LIMIT 1 BY trace_id""",
            **build_key_parameters(keys),
        )

    def list_scored_between(self, since_ns: int, before_ns: int, condition: str, limit: int) -> SummaryPage:
        """Return about `limit` summaries that were last scored in `[since_ns, before_ns)`, oldest first.

        `condition` is an SQL expression, so only the store package may call this.
        """
        summaries = self.query_summaries(
            f"""SELECT body FROM runs FINAL
            WHERE scored_ns >= {{since:UInt64}} AND scored_ns < {{before:UInt64}} AND {condition}
            ORDER BY intDiv(scored_ns, {NS_PER_MILLISECOND}) LIMIT {{limit:UInt32}} WITH TIES""",
            since=since_ns,
            before=before_ns,
            limit=limit,
        )
        summaries.sort(key=lambda summary: summary.scored_ns)
        if len(summaries) < limit:
            return SummaryPage(summaries, max(before_ns, since_ns))
        # A page ends on a whole millisecond, so that it does not separate amended rows from the rest of their commit.
        next_millisecond = summaries[-1].scored_ns // NS_PER_MILLISECOND + 1
        return SummaryPage(summaries, min(before_ns, next_millisecond * NS_PER_MILLISECOND))

    def find_by_response_ids(self, response_ids: Sequence[str], since_ns: int) -> list[TraceSummary]:
        """Return the summaries scored from `since_ns` on that contain one of these model response ids."""
        return self.query_summaries(
            """SELECT body FROM runs FINAL
            WHERE scored_ns >= {since:UInt64} AND hasAny(response_ids, {ids:Array(String)})""",
            ids=list(response_ids),
            since=since_ns,
        )

    def query_summaries(self, sql: str, /, **parameters: Any) -> list[TraceSummary]:
        """Decode the rows of a query that selects `body`. Only the store package may call this."""
        return self._database.query_bodies(TraceSummary, sql, **parameters)  # A tombstone has no body.


def build_key_parameters(keys: Sequence[RunKey]) -> dict[str, Any]:
    """Return the parameters of `PRIMARY_KEY_FILTER_SQL` for `keys`."""
    return {"starts": [key.start_ns for key in keys], "ids": [key.trace_id for key in keys]}


def _build_row(summary: TraceSummary, search_text: str) -> dict[str, Any]:
    sampling, scores = summary.sampling, summary.scores
    return {
        "start_ns": summary.start_ns,
        "trace_id": summary.trace_id,
        "scored_ns": summary.scored_ns,
        "settled_ns": summary.settled_ns,
        "last_received_ns": summary.last_received_ns,
        "state": summary.state,
        "is_agent_run": summary.is_agent_run,
        "service": summary.service,
        "version": summary.version or "",
        "family": summary.family,
        "session_id": summary.session_id or "",
        "duration_seconds": summary.duration_seconds,
        "span_count": summary.span_count,
        "tokens": min(MAX_TOKEN_COUNT, max(0, (summary.input_tokens or 0) + (summary.output_tokens or 0))),
        "cost": summary.cost,
        "error": summary.error,
        "flagged": summary.flagged,
        "reviewed": summary.reviewed,
        "awaits_judge": summary.awaits_judge,
        "expired": summary.expired,
        "tools": summary.tools,
        "response_ids": summary.response_ids,
        "passed": [score.scorer for score in scores if score.verdict == "pass"],
        "failed": [score.scorer for score in scores if score.verdict == "fail"],
        "errored": [score.scorer for score in scores if score.verdict == "error"],
        "failed_stages": sorted({score.stage for score in scores if score.verdict == "fail"}),
        "rule": sampling.rule,
        "policy_version": sampling.policy_version,
        "weight": 1 / (sampling.upstream_probability or 1),
        "judge": sampling.judge,
        "judge_probability": sampling.judge_probability,
        "keep": sampling.keep,
        "topic": summary.topic or "",
        "failure_probability": summary.failure_probability,
        "issues": [finding.issue for finding in summary.findings],
        "components": [f"{name}={version}" for name, version in summary.versions.items()],
        "words": search_text,
        "body": summary,
    }
