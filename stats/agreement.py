"""Agreement between a judge and human labels, and failure rates corrected for the judge's errors."""

import math
from collections import Counter
from collections.abc import Iterable

from tracesieve.schemas.calibration import ConfusionMatrix, CorrectedRate
from tracesieve.schemas.rate import Rate
from tracesieve.stats.intervals import Z_95, compute_rate


def build_confusion_matrix(outcomes: Iterable[tuple[bool, bool]]) -> ConfusionMatrix:
    """Count runs, each given as whether the reviewers failed it and whether the judge did."""
    counts = Counter(outcomes)
    return ConfusionMatrix(counts[True, True], counts[True, False], counts[False, True], counts[False, False])


def compute_mcnemar_p_value(first_only_count: int, second_only_count: int) -> float:
    """Return McNemar's exact two-sided p-value, given the number of runs that only one of two graders gets right."""
    total = first_only_count + second_only_count
    tail_count = sum(math.comb(total, count) for count in range(min(first_only_count, second_only_count) + 1))
    return min(1.0, 2 * tail_count / (1 << total))


def compute_kappa(labels: ConfusionMatrix) -> float | None:
    """Return Cohen's kappa, or None if it is undefined: there are no labels, or both sides give one constant label."""
    if not labels.total:
        return None
    human_rate, judge_rate = _compute_failure_rates(labels)
    expected_agreement = human_rate * judge_rate + (1 - human_rate) * (1 - judge_rate)
    if expected_agreement == 1:
        return None
    observed_agreement = (labels.both_fail + labels.both_pass) / labels.total
    return (observed_agreement - expected_agreement) / (1 - expected_agreement)


def estimate_prediction_powered_rate(
    audit: ConfusionMatrix, unlabelled_failures: int, unlabelled_count: int
) -> CorrectedRate:
    """Estimate the true failure rate with prediction-powered inference (PPI++), which is valid for any judge.

    Args:
        audit: Human labels against the judge's verdicts, on a uniform sample of the judged traffic.
        unlabelled_failures: The number of unlabelled runs that the judge failed.
        unlabelled_count: The number of judged runs without a human label.
    """
    audit_count = audit.total
    total_count = audit_count + unlabelled_count
    human_rate, judge_rate = _compute_failure_rates(audit)
    unlabelled_rate = unlabelled_failures / unlabelled_count
    pooled_rate = (judge_rate * audit_count + unlabelled_failures) / total_count
    pooled_variance = pooled_rate * (1 - pooled_rate) * total_count / (total_count - 1)
    covariance = audit.both_fail / audit_count - human_rate * judge_rate
    # The power-tuning parameter (lambda) of PPI++. At 0, the estimate uses the human labels alone.
    judge_weight = 0.0
    if pooled_variance:
        judge_weight = _clamp_probability(covariance / ((1 + audit_count / unlabelled_count) * pooled_variance))
    residual_variance = (
        human_rate * (1 - human_rate) - 2 * judge_weight * covariance + judge_weight**2 * judge_rate * (1 - judge_rate)
    )
    standard_error = math.sqrt(
        judge_weight**2 * unlabelled_rate * (1 - unlabelled_rate) / unlabelled_count + residual_variance / audit_count
    )
    estimate = human_rate + judge_weight * (unlabelled_rate - judge_rate)
    low, high = _compute_normal_interval(estimate, standard_error)
    return CorrectedRate(_clamp_probability(estimate), low, high, "prediction_powered")


def estimate_rate_by_verdict(labels: ConfusionMatrix, judged: Rate) -> CorrectedRate | None:
    """Estimate the true failure rate by stratifying on the judge's verdict.

    This is valid when the labelled runs were selected by verdict. Newcombe's method combines the three intervals.

    Args:
        labels: Human labels against the judge's verdicts.
        judged: The judge's failure rate on all traffic, which gives the weight of each stratum.

    Returns:
        The estimate, or None if `judged` or either stratum is empty.
    """
    precision = compute_rate(labels.both_fail, labels.both_fail + labels.judge_only)
    false_omission = compute_rate(labels.judge_missed, labels.judge_missed + labels.both_pass)
    if judged.rate is None or precision.rate is None or false_omission.rate is None:
        return None
    estimate = judged.rate * precision.rate + (1 - judged.rate) * false_omission.rate
    # Each rate with the partial derivative of the estimate with respect to it.
    components = [
        (judged.rate, precision),
        (1 - judged.rate, false_omission),
        (precision.rate - false_omission.rate, judged),
    ]
    deviations = [
        sorted(derivative * (bound - (component.rate or 0)) for bound in (component.low, component.high))
        for derivative, component in components
    ]
    low = estimate - math.hypot(*(lower for lower, _ in deviations))
    high = estimate + math.hypot(*(upper for _, upper in deviations))
    return CorrectedRate(estimate, _clamp_probability(low), _clamp_probability(high), "by_verdict")


def estimate_rogan_gladen_rate(
    judged: tuple[float, float], sensitivity: tuple[float, float], specificity: tuple[float, float]
) -> CorrectedRate | None:
    """Correct a judged failure rate with error rates that were measured on other traffic (Rogan-Gladen).

    Args:
        judged: The judge's failure rate, and its sample size.
        sensitivity: The fraction of true failures that the judge fails, and its sample size.
        specificity: The fraction of true passes that the judge passes, and its sample size.

    Returns:
        The estimate, or None if the judge is no better than chance, or its error rates cannot explain `judged`.
    """
    youden_index = sensitivity[0] + specificity[0] - 1
    if youden_index <= 0:
        return None
    unbounded_estimate = (judged[0] + specificity[0] - 1) / youden_index
    estimate = _clamp_probability(unbounded_estimate)
    components = [(1.0, judged), (estimate, sensitivity), (1 - estimate, specificity)]
    variance = sum(coefficient**2 * _estimate_variance(*sample) for coefficient, sample in components)
    standard_error = math.sqrt(variance) / youden_index
    if abs(unbounded_estimate - estimate) > Z_95 * standard_error:
        return None
    return CorrectedRate(estimate, *_compute_normal_interval(estimate, standard_error), "rogan_gladen")


def _estimate_variance(proportion: float, sample_size: float) -> float:
    """Return the variance of a proportion. At 0 or 1, Agresti and Coull's adjustment keeps it from vanishing."""
    if not 0 < proportion < 1:
        proportion, sample_size = 2 / (sample_size + 4), sample_size + 4
    return proportion * (1 - proportion) / sample_size


def _compute_failure_rates(labels: ConfusionMatrix) -> tuple[float, float]:
    """Return the failure rate according to the human labels, and according to the judge."""
    human_failures = labels.both_fail + labels.judge_missed
    judge_failures = labels.both_fail + labels.judge_only
    return human_failures / labels.total, judge_failures / labels.total


def _compute_normal_interval(estimate: float, standard_error: float) -> tuple[float, float]:
    margin = Z_95 * standard_error
    return _clamp_probability(estimate - margin), _clamp_probability(estimate + margin)


def _clamp_probability(value: float) -> float:
    return min(1.0, max(0.0, value))
