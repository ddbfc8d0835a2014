from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.stats.trials import estimate_pass_all_k, estimate_pass_at_k


@settings(derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=9), st.data())
def test_pass_k_estimators_any_outcomes_equal_fraction_of_subsets(outcomes, data):
    k = data.draw(st.integers(1, len(outcomes)))
    subsets = list(combinations(outcomes, k))
    assert estimate_pass_at_k(len(outcomes), sum(outcomes), k) == pytest.approx(fmean(map(any, subsets)))
    assert estimate_pass_all_k(len(outcomes), sum(outcomes), k) == pytest.approx(fmean(map(all, subsets)))
