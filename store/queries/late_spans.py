"""Queries for the runs of a service whose spans arrive after their run has settled."""

from tracesieve.schemas.summary import TraceSummary
from tracesieve.store.connection.base import Database
from tracesieve.store.queries.weights import IS_FINISHED_SQL
from tracesieve.store.runs import RunTable, SummaryPage


def list_settled_runs(database: Database, service: str, since_ns: int, before_ns: int, limit: int) -> SummaryPage:
    """Return a page of about `limit` runs of `service` that settled in `[since_ns, before_ns)`, as last scored."""
    summaries = RunTable(database).query_summaries(
        """SELECT body FROM runs FINAL WHERE service = {service:String} AND is_agent_run AND span_count > 0
        AND scored_ns >= {since:UInt64} AND settled_ns >= {since:UInt64} AND settled_ns < {before:UInt64}
        ORDER BY settled_ns LIMIT {limit:UInt32} WITH TIES""",
        service=service,
        since=max(1, since_ns),
        before=before_ns,
        limit=limit,
    )
    return SummaryPage(summaries, summaries[-1].settled_ns + 1 if len(summaries) >= limit else before_ns)


def list_counted_runs(
    database: Database, scope: tuple[str, str, str | None], settled_before_ns: int, rootless_before_ns: int, limit: int
) -> list[TraceSummary]:
    """Return the latest runs that the monitors have counted, as last scored.

    Args:
        database: The database to query.
        scope: The service, family and version of the runs.
        settled_before_ns: The exclusive upper bound of `settled_ns`.
        rootless_before_ns: The exclusive upper bound of `scored_ns` for runs without a root span.
        limit: The maximum number of runs.
    """
    service, family, version = scope
    return RunTable(database).query_summaries(
        f"""SELECT body FROM runs FINAL WHERE service = {{service:String}} AND family = {{family:String}}
        AND version = {{version:String}} AND is_agent_run AND span_count > 0
        AND if(settled_ns > 0, settled_ns < {{settled:UInt64}}, {IS_FINISHED_SQL} AND scored_ns < {{rootless:UInt64}})
        ORDER BY if(settled_ns > 0, settled_ns, scored_ns) DESC LIMIT {{limit:UInt32}}""",
        service=service,
        family=family,
        version=version or "",
        settled=settled_before_ns,
        rootless=rootless_before_ns,
        limit=limit,
    )
