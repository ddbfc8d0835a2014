import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from tracesieve.stats.intervals import compute_rate, compute_weighted_rate, compute_wilson_interval


@pytest.mark.parametrize(
    ("failures", "total", "expected"),
    [(0, 20, (0, 0.161125)), (3, 50, (0.020615, 0.162171)), (34, 100, (0.254615, 0.437223)), (0, 0, (0, 1))],
)
def test_wilson_interval_known_counts_matches_reference(failures, total, expected):
    assert compute_wilson_interval(failures, total) == pytest.approx(expected, abs=1e-5)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 300), st.integers(1, 300), st.floats(0.001, 1))
def test_weighted_rate_equal_weights_matches_scipy_wilson_interval(failures, passes, probability):
    rate = compute_weighted_rate([(True, probability)] * failures + [(False, probability)] * passes)
    expected = binomtest(failures, failures + passes).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_weighted_rate_oversampled_failures_corrects_bias():
    rate = compute_weighted_rate([(True, 1)] * 20 + [(False, 0.1)] * 98)
    assert (rate.rate, rate.low, rate.high) == pytest.approx((0.02, 0.012515, 0.031817), abs=1e-5)


def test_weighted_rate_mixed_probabilities_matches_reference():
    rate = compute_weighted_rate([(True, 1), (False, 0.5), (True, 0.25), (False, 0.25), (False, 0.1)])
    assert rate.rate == pytest.approx(0.238095, abs=1e-5)


def test_rate_string_shows_counts_with_interval():
    assert str(compute_rate(3, 50)) == "6.0% (3 of 50; 2.1% to 16.2%)"


def test_rate_string_without_runs_shows_no_data():
    assert str(compute_weighted_rate([])) == "no data"
