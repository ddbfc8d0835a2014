"""Attaches a session's scores to its runs, including those that an exporter was still holding when they were posted."""

from collections import defaultdict
from collections.abc import Sequence

from tracesieve.common.jobs import Job
from tracesieve.common.time_units import NS_PER_MINUTE, NS_PER_SECOND
from tracesieve.schemas.score import Score
from tracesieve.store import Store
from tracesieve.store.repositories.session_scores import SessionRun, SessionScore

POLL_SECONDS = 5.0
ARRIVAL_TIMEOUT_NS = 15 * NS_PER_MINUTE
# Covers a summary that was being written while a score was posted.
_OVERLAP_NS = 10 * NS_PER_SECOND


def match_session_runs(
    store: Store, scores: Sequence[SessionScore], scored_since_ns: int = 0
) -> list[tuple[str, Score]]:
    """Pair each of `scores` with the trace id of each run that it applies to.

    Args:
        store: The store to read.
        scores: Scores of sessions.
        scored_since_ns: If not 0, only runs that were scored from then on and may have been
            missed when the score was posted are paired.
    """
    scores_by_session: dict[str, list[SessionScore]] = defaultdict(list)
    for item in scores:
        scores_by_session[item.session_id].append(item)
    return [
        (run.trace_id, item.score)
        for run in store.session_scores.list_session_runs(list(scores_by_session), scored_since_ns)
        for item in scores_by_session[run.session_id]
        if not scored_since_ns or _is_late_run(run, item)
    ]


def _is_late_run(run: SessionRun, item: SessionScore) -> bool:
    """Return whether `run` started before the score was posted, but was not scored until about then."""
    return run.start_ns <= item.posted_ns and (not run.settled_ns or run.settled_ns >= item.posted_ns - _OVERLAP_NS)


class SessionScoreJob(Job):
    """Attaches scores to the runs that arrive within `ARRIVAL_TIMEOUT_NS`. It must run in exactly one process."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._revision: int | None = None
        self._cursor_ns = 1
        self._next_deletion_ns = 0

    def run_iteration(self) -> float:
        store = self._store
        revision, watermark_ns = store.database.get_revision("runs"), store.database.get_watermark_ns()
        if revision is None or revision != self._revision:
            scores = store.session_scores.list_scores()
            since_ns = max(1, self._cursor_ns - _OVERLAP_NS)
            pairs = match_session_runs(store, scores, since_ns)
            summaries = store.runs.get_summaries([trace_id for trace_id, _ in pairs]) if pairs else {}
            scored_pairs = {
                (trace_id, score.scorer)
                for trace_id, summary in summaries.items()
                for score in summary.scores
                if score.kind == "outside"
            }
            store.records.add_scores(
                (trace_id, score, None)
                for trace_id, score in pairs
                if trace_id in summaries
                and summaries[trace_id].state != "open"
                and (trace_id, score.scorer) not in scored_pairs
            )
            self._revision, self._cursor_ns = revision, watermark_ns
        if watermark_ns >= self._next_deletion_ns:
            store.session_scores.delete_scores_before(watermark_ns - ARRIVAL_TIMEOUT_NS)
            self._next_deletion_ns = watermark_ns + ARRIVAL_TIMEOUT_NS
        return POLL_SECONDS
