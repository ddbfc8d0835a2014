"""Derives training labels from reviewers' decisions and outside scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from tracesieve.common.matching import matches_glob
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.store import Store
from tracesieve.store.queries.predictions import FamilyKey, LabelledRun, get_review_rates, list_labelled_runs

# Training time grows with the cube of this number.
MAX_LABELS = 2000


@dataclass(frozen=True, slots=True)
class Label:
    """Whether one run failed.

    Attributes:
        session: The session id, or the trace id of a run without one.
        weight: The number of runs that it represents.
    """

    trace_id: str
    span_count: int
    session: str
    failed: bool
    weight: float


def list_labels(store: Store, key: FamilyKey, label_scorers: Sequence[str]) -> list[Label]:
    """Return the labels of a family's newest `MAX_LABELS` labelled runs. A reviewer overrides an outside score.

    Args:
        store: The store to read.
        key: The service and family.
        label_scorers: Patterns for the names of the outside scores that count.
    """
    summaries = list_labelled_runs(store, key, MAX_LABELS)
    reviewed_runs = [summary for summary in summaries if summary.reviewed]
    decisions: dict[str, list[ReviewDecision]] = {}
    review_weights: dict[str, float] = {}
    if reviewed_runs:
        feedback = store.records.read_traces([summary.trace_id for summary in reviewed_runs], only_feedback=True)
        decisions = {records.trace.trace_id: records.decisions for records in feedback}
        review_weights = _compute_review_weights(reviewed_runs, get_review_rates(store.database, key))
    labels = []
    for summary in summaries:
        run_decisions = decisions.get(summary.trace_id)
        failed = _combine_decisions(run_decisions) if run_decisions else _combine_scores(summary, label_scorers)
        if failed is not None:
            weight = review_weights.get(summary.trace_id, 1) / (summary.sampling.upstream_probability or 1)
            session = summary.session_id or summary.trace_id
            labels.append(Label(summary.trace_id, summary.span_count, session, failed, weight))
    return labels


def _compute_review_weights(reviewed_runs: Sequence[LabelledRun], review_rates: dict[bool, float]) -> dict[str, float]:
    """The queue favours flagged runs, so weight by the inverse review rate. The mean weight is 1."""
    weights = {run.trace_id: 1 / (review_rates.get(run.flagged) or 1) for run in reviewed_runs}
    mean_weight = fmean(weights.values())
    return {trace_id: weight / mean_weight for trace_id, weight in weights.items()}


def _combine_decisions(decisions: Sequence[ReviewDecision]) -> bool | None:
    """Take the majority, and the latest decision on a tie. A fault of the task says nothing about the agent."""
    votes = [decision.fault == "agent" for decision in decisions if decision.fault != "task"]
    if not votes:
        return None
    return votes[-1] if 2 * sum(votes) == len(votes) else 2 * sum(votes) > len(votes)


def _combine_scores(summary: LabelledRun, label_scorers: Sequence[str]) -> bool | None:
    scores = (score for score in summary.scores if score.kind == "outside")
    verdicts = {score.verdict for score in scores if matches_glob(score.scorer, label_scorers)}
    return "fail" in verdicts if verdicts & {"pass", "fail"} else None
