"""The request that the completion detector passes to the trace scorer."""

from dataclasses import dataclass


@dataclass(slots=True)
class ScoringRequest:
    """A request to score one trace.

    Attributes:
        since_ns: The receive time of the oldest record that the trace's stored summary does not cover.
        is_final: Whether to score the trace even if it has no root span.
        is_provisional: Whether the trace is scored for a violation, before its quiet period has ended. It must not
            settle yet, or the monitors would see failed runs ahead of the passed runs of the same time.
        is_backfill: Whether to apply the current scorers although the trace has no new spans.
        is_retry: Whether to repeat the scorers whose error may be temporary.
        has_only_feedback: Whether every uncovered record is a score or a review decision.
    """

    since_ns: int
    is_final: bool = False
    is_backfill: bool = False
    is_retry: bool = False
    has_only_feedback: bool = False
    is_provisional: bool = False
