"""Compares a candidate version of a judge with the current one, on the same labelled runs."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tracesieve.schemas.judge_trial import JudgeTrial, ReasonedVerdict, TrialDisagreement, VersionAgreement
from tracesieve.schemas.review import ReviewLabel
from tracesieve.schemas.score import Score
from tracesieve.stats.agreement import build_confusion_matrix, compute_kappa, compute_mcnemar_p_value
from tracesieve.stats.intervals import compute_rate

SIGNIFICANCE_LEVEL = 0.05


class JudgedRun(NamedTuple):
    """A labelled run with both versions' scores. `current` is None if the judge is not configured."""

    trace_id: str
    label: ReviewLabel
    note: str
    candidate: Score
    current: Score | None


def compare_judge_versions(
    judge: str, label_source: Literal["labels", "fault"], runs: Sequence[JudgedRun]
) -> JudgeTrial:
    """Measure both versions on `runs`, which must not be empty. A run that a version cannot grade counts against it."""
    trial = JudgeTrial(judge, label_source, _measure_agreement([(run.label, run.candidate) for run in runs]))
    current_pairs = [(run.label, run.current) for run in runs if run.current]
    if current_pairs:
        trial.current = _measure_agreement(current_pairs)
        outcomes = [
            (run.candidate.verdict == run.label, run.current.verdict == run.label) for run in runs if run.current
        ]
        trial.fixed, trial.broken = outcomes.count((True, False)), outcomes.count((False, True))
        trial.p_value = compute_mcnemar_p_value(trial.fixed, trial.broken)
    candidate_errors_first = sorted(runs, key=lambda run: run.candidate.verdict == run.label)
    trial.disagreements = [
        TrialDisagreement(
            run.trace_id,
            run.label,
            run.note,
            ReasonedVerdict(run.candidate.verdict, run.candidate.reason),
            ReasonedVerdict(run.current.verdict, run.current.reason) if run.current else None,
        )
        for run in candidate_errors_first
        if any(score and score.verdict != run.label for score in (run.candidate, run.current))
    ]
    trial.conclusion = _describe_conclusion(trial)
    return trial


def _measure_agreement(pairs: Sequence[tuple[ReviewLabel, Score]]) -> VersionAgreement:
    confusion = build_confusion_matrix(
        (label == "fail", score.verdict == "fail") for label, score in pairs if score.verdict in ("pass", "fail")
    )
    agreement = compute_rate(confusion.both_fail + confusion.both_pass, len(pairs))
    ungraded_count = len(pairs) - confusion.total
    return VersionAgreement(pairs[0][1].version, confusion, agreement, compute_kappa(confusion), ungraded_count)


def _describe_conclusion(trial: JudgeTrial) -> str:
    if trial.p_value is None:
        return f"The rubric agrees with reviewers on {trial.candidate.agreement}."
    counts = f"It fixes {trial.fixed} and breaks {trial.broken} of the verdicts (p = {trial.p_value:.2g})."
    if trial.p_value >= SIGNIFICANCE_LEVEL:
        return f"These labels do not show that the candidate is better or worse. {counts}"
    return f"The candidate is {'better' if trial.fixed > trial.broken else 'worse'} on these labels. {counts}"
