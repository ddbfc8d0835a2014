"""Queries for the failure predictor: its labelled runs, and the runs whose probability must be set or cleared."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from tracesieve.common.time_units import NS_PER_MILLISECOND
from tracesieve.schemas.summary import SamplingDecision
from tracesieve.store import Database, Store
from tracesieve.store.queries.weights import IS_FINISHED_SQL, RUN_WEIGHT_SQL

FamilyKey = tuple[str, str]
"""A service and a family."""

_IS_PREDICTABLE_SQL = f"is_agent_run AND {IS_FINISHED_SQL} AND span_count > 0 AND NOT expired"
_FAMILY_SQL = "service = {service:String} AND family = {family:String}"
_SELECT_SQL = "SELECT trace_id, start_ns, span_count, failure_probability FROM runs FINAL"


@dataclass(slots=True)
class PredictedRun:
    trace_id: str
    start_ns: int
    span_count: int
    failure_probability: float | None


class LabelScore(msgspec.Struct, gc=False):
    scorer: str
    verdict: str
    kind: str = "check"


class LabelledRun(msgspec.Struct):
    """The fields of a `TraceSummary` that a label needs. Decoding all of them takes several times as long."""

    trace_id: str
    session_id: str | None = None
    span_count: int = 0
    flagged: bool = False
    reviewed: bool = False
    scores: list[LabelScore] = []
    sampling: SamplingDecision = msgspec.field(default_factory=SamplingDecision)


def get_label_fingerprints(database: Database) -> dict[FamilyKey, str]:
    """Return, for each family that may have labels, a value that changes when they do. Amendments do not change it."""
    sql = f"""SELECT service, family, uniqExact(trace_id) AS run_count,
            intDiv(max(scored_ns), {NS_PER_MILLISECOND}) AS latest_millisecond
        FROM runs PREWHERE may_have_label WHERE {_IS_PREDICTABLE_SQL} GROUP BY service, family"""
    rows = database.query_rows(dict, sql)
    return {(row["service"], row["family"]): f"{row['run_count']}/{row['latest_millisecond']}" for row in rows}


def list_labelled_runs(store: Store, key: FamilyKey, limit: int) -> list[LabelledRun]:
    """Return the `limit` newest runs of a family that have a review decision or an outside score."""
    return store.database.query_bodies(
        LabelledRun,
        f"""SELECT body FROM runs FINAL WHERE (start_ns, trace_id) IN (
            SELECT start_ns, trace_id FROM runs FINAL WHERE may_have_label AND {_FAMILY_SQL} AND {_IS_PREDICTABLE_SQL}
            ORDER BY start_ns DESC LIMIT {limit:d})
        ORDER BY start_ns, trace_id""",
        service=key[0],
        family=key[1],
    )


def get_review_rates(database: Database, key: FamilyKey) -> dict[bool, float]:
    """Return the share of a family's runs that have been reviewed, for flagged runs and for the others."""
    sql = f"""SELECT flagged, sumIf({RUN_WEIGHT_SQL}, reviewed) / sum({RUN_WEIGHT_SQL}) AS rate FROM runs FINAL
        WHERE {_FAMILY_SQL} AND is_agent_run AND {IS_FINISHED_SQL} GROUP BY flagged"""
    return {row["flagged"]: row["rate"] for row in database.query_rows(dict, sql, service=key[0], family=key[1])}


def list_predictable_runs(
    database: Database, key: FamilyKey, limit: int, unpredicted_since_ns: int | None = None
) -> list[PredictedRun]:
    """Return the `limit` newest runs of a family that can have a prediction, oldest first.

    Args:
        database: The database to query.
        key: The service and family.
        limit: The maximum number of runs.
        unpredicted_since_ns: If set, only runs that were scored from then on and have no prediction are returned.
    """
    condition = "1" if unpredicted_since_ns is None else "failure_probability IS NULL"
    sql = f"""{_SELECT_SQL} WHERE scored_ns >= {{since:UInt64}} AND {_FAMILY_SQL} AND {_IS_PREDICTABLE_SQL}
        AND {condition} ORDER BY start_ns DESC LIMIT {limit:d}"""
    return database.query_rows(PredictedRun, sql, since=unpredicted_since_ns or 0, service=key[0], family=key[1])[::-1]


def list_orphaned_predictions(
    database: Database, active_keys: Collection[FamilyKey], scored_since_ns: int, limit: int
) -> list[PredictedRun]:
    """Return up to `limit` runs, scored from `scored_since_ns` on, with a prediction and none of `active_keys`."""
    sql = f"""{_SELECT_SQL} WHERE scored_ns >= {{since:UInt64}} AND failure_probability IS NOT NULL
        AND NOT has(arrayZip({{services:Array(String)}}, {{families:Array(String)}}), (service, family))
        LIMIT {limit:d}"""
    services, families = [key[0] for key in active_keys], [key[1] for key in active_keys]
    return database.query_rows(PredictedRun, sql, since=scored_since_ns, services=services, families=families)
