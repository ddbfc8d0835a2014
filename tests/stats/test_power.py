import random

from tracesieve.stats.power import find_min_detectable_rate, find_min_detectable_shift
from tracesieve.stats.sequential import BlockTest


def test_min_detectable_rate_in_simulation_has_about_half_power():
    candidate_rate = find_min_detectable_rate(0.05, runs=200, baseline_runs=2000, threshold=400)
    rng = random.Random(0)
    detection_count = 0
    for _ in range(100):
        test = BlockTest()
        for _ in range(200):
            test.observe((rng.random() < candidate_rate, *(rng.random() < 0.05 for _ in range(4))))
        detection_count += test.evidence >= 400
    assert 35 <= detection_count <= 70


def test_min_detectable_rate_too_few_runs_is_none():
    assert find_min_detectable_rate(0.05, runs=2, baseline_runs=2000, threshold=400) is None


def test_min_detectable_shift_too_few_runs_is_none():
    assert find_min_detectable_shift(range(40), 2, 2000, 400) is None


def test_min_detectable_shift_more_runs_is_smaller():
    assert find_min_detectable_shift(range(40), 500, 2000, 400) < find_min_detectable_shift(range(40), 50, 2000, 400)
