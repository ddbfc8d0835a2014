"""Finds and loads the stored runs from which fixtures are built."""

from collections.abc import Sequence
from dataclasses import replace

from tracesieve.common.errors import UserError
from tracesieve.replay.authoring import compute_request_overlap, extract_customer_pseudonyms
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import Run
from tracesieve.schemas.summary import StoredRun, TraceSummary
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services.container import Services
from tracesieve.services.traces import UNKNOWN_TRACE_MESSAGE, get_scored_summary, iter_runs, list_traces
from tracesieve.store.queries.related_runs import RelatedRun, find_pseudonym_runs, find_session_runs

MAX_CANDIDATE_RUNS = 240
MAX_SESSION_RUNS = 20
MAX_CUSTOMER_RUNS = 4
MAX_SIMILAR_RUNS = 4
MIN_REQUEST_OVERLAP = 0.5


class FixtureSources:
    """Loads each run and answers each query once. It lives for one request, so it never serves an erased run."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._runs_by_id: dict[str, StoredRun | None] = {}
        self._summaries_by_family: dict[tuple[str, str], list[TraceSummary]] = {}
        self._related_ids_by_id: dict[str, list[str]] = {}

    def preload_runs(self, trace_ids: Sequence[str]) -> None:
        """Load runs and their related runs in batches, which is much cheaper than one query for each."""
        runs = self._load_runs([trace_id.strip().lower() for trace_id in trace_ids])
        self._find_related_ids([stored_run.run for stored_run in runs])
        self._load_runs([trace_id for trace_ids in self._related_ids_by_id.values() for trace_id in trace_ids])

    def load_scored_run(self, trace_id: str) -> StoredRun:
        """Return a run, or raise `UserError` if it is unknown or has not been scored."""
        stored_runs = self._load_runs([trace_id.strip().lower()])
        if not stored_runs:
            raise UserError(UNKNOWN_TRACE_MESSAGE)
        if get_scored_summary(stored_runs[0]) is None:
            raise UserError("this trace has not been scored yet. Try again in a few seconds.")
        return stored_runs[0]

    def find_related_runs(self, run: Run) -> list[Run]:
        """Return other runs of the same session, of the same customer, and with a similar request."""
        if run.trace_id not in self._related_ids_by_id:
            self._find_related_ids([run])
        return [stored_run.run for stored_run in self._load_runs(self._related_ids_by_id[run.trace_id])]

    def _find_related_ids(self, runs: list[Run]) -> None:
        store = self._services.store
        digests_by_id = {
            run.trace_id: [
                PSEUDONYM_PATTERN.sub(r"\g<digest>", pseudonym) for pseudonym in extract_customer_pseudonyms(run)
            ]
            for run in runs
        }
        runs_by_session = find_session_runs(store, list({run.session_id for run in runs if run.session_id}))
        runs_by_digest = find_pseudonym_runs(
            store, list({digest for digests in digests_by_id.values() for digest in digests})
        )
        for run in runs:
            session_ids = _select_nearest_ids(run, runs_by_session.get(run.session_id or "", []), MAX_SESSION_RUNS)
            customer_runs = [
                other for digest in digests_by_id[run.trace_id] for other in runs_by_digest.get(digest, [])
            ]
            other_ids = _select_nearest_ids(run, customer_runs, MAX_CUSTOMER_RUNS) or self._find_similar_ids(run)
            self._related_ids_by_id[run.trace_id] = list(dict.fromkeys([*session_ids, *other_ids]))

    def _find_similar_ids(self, run: Run) -> list[str]:
        """Prefer runs that were not flagged, because they made the calls that a corrected agent will make."""
        key = run.service, run.family
        if key not in self._summaries_by_family:
            query = TraceQuery(service=run.service, family=run.family or None, limit=MAX_CANDIDATE_RUNS)
            self._summaries_by_family[key] = list_traces(self._services, query).traces
        request = next((message.text for message in run.messages if message.role == "user"), run.input or "")
        ranked_ids = sorted(
            (-overlap, summary.flagged, abs(summary.start_ns - run.start_ns), summary.trace_id)
            for summary in self._summaries_by_family[key]
            if summary.tools
            and summary.trace_id != run.trace_id
            and (overlap := compute_request_overlap(request, summary.title or summary.input or ""))
            >= MIN_REQUEST_OVERLAP
        )
        return [trace_id for *_, trace_id in ranked_ids[:MAX_SIMILAR_RUNS]]

    def _load_runs(self, trace_ids: Sequence[str]) -> list[StoredRun]:
        missing_ids = [trace_id for trace_id in dict.fromkeys(trace_ids) if trace_id not in self._runs_by_id]
        self._runs_by_id |= dict.fromkeys(missing_ids)
        for stored_run in iter_runs(self._services, missing_ids):
            # The spans are much larger than the run, and are not needed.
            self._runs_by_id[stored_run.run.trace_id] = replace(stored_run, spans=[], logs=[])
        return [run for trace_id in trace_ids if (run := self._runs_by_id[trace_id])]


def _select_nearest_ids(run: Run, candidates: list[RelatedRun], count: int) -> list[str]:
    """Return the ids of up to `count` other runs of the same service, nearest in time to `run` first."""
    candidates = sorted(candidates, key=lambda other: abs(other.start_ns - run.start_ns))
    trace_ids = (
        other.trace_id for other in candidates if other.service == run.service and other.trace_id != run.trace_id
    )
    return list(dict.fromkeys(trace_ids))[:count]
