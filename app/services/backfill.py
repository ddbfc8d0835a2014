"""Applies the current scorers to stored traces, and stores their scores."""

import time
from dataclasses import dataclass

from tracesieve.schemas.summary import TraceSummary
from tracesieve.services.container import Services
from tracesieve.store import Store

BACKFILL_TIMEOUT_SECONDS = 60
BACKFILL_POLL_INTERVAL_SECONDS = 0.25
# No trace has this fingerprint, so a score that is stored with it counts as stale.
_WITHDRAWN_FINGERPRINT = "withdrawn"


@dataclass
class BackfillResult:
    """Trace counts. `queued` traces have not been checked yet. Judges continue in the background."""

    checked: int
    queued: int
    flagged: int
    awaiting_judges: int


def backfill_scores(services: Services, trace_ids: list[str]) -> BackfillResult:
    """Rescore traces with the configured checks, and queue sampled runs whose judge verdict is missing or an error.

    Waits up to `BACKFILL_TIMEOUT_SECONDS` for the checks. Unknown, expired and unscored traces are ignored.
    """
    store = services.store
    previous_summaries = {
        trace_id: summary
        for trace_id, summary in store.runs.get_summaries(trace_ids).items()
        if not summary.expired and summary.state != "open"
    }
    store.records.add_scores(
        (trace_id, score, _WITHDRAWN_FINGERPRINT)
        for trace_id, summary in previous_summaries.items()
        for score in summary.scores
        if score.kind == "judge" and score.verdict == "error"
    )
    store.records.request_backfill(previous_summaries)
    rescored_summaries = _wait_for_rescoring(store, previous_summaries)
    return BackfillResult(
        checked=len(rescored_summaries),
        queued=len(previous_summaries) - len(rescored_summaries),
        flagged=sum(summary.flagged for summary in rescored_summaries),
        awaiting_judges=sum(summary.awaits_judge for summary in rescored_summaries),
    )


def _wait_for_rescoring(store: Store, previous_summaries: dict[str, TraceSummary]) -> list[TraceSummary]:
    deadline = time.monotonic() + BACKFILL_TIMEOUT_SECONDS
    rescored_summaries: list[TraceSummary] = []
    while len(rescored_summaries) < len(previous_summaries) and time.monotonic() < deadline:
        time.sleep(BACKFILL_POLL_INTERVAL_SECONDS)
        rescored_summaries = [
            summary
            for trace_id, summary in store.runs.get_summaries(list(previous_summaries)).items()
            # The backfill request is a record. `scored_ns` would also advance for a topic or an earlier pass.
            if summary.last_received_ns > previous_summaries[trace_id].last_received_ns
        ]
    return rescored_summaries
