"""Derives the verdict that a judge should have given from reviewers' labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from tracesieve.schemas.review import ReviewLabel
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import StoredRun

_LABEL_BY_FAULT: dict[str, ReviewLabel] = {"agent": "fail", "none": "pass"}


def derive_judge_label(labels: Mapping[str, ReviewLabel], judge: str, criteria: Sequence[str]) -> ReviewLabel | None:
    """Return a reviewer's verdict for `judge`, or None if their `labels` do not determine one.

    It is "fail" if any criterion is labelled so. Otherwise it is the label of the judge itself or, without one, "pass"
    if all of `criteria` pass.
    """
    if any(label == "fail" and name.startswith(f"{judge}.") for name, label in labels.items()):
        return "fail"
    if judge in labels:
        return labels[judge]
    return "pass" if criteria and all(f"{judge}.{criterion}" in labels for criterion in criteria) else None


def has_judge_label(labels: Mapping[str, ReviewLabel], judge: str) -> bool:
    """Return whether any of `labels` names `judge` or one of its criteria."""
    return any(name.partition(".")[0] == judge for name in labels)


def find_majority_label(labels: Iterable[ReviewLabel | None]) -> ReviewLabel | None:
    """Return the most frequent label, or None for a tie. A None in `labels` is an abstention."""
    votes = Counter(labels)
    if votes["fail"] == votes["pass"]:
        return None
    return "fail" if votes["fail"] > votes["pass"] else "pass"


def list_applicable_criteria(score: Score) -> list[str]:
    criteria = score.judgement.criteria if score.judgement else []
    return [criterion.name for criterion in criteria if criterion.verdict != "not_applicable"]


def derive_run_label(stored_run: StoredRun, judge: str, *, use_fault: bool) -> tuple[ReviewLabel | None, str]:
    """Return the reviewers' majority verdict on a run, and the notes of those who gave it.

    Args:
        stored_run: The run with its decisions.
        judge: The judge whose labels count.
        use_fault: Whether a decision with no label for the judge counts by its fault: `agent` fails and `none` passes.
    """
    scores = [score for score in stored_run.scores if (score.kind, score.scorer) == ("judge", judge)]
    criteria = list_applicable_criteria(scores[0]) if scores else []
    labels = [
        derive_judge_label(decision.labels, judge, criteria)
        or (_LABEL_BY_FAULT.get(decision.fault) if use_fault else None)
        for decision in stored_run.decisions
    ]
    majority = find_majority_label(labels)
    notes = [decision.note for decision, label in zip(stored_run.decisions, labels, strict=True) if label == majority]
    return majority, " ".join(filter(None, notes))
