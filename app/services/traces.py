"""Lists, counts and loads traces."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields

from tracesieve.schemas.run import Run
from tracesieve.schemas.score import has_flagging_score
from tracesieve.schemas.scored_run import ScoredRun
from tracesieve.schemas.span import Log, Span
from tracesieve.schemas.summary import SamplingDecision, StoredRun, TraceState, TraceSummary
from tracesieve.schemas.trace_query import Facets, TraceCount, TracePage, TraceQuery
from tracesieve.services.container import Services
from tracesieve.services.errors import NotFoundError
from tracesieve.services.people.search_scope import resolve_search_scope
from tracesieve.store.queries import traces as trace_queries
from tracesieve.store.queries.counts import Counts
from tracesieve.store.records import SpanWithLogs as SpanWithLogs
from tracesieve.store.records import read_span

LOAD_BATCH_SIZE = 100
TRACE_ID_PATTERN = r"^[0-9a-fA-F]{32}$"
UNKNOWN_TRACE_MESSAGE = "no trace has this id. It is 32 hex digits, as `tracesieve traces list` shows them."


@dataclass(frozen=True)
class StoreStats(Counts):
    """Distinct counts of what is queryable. `problems` is present only if the store is known to be incomplete."""

    problems: list[str] | None = None


@dataclass(kw_only=True)
class TraceDetail(ScoredRun):
    """A scored run with its source spans and logs."""

    state: TraceState
    llm_calls: int
    sampling: SamplingDecision | None
    failure_evidence: list[str]
    spans: list[Span]
    logs: list[Log]


def list_traces(services: Services, query: TraceQuery) -> TracePage:
    return trace_queries.list_traces(services.store, query, resolve_search_scope(services, query.q or ""))


def count_traces(services: Services, query: TraceQuery) -> TraceCount:
    return trace_queries.count_traces(services.store, query, resolve_search_scope(services, query.q or ""))


def list_and_count_traces(services: Services, query: TraceQuery) -> tuple[TracePage, TraceCount]:
    return trace_queries.list_and_count_traces(services.store, query, resolve_search_scope(services, query.q or ""))


def get_facets(services: Services) -> Facets:
    return trace_queries.get_facets(services.store)


def get_store_stats(services: Services) -> StoreStats:
    """Count the stored spans and traces. During ingestion the counts may come from a cache, to save CPU time."""
    counter = services.store.counter
    if problems := services.store.integrity.list_problems():
        return StoreStats(**asdict(counter.count_from_records()), problems=problems)
    return StoreStats(**asdict(counter.get_counts(allow_stale=services.ingest.admission.is_busy)))


def get_summaries(services: Services, trace_ids: Sequence[str]) -> dict[str, TraceSummary]:
    """Return the summaries by trace id, omitting ids that have none."""
    return services.store.runs.get_summaries(trace_ids)


def find_run(services: Services, trace_id: str) -> StoredRun | None:
    """Load one trace, or return None. For many traces, `iter_runs` is much faster."""
    return next(services.run_loader.load_runs([trace_id.lower()]), None)


def load_run(services: Services, trace_id: str) -> StoredRun:
    """Load one trace. Raise `NotFoundError` if it is unknown or retention has removed its content."""
    if stored_run := find_run(services, trace_id):
        return stored_run
    if any(summary.expired for summary in get_summaries(services, [trace_id.lower()]).values()):
        raise NotFoundError("retention has removed this trace's content. Only its verdicts are left.")
    raise NotFoundError(UNKNOWN_TRACE_MESSAGE)


def iter_runs(services: Services, trace_ids: Sequence[str]) -> Iterator[StoredRun]:
    """Yield the runs in the order of `trace_ids`, loading them in batches. Unknown and expired traces are skipped."""
    for start in range(0, len(trace_ids), LOAD_BATCH_SIZE):
        batch_ids = trace_ids[start : start + LOAD_BATCH_SIZE]
        runs_by_id = {stored_run.run.trace_id: stored_run for stored_run in services.run_loader.load_runs(batch_ids)}
        yield from (runs_by_id[trace_id] for trace_id in dict.fromkeys(batch_ids) if trace_id in runs_by_id)


def load_span(services: Services, trace_id: str, span_id: str) -> SpanWithLogs:
    """Load one span with its log records, or raise `NotFoundError`."""
    store = services.store
    if services.store.erasures.find_erased_ids([trace_id.lower()]):
        raise NotFoundError(UNKNOWN_TRACE_MESSAGE)
    if span_with_logs := read_span(store.database, trace_id.lower(), span_id.lower(), store.records.scrubber_factory):
        return span_with_logs
    stored_run = find_run(services, trace_id)  # A span that is derived from log records is not stored.
    for span in stored_run.spans if stored_run else ():
        if span.span_id == span_id.lower():
            return SpanWithLogs(span, [])
    raise NotFoundError("this trace has no span with this id.")


def get_scored_summary(stored_run: StoredRun) -> TraceSummary | None:
    """Return the run's summary, or None if the trace has not been scored yet."""
    summary = stored_run.summary
    return summary if summary and summary.state != "open" else None


def build_scored_run(stored_run: StoredRun) -> ScoredRun:
    scored_run = ScoredRun(
        **{field.name: getattr(stored_run.run, field.name) for field in fields(Run)},
        scores=stored_run.scores,
        decisions=stored_run.decisions,
        flagged=has_flagging_score(stored_run.scores),
    )
    if summary := stored_run.summary:
        scored_run.title, scored_run.topic = summary.title, summary.topic
        scored_run.failure_probability = summary.failure_probability
    return scored_run


def build_trace_detail(stored_run: StoredRun) -> TraceDetail:
    scored_run, summary = build_scored_run(stored_run), get_scored_summary(stored_run)
    return TraceDetail(
        **{field.name: getattr(scored_run, field.name) for field in fields(ScoredRun)},
        state=summary.state if summary else "open",
        llm_calls=len(stored_run.run.model_calls),
        sampling=summary.sampling if summary else None,
        failure_evidence=summary.failure_evidence if summary else [],
        spans=stored_run.spans,
        logs=stored_run.logs,
    )
