"""Stores the error of a trace that could not be read or scored, so that it is visible and scoring moves on."""

import logging
from dataclasses import replace

import msgspec

from tracesieve.collector.evaluation.rescoring import SCORING_ERROR_NAME
from tracesieve.common.errors import StoreUnavailableError, WorkerExitedError, WorkerTimeoutError
from tracesieve.common.jobs import describe_failure
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.scorers import ScorerSet
from tracesieve.store import Store
from tracesieve.store.queries.scoring import get_search_texts, get_trace_extent
from tracesieve.store.records import MAX_READ_BYTES
from tracesieve.store.runs import SummaryUpdate
from tracesieve.store.serialization import TraceTooLargeError

logger = logging.getLogger(__name__)

# Each attempt at a trace that hangs a worker delays all the others.
MAX_TIMEOUT_RETRIES = 2
_RESULT_LIMIT_MESSAGE = "Limit for result exceeded"


def record_scoring_error(store: Store, scorers: ScorerSet, trace_id: str, error: Exception) -> list[TraceSummary]:
    """Add an error score to the trace's summary, and return that summary. Its earlier scores are kept.

    Args:
        store: Receives the summary. If it is unavailable, this raises, and the trace stays pending.
        scorers: If they include a critical check, the error is critical too, because that check could not run.
        trace_id: The trace that failed.
        error: What reading or scoring it raised.
    """
    extent = get_trace_extent(store, trace_id)
    if not extent.last_received_ns:
        return []
    try:
        previous = store.runs.get_summaries([trace_id]).get(trace_id)
    except msgspec.DecodeError:
        previous = None
    cause, is_retryable = _describe_error(error)
    score = Score(SCORING_ERROR_NAME, "error", f"the trace could not be scored: {cause}")
    retry_count = previous.scoring.retry_count if previous else 0
    if is_retryable and not (isinstance(error, WorkerTimeoutError) and retry_count >= MAX_TIMEOUT_RETRIES):
        score.details = {"retryable": True}
    if any(check.severity == "critical" for check in scorers.checks):
        score.severity = "critical"
    summary = previous or TraceSummary(trace_id, start_ns=extent.first_received_ns, state="open")
    summary = replace(
        summary,
        state="incomplete" if summary.state == "open" else summary.state,
        span_count=extent.span_count,
        first_received_ns=extent.first_received_ns,
        last_received_ns=extent.last_received_ns,
        awaits_judge=False,
        scores=[*(other for other in summary.scores if other.scorer != SCORING_ERROR_NAME), score],
        scoring=replace(summary.scoring, log_count=None, retry_count=retry_count + 1),
    )
    search_text = get_search_texts(store, [summary]).get(trace_id, "")
    store.runs.put_summaries([SummaryUpdate(summary, search_text, previous)])
    logger.error("%s: %s", trace_id, score.reason)
    return [summary]


def _describe_error(error: Exception) -> tuple[str, bool]:
    """Return the cause, without any of the trace's content, and whether it may be temporary."""
    if isinstance(error, TraceTooLargeError):
        return str(error), False
    if isinstance(error, StoreUnavailableError) and _RESULT_LIMIT_MESSAGE in str(error):
        return f"its stored records exceed {MAX_READ_BYTES >> 20} MiB", False
    is_retryable = isinstance(error, StoreUnavailableError | MemoryError | WorkerExitedError)
    return describe_failure(error), is_retryable
