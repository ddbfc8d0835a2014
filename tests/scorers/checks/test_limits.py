import pytest

from tests.scorers.factories import (
    make_run,
    score_run,
)
from tracesieve.schemas.run import ModelCall


@pytest.mark.parametrize(
    ("check_type", "options", "expected"),
    [
        ("latency", {"max_seconds": 2}, "fail"),
        ("latency", {"max_seconds": 3}, "pass"),
        ("tokens", {"max_tokens": 100}, "fail"),
        ("tokens", {"max_tokens": 110}, "pass"),
    ],
)
def test_limit_check_fails_only_above_limit(check_type, options, expected):
    run = make_run(start_ns=10**9, end_ns=4 * 10**9, input_tokens=90, output_tokens=20)
    assert score_run(check_type, run, **options).verdict == expected


@pytest.mark.parametrize(("max_dollars", "expected"), [(0.1, "fail"), (1, "not_applicable")])
def test_cost_unknown_total_fails_only_if_partial_cost_exceeds_limit(max_dollars, expected):
    run = make_run(model_calls=[ModelCall(cost=0.5)])
    assert score_run("cost", run, max_dollars=max_dollars).verdict == expected
