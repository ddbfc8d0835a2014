import random

from tests.monitor.factories import make_summary
from tracesieve.monitor.causes.traits import find_shared_traits


def generate_runs(rng, count, region_weights=(1, 1, 1), **fields):
    return [
        make_summary(
            rng.random(),
            tools=[f"tool_{index}" for index in range(10) if rng.random() < 0.4],
            attributes={"region": rng.choices(["eu", "us", "jp"], region_weights)[0]},
            **fields,
        )
        for _ in range(count)
    ]


def test_find_shared_traits_reports_only_planted_trait():
    rng = random.Random(1)
    (trait,) = find_shared_traits(generate_runs(rng, 30, (1, 0, 0)), generate_runs(rng, 200))
    assert (trait.kind, trait.value, trait.failing_count, trait.failing_total) == ("attribute", "region = eu", 30, 30)


def test_find_shared_traits_equal_groups_rarely_yield_trait():
    rng = random.Random(2)
    assert sum(bool(find_shared_traits(generate_runs(rng, 20), generate_runs(rng, 60))) for _ in range(200)) <= 4


def test_find_shared_traits_turns_of_one_session_count_once():
    rng = random.Random(3)
    assert find_shared_traits(generate_runs(rng, 30, (1, 0, 0), session_id="s"), generate_runs(rng, 200)) == []
