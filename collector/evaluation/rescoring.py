"""Decides what survives when a run is scored again. Only new spans or a backfill may change a check's verdict."""

from collections.abc import Iterable
from dataclasses import replace

from tracesieve.collector.evaluation.scoring_request import ScoringRequest
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import SPAN_LIMIT_SCORER, Score, format_versioned_name, has_flagging_score
from tracesieve.schemas.span import Trace
from tracesieve.schemas.summary import TraceSummary
from tracesieve.scorers import ScorerSet
from tracesieve.scorers.base import Scorer
from tracesieve.store.records import TraceRecords

# The name of the error score of a trace that could not be read or assembled.
SCORING_ERROR_NAME = "scoring"
_EVALUATION_NAME_ATTRIBUTE = "gen_ai.evaluation.name"


def count_content_logs(trace: Trace) -> int:
    """Count the log records that describe the run, as opposed to evaluation events, which are feedback on it."""
    return sum(_EVALUATION_NAME_ATTRIBUTE not in log.attributes for log in trace.logs)


def can_reuse_checks(previous: TraceSummary, records: TraceRecords, request: ScoringRequest) -> bool:
    """Return whether the check scores of `previous` still stand for the trace in `records`."""
    if previous.state == "open" or request.is_backfill:
        return False
    if any(record.kind not in ("score", "decision") for record, _ in records.scrubbed_records):
        return False  # The earlier reasons may quote a value that has since been identified as personal.
    if any(score.scorer == SCORING_ERROR_NAME and score.verdict == "error" for score in previous.scores):
        return False
    # Spans and logs are only ever added, so equal counts mean equal content.
    return previous.fingerprint == records.fingerprint or (
        previous.span_count == len(records.trace.spans)
        and previous.scoring.log_count in (None, count_content_logs(records.trace))
        and len(records.trace.logs) > count_content_logs(records.trace)
    )


def reuse_check_scores(previous: TraceSummary, run: Run, scorers: ScorerSet, request: ScoringRequest) -> list[Score]:
    """Return the check scores of `previous`. If `request` is a retry, the retryable errors are scored again."""
    scores = {score.scorer: score for score in previous.scores if score.kind == "check"}
    if request.is_retry:
        retryable_names = {name for name, score in scores.items() if score.is_retryable}
        scores |= {score.scorer: score for score in scorers.run_checks(run, retryable_names)}
    return list(scores.values())


def withhold_passes_if_truncated(check_scores: list[Score], records: TraceRecords) -> list[Score]:
    """Turn passes into errors if spans of the trace were rejected, because the checks have not seen those."""
    marker = next((item.score for item in records.scores if item.score.scorer == SPAN_LIMIT_SCORER), None)
    if marker is None or marker.kind != "check":
        return check_scores
    return [
        replace(score, verdict="error", reason=marker.reason) if score.verdict == "pass" else score
        for score in check_scores
    ]


def list_late_scorers(
    previous: TraceSummary, scores: list[Score], pending_judge_ids: list[str], backfilled_scorers: Iterable[Scorer]
) -> list[str]:
    """Return the run's `ScoringState.late_scorers`.

    Args:
        previous: The summary that is being replaced.
        scores: The new scores.
        pending_judge_ids: The versioned names of the judges that the run is now queued for.
        backfilled_scorers: The active scorers, if this is a backfill. It also covers the run for those that skip it.
    """
    if not previous.settled_ns:
        return []
    graded_ids = {
        score.versioned_name for score in previous.scores if score.verdict != "error" or score.kind != "check"
    }
    late_ids = [score.versioned_name for score in scores if score.kind == "check" and score.verdict != "error"]
    if not previous.awaits_judge:
        late_ids += pending_judge_ids
    skipped_scorers = [scorer for scorer in backfilled_scorers if all(score.scorer != scorer.name for score in scores)]
    late_ids += [
        format_versioned_name(scorer.name, scorer.version)
        for scorer in skipped_scorers
        if scorer.kind == "check" or not previous.awaits_judge
    ]
    return list(dict.fromkeys([*previous.scoring.late_scorers, *(name for name in late_ids if name not in graded_ids)]))


def record_late_spans(summary: TraceSummary, previous: TraceSummary) -> None:
    """Note in `summary.scoring` when spans arrived since `previous`, and which check verdicts they changed."""
    scoring, earlier = summary.scoring, previous.scoring
    scoring.late_span_ns, scoring.correction_count = earlier.late_span_ns, earlier.correction_count
    scoring.corrected_checks = earlier.corrected_checks
    if summary.span_count == previous.span_count and earlier.log_count in (None, scoring.log_count):
        return
    if previous.settled_ns:
        scoring.late_span_ns = summary.last_received_ns
    verdicts = {score.versioned_name: score.verdict for score in previous.scores if score.verdict != "error"}
    changed_names = {
        score.scorer
        for score in summary.scores
        if score.kind == "check" and verdicts.get(score.versioned_name, score.verdict) != score.verdict
    }
    if changed_names:
        scoring.corrected_checks = sorted(changed_names.union(earlier.corrected_checks))
        scoring.correction_count += 1


def apply_feedback(previous: TraceSummary, feedback: TraceRecords) -> TraceSummary | None:
    """Return `previous` with the outside scores in `feedback`, or None if updating it needs the trace's spans.

    Args:
        previous: The trace's current summary.
        feedback: The trace's scores and decisions, without its spans.
    """
    scores = {(score.kind, score.scorer): score for score in previous.scores}
    for attached in feedback.scores:
        key = (attached.score.kind, attached.score.scorer)
        if attached.score.kind == "outside":
            scores[key] = attached.score
        elif key not in scores or attached.score.kind == "check":
            return None
    is_flagged = has_flagging_score(scores.values())
    changes_sampling = (is_flagged, bool(feedback.decisions)) != (previous.flagged, previous.reviewed)
    if changes_sampling or previous.awaits_judge or feedback.scrubbed_records:
        return None
    last_received_ns = max(previous.last_received_ns, feedback.last_received_ns)
    return replace(previous, scores=list(scores.values()), last_received_ns=last_received_ns)
