from itertools import product
from math import comb, prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact
from scipy.stats import t as student_t

from tracesieve.stats.gate import PairedCounts, RegressionTests
from tracesieve.stats.gate_bounds import compute_change_bounds, compute_t_quantile


def test_task_p_value_among_constant_tasks_equals_fisher_exact():
    regressed_task = PairedCounts(9, 10, 3, 8)
    tests = RegressionTests({"a": [regressed_task], "b": [PairedCounts(5, 5, 5, 5)] * 40})
    expected = fisher_exact([[3, 5], [9, 1]], alternative="less").pvalue
    assert tests.compute_task_p_value(regressed_task) == pytest.approx(expected)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 8), min_size=2, max_size=3), st.sampled_from([0.05, 0.1, 0.3]))
def test_regression_tests_under_null_control_family_wise_error_rate(totals, level):
    rejection_probability = 0
    for candidate_counts in product(*(range(max(0, total - 4), min(4, total) + 1) for total in totals)):
        splits = [(total - count, count) for total, count in zip(totals, candidate_counts, strict=True)]
        tasks = [PairedCounts(baseline, 4, candidate, 4) for baseline, candidate in splits]
        tests = RegressionTests({"a": tasks[:2], "b": tasks[2:]})
        p_values = [
            *map(tests.compute_task_p_value, tasks),
            *map(tests.compute_family_p_value, ["a", "b"]),
            tests.compute_overall_p_value(),
        ]
        if min(p_values) <= level:
            rejection_probability += prod(
                comb(4, baseline) * comb(4, candidate) / comb(8, baseline + candidate) for baseline, candidate in splits
            )
    assert rejection_probability <= level + 1e-9


@pytest.mark.parametrize(
    ("changes", "expected"),
    [([0] * 100, (-0.023130, 0.023130)), ([0] * 30 + [-1] * 8 + [-0.5] * 2, (-0.333016, -0.095555))],
)
def test_change_bounds_known_changes_matches_reference(changes, expected):
    assert compute_change_bounds(changes) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 3, 4, 9, 30, 1001])
def test_t_quantile_equals_scipy(degrees_of_freedom):
    assert compute_t_quantile(0.95, degrees_of_freedom) == pytest.approx(student_t.ppf(0.95, degrees_of_freedom))
