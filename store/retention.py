"""Retention: an expired run loses its records and its text, but keeps the verdicts and weights that rates need."""

from dataclasses import dataclass, replace

import msgspec

from tracesieve.common.json_encoding import encode_json_text
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store.connection.base import Database
from tracesieve.store.deletion import MAX_IDS_PER_STATEMENT, mask_traces, purge_masked_rows


@dataclass(frozen=True)
class RetentionCutoffs:
    """A run expires if its last record is older than `kept_ns` (if sampling kept the run) or `other_ns` (if not)."""

    kept_ns: int
    other_ns: int


def expire_runs(database: Database, cutoffs: RetentionCutoffs, limit: int = MAX_IDS_PER_STATEMENT) -> int:
    """Expire up to `limit` runs, and return their number. The caller holds `RunTable.amendment_lock`."""
    rows = database.query_rows(
        dict,
        """SELECT * EXCEPT words FROM runs FINAL
        WHERE NOT (expired OR flagged OR reviewed) AND (state != 'open' OR span_count = 0)
            AND last_received_ns < if(keep AND span_count > 0, {kept:UInt64}, {other:UInt64})
        LIMIT {limit:UInt32}""",
        kept=cutoffs.kept_ns,
        other=cutoffs.other_ns,
        limit=limit,
    )
    if not rows:
        return 0
    # A decision or a late span that scoring has not yet seen may be a reason to keep the run.
    latest_rows = database.query_rows(
        dict,
        """SELECT trace_id, max(received_ns) AS latest_ns FROM records
        PREWHERE trace_id IN {ids:Array(String)} GROUP BY trace_id""",
        ids=[row["trace_id"] for row in rows],
    )
    latest_ns = {row["trace_id"]: row["latest_ns"] for row in latest_rows}
    rows = [row for row in rows if latest_ns.get(row["trace_id"], 0) <= row["last_received_ns"]]
    for row in rows:
        # Adding 1 ns supersedes the row, and keeps the run in the period in which it was scored.
        row |= {"scored_ns": row["scored_ns"] + 1, "expired": True, "awaits_judge": False}
        summary = strip_summary_text(msgspec.json.decode(row["body"], type=TraceSummary))
        row |= {"session_id": "", "response_ids": [], "body": encode_json_text(summary)}
    database.insert_rows("runs", [row for row in rows if row["span_count"]])
    _mask_content(database, [row["trace_id"] for row in rows])
    return len(rows)


def delete_expired_records(database: Database, limit: int = MAX_IDS_PER_STATEMENT) -> int:
    """Delete the records of up to `limit` expired runs, and return the number of runs.

    Such records arrived after the run expired, or were left behind by a crash.
    """
    rows = database.query_rows(
        dict,
        """SELECT DISTINCT trace_id FROM records
        WHERE trace_id IN (SELECT trace_id FROM runs FINAL WHERE expired) LIMIT {limit:UInt32}""",
        limit=limit,
    )
    _mask_content(database, [row["trace_id"] for row in rows])
    return len(rows)


def reclaim_disk_space(database: Database) -> None:
    """Rewrite every part that contained an expired run. This is expensive, so call it once after a batch."""
    for table in ("runs", "records"):
        purge_masked_rows(database, table)


def _mask_content(database: Database, trace_ids: list[str]) -> None:
    mask_traces(database, "runs", trace_ids, "NOT expired")
    mask_traces(database, "records", trace_ids)


def strip_summary_text(summary: TraceSummary) -> TraceSummary:
    """Return what remains of `summary` once it has expired."""
    return replace(
        summary,
        expired=True,
        awaits_judge=False,
        name="",
        title=None,
        failure_evidence=[],
        input=None,
        output=None,
        session_id=None,
        user_id=None,
        response_ids=[],
        attributes={},
        findings=[replace(finding, template="", title="", error="") for finding in summary.findings],
        scores=[_strip_score_text(score) for score in summary.scores],
    )


def _strip_score_text(score: Score) -> Score:
    judgement = score.judgement and replace(
        score.judgement, criteria=[replace(criterion, reason="") for criterion in score.judgement.criteria]
    )
    return replace(score, reason="", label=None, details={}, span_ids=[], calls=[], judgement=judgement)
