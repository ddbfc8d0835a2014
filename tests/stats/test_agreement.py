import random

import pytest

from tracesieve.schemas.calibration import ConfusionMatrix
from tracesieve.stats.agreement import (
    compute_kappa,
    estimate_prediction_powered_rate,
    estimate_rate_by_verdict,
    estimate_rogan_gladen_rate,
)
from tracesieve.stats.intervals import Z_95, compute_rate

COMMON_FAILURE_LABELS = ConfusionMatrix(40, 10, 15, 135)
RARE_FAILURE_LABELS = ConfusionMatrix(4, 1, 10, 185)


@pytest.mark.parametrize(("labels", "expected"), [(COMMON_FAILURE_LABELS, 0.677419), (RARE_FAILURE_LABELS, 0.398907)])
def test_kappa_known_labels_matches_reference(labels, expected):
    assert compute_kappa(labels) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("labels", [ConfusionMatrix(both_pass=9), ConfusionMatrix()])
def test_kappa_constant_or_no_labels_is_none(labels):
    assert compute_kappa(labels) is None


@pytest.mark.parametrize(
    ("audit", "failure_count", "expected"),
    [
        (COMMON_FAILURE_LABELS, 1300, (0.240177, 0.195397, 0.284957)),
        (RARE_FAILURE_LABELS, 400, (0.027394, 0.008023, 0.046766)),
    ],
)
def test_prediction_powered_rate_known_labels_matches_reference(audit, failure_count, expected):
    estimate = estimate_prediction_powered_rate(audit, failure_count, 5000)
    assert (estimate.rate, estimate.low, estimate.high) == pytest.approx(expected, abs=1e-5)


def test_rogan_gladen_rate_known_rates_matches_reference():
    estimate = estimate_rogan_gladen_rate((0.2, 5000), (0.8, 50), (0.9, 150))
    standard_error = (estimate.high - estimate.rate) / Z_95
    assert (estimate.rate, standard_error) == pytest.approx((0.142857, 0.033139), abs=1e-5)


def test_rogan_gladen_rate_below_false_positive_rate_is_zero():
    assert estimate_rogan_gladen_rate((0.08, 5000), (0.8, 50), (0.9, 150)).rate == 0


def test_rogan_gladen_rate_random_judge_is_none():
    assert estimate_rogan_gladen_rate((0.2, 5000), (0.5, 50), (0.5, 150)) is None


def test_rate_by_verdict_stratified_labels_covers_true_rate():
    # The true failure rate is 10%, sensitivity is 80% and specificity is 90%. Each verdict has 40 labelled runs.
    rng = random.Random(0)
    covered_count = 0
    for _ in range(300):
        true_positives = sum(rng.random() < 0.08 / 0.17 for _ in range(40))
        false_negatives = sum(rng.random() < 0.02 / 0.83 for _ in range(40))
        labels = ConfusionMatrix(true_positives, false_negatives, 40 - true_positives, 40 - false_negatives)
        estimate = estimate_rate_by_verdict(labels, compute_rate(850, 5000))
        covered_count += estimate.low <= 0.1 <= estimate.high
    assert covered_count >= 0.92 * 300
