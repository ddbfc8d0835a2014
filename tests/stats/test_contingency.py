import pytest

from tracesieve.stats.contingency import compute_enrichment_p_value


@pytest.mark.parametrize(("counts", "expected"), [((4, 4, 0, 4), 1 / 70), ((3, 4, 1, 4), 17 / 70), ((0, 4, 4, 4), 1)])
def test_compute_enrichment_p_value_matches_tea_tasting_experiment(counts, expected):
    assert compute_enrichment_p_value(*counts) == pytest.approx(expected)
