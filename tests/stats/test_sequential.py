import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.stats.sequential import (
    STEADY_SCHEDULE,
    BlockTest,
    ChangeDetector,
    compute_prior_weight,
    estimate_runs_since_change,
)


def compute_evidence(blocks, falling=False):
    test = BlockTest(falling)
    for block in blocks:
        test.observe(block)
    return test.evidence


@pytest.mark.parametrize(
    ("blocks", "expected"),
    [
        ([(1, 0, 0, 0, 0)], 2.655689),
        ([(1, 0, 0, 0, 0)] * 2, 8.193990),
        ([(1, 0, 0, 0, 0)] * 3, 28.310249),
        ([(1, 0), (0, 1), (1, 1), (1, 0, 1, 0, 0)], 0.967363),
        ([(0.5, 0, 0.25)], 1.407027),
    ],
)
def test_block_test_known_blocks_matches_reference(blocks, expected):
    assert compute_evidence(blocks) == pytest.approx(expected, abs=1e-5)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(0.001, 0.999), st.integers(1, 5), st.booleans())
def test_block_test_unchanged_rate_has_expectation_one(rate, baseline_size, falling):
    expectation = 0
    for block in itertools.product((0, 1), repeat=baseline_size + 1):
        probability = math.prod(rate if outcome else 1 - rate for outcome in block)
        expectation += probability * compute_evidence([block], falling)
    assert expectation == pytest.approx(1)


def test_block_test_extreme_evidence_stays_finite():
    test = BlockTest()
    test.observe((1, 0), times=10**6)
    assert math.isfinite(test.evidence)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 1500), st.integers(0, 3000))
def test_plan_blocks_any_counts_matches_run_by_run_allocation(run_count, unused_count):
    planned_sizes = [
        size for size, block_count in STEADY_SCHEDULE.plan_blocks(run_count, unused_count) for _ in range(block_count)
    ]
    expected_sizes = []
    while unused_count and len(expected_sizes) < run_count:
        expected_sizes.append(min(4, max(1, unused_count // 250)))
        unused_count -= expected_sizes[-1]
    assert planned_sizes == expected_sizes


def test_change_detector_known_outcomes_matches_reference():
    detector = ChangeDetector()
    evidence_history = []
    for outcome in (0, 1, 0, 1, 1):
        detector.observe(outcome, 1, null_rate=0.05, prior_weight=1)
        evidence_history.append(detector.evidence)
    assert evidence_history == pytest.approx([0.794706, 8.058511, 6.217318, 40.043254, 330.055695], abs=1e-5)


def test_change_detector_extreme_evidence_stays_finite():
    detector = ChangeDetector()
    for _ in range(100):
        detector.observe(20, 20, null_rate=1e-7, prior_weight=1)
    assert math.isfinite(detector.evidence)


def test_prior_weight_unbounded_stream_sums_to_one():
    assert compute_prior_weight(0, 70) + compute_prior_weight(70, 10**15) == pytest.approx(1)


def test_runs_since_change_late_failures_finds_change_point():
    outcomes = bytes([0] * 50 + [1] + [0] * 50 + [1, 1, 0, 1] * 5)
    assert estimate_runs_since_change(outcomes, null_rate=0.02) == 20
