"""Tells a backfill of a whole period from one of hand-picked runs, whose verdicts are no sample and enter no rate."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from tracesieve.common.json_encoding import encode_json_text
from tracesieve.schemas.trace_query import MAX_TIMESTAMP_NS
from tracesieve.store.connection.base import Database
from tracesieve.store.queries.extents import build_extent_sql, list_extents

# A selection that covers this fraction of a set of runs stands for all of them.
MIN_COVERAGE = 0.95
# Fewer runs than this can be adjacent by chance.
MIN_RUNS_PER_PERIOD = 20

NO_SCORERS_SQL = "emptyArrayString()"
_KEY_SQL = "cityHash64(service, family, version, late_scorer)"
# Superseded rows need no FINAL, because a run's late scorers are never removed.
_LIST_BACKFILLS_SQL = f"""SELECT service, family, version, late_scorer AS scorer, {_KEY_SQL} AS key,
    uniqMerge(starts) AS run_count, min(first_start_ns) AS first_ns, max(last_start_ns) AS last_ns
FROM (
    SELECT service, family, version, late_scorers, uniqState(start_ns, trace_id) AS starts,
        min(start_ns) AS first_start_ns, max(start_ns) AS last_start_ns
    FROM runs PREWHERE notEmpty(late_scorers) GROUP BY service, family, version, late_scorers)
ARRAY JOIN late_scorers AS late_scorer GROUP BY service, family, version, late_scorer"""
# The body also has the scores that were not applicable, and those of the scorer's earlier versions.
_COVERAGE_SQL = """SELECT avg(has(late_scorers, {scorer:String}) OR position(body, {member:String}) > 0) AS coverage
FROM runs FINAL WHERE service = {service:String} AND family = {family:String} AND version = {version:String}
    AND start_ns BETWEEN {first:UInt64} AND {last:UInt64} AND is_agent_run AND state = 'complete' AND NOT expired"""


@dataclass(frozen=True, slots=True)
class _Backfill:
    """The runs of one version of a family to which one scorer was applied after they had settled."""

    service: str
    family: str
    version: str
    scorer: str
    key: int
    run_count: int
    first_ns: int
    last_ns: int


# Measuring coverage reads every summary of the period, so it is repeated only when a backfill has changed.
_coverage_cache: WeakKeyDictionary[Database, dict[_Backfill, bool]] = WeakKeyDictionary()


def build_hand_picked_sql(database: Database) -> str:
    """Return an SQL expression over `runs`: the names of the scorers that graded the run in a hand-picked backfill."""
    if not list_extents(database, build_extent_sql(["arrayJoin(late_scorers)"])):
        return NO_SCORERS_SQL
    cached = _coverage_cache.get(database, {})
    _coverage_cache[database] = is_covered = {
        backfill: cached[backfill] if backfill in cached else _covers_period(database, backfill)
        for backfill in database.query_rows(_Backfill, _LIST_BACKFILLS_SQL)
    }
    if keys := [backfill.key for backfill in is_covered if not is_covered[backfill]]:
        return f"arrayFilter(late_scorer -> has({keys}::Array(UInt64), {_KEY_SQL}), late_scorers)"
    return NO_SCORERS_SQL


def _covers_period(database: Database, backfill: _Backfill) -> bool:
    is_period = backfill.run_count >= MIN_RUNS_PER_PERIOD
    (row,) = database.query_rows(
        dict,
        _COVERAGE_SQL,
        service=backfill.service,
        family=backfill.family,
        version=backfill.version,
        scorer=backfill.scorer,
        member=f'"scorer":{encode_json_text(backfill.scorer)}',
        first=backfill.first_ns if is_period else 0,
        last=backfill.last_ns if is_period else MAX_TIMESTAMP_NS,
    )
    return row["coverage"] is None or row["coverage"] >= MIN_COVERAGE
