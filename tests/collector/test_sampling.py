import pytest

from tests.support.sampling_simulation import TRUE_FAILURE_RATE, simulate_budget_day, simulate_judged_runs
from tracesieve.collector.sampling import Sampler, describe_policy, get_upstream_probability
from tracesieve.common.errors import UserError
from tracesieve.common.yaml_loader import parse_yaml
from tracesieve.schemas.config import Config
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.stats.intervals import compute_weighted_rate

TRACE_ID = "a" * 32
SEQUENTIAL_IDS = [f"{number:032x}" for number in range(1, 4001)]


def build_sampler(sampling_yaml="{}"):
    return Sampler(parse_yaml(f"sampling: {sampling_yaml}".encode(), Config, "config").sampling)


def sample_run(sampler, run, *scores, reviewed=False, previous=None):
    return sampler.decide(run, scores, reviewed=reviewed, previous=previous)


def sample_traces(sampler, trace_ids):
    return [sample_run(sampler, Run(trace_id)) for trace_id in trace_ids]


def test_sampler_default_policy_selects_every_run():
    decision = sample_run(build_sampler(), Run(TRACE_ID))
    assert (decision.keep, decision.judge, decision.keep_probability, decision.judge_probability) == (True, True, 1, 1)


@pytest.mark.parametrize(
    ("match", "fields", "scores"),
    [
        ("service: 'sh*'", {"service": "shop"}, []),
        ("family: [a, b]", {"family": "b"}, []),
        ("version: 2", {"version": "2"}, []),
        ("attributes: {tier: 3, beta: true}", {"attributes": {"tier": "3", "beta": "true"}}, []),
        ("attributes: {tags: 'vip*'}", {"attributes": {"tags": ["new", "vip-1"]}}, []),
        ("error: true", {"tool_calls": [ToolCall("get", error=True)]}, []),
        ("min_seconds: 2", {"end_ns": 2 * 10**9}, []),
        ("min_cost: 0.5", {"cost": 0.5}, []),
        ("failed: 'tool_*'", {}, [Score("tool_errors", "fail")]),
        ("flagged: true", {}, [Score("loops", "fail", severity="high")]),
    ],
)
def test_sampler_applies_first_matching_rule(match, fields, scores):
    sampler = build_sampler(f"{{rules: [{{name: one, match: {{{match}}}}}, {{name: two}}]}}")
    judge_score = Score("tool_judge", "fail", kind="judge", severity="high")
    assert sample_run(sampler, Run(TRACE_ID, **fields), *scores).rule == "one"
    assert sample_run(sampler, Run(TRACE_ID), judge_score).rule == "two"
    assert "1. one: when " in describe_policy(sampler)


def test_sampler_sequential_ids_get_independent_uniform_decisions():
    decisions = sample_traces(build_sampler("{judge: 50%, keep: 0.5}"), SEQUENTIAL_IDS)
    assert sum(decision.judge and decision.keep for decision in decisions) == pytest.approx(1000, abs=90)


def test_sampler_equivalent_policies_make_identical_decisions():
    decisions = sample_traces(build_sampler("{judge: 50%, keep: 0.5}"), SEQUENTIAL_IDS)
    assert decisions == sample_traces(build_sampler("{judge: 0.5, keep: 0.5}"), SEQUENTIAL_IDS)


def test_sampler_by_session_decides_once_per_session():
    sampler = build_sampler("{keep: 0.5, by: session}")
    outcomes_per_session = {
        frozenset(sample_run(sampler, Run(trace_id, session_id=str(index))).keep for trace_id in SEQUENTIAL_IDS[:10])
        for index in range(20)
    }
    assert outcomes_per_session == {frozenset([True]), frozenset([False])}


def test_sampler_zero_keep_rate_drops_unflagged_failure():
    assert not sample_run(build_sampler("{keep: 0}"), Run(TRACE_ID), Score("tool_errors", "fail")).keep


@pytest.mark.parametrize(
    ("scores", "reviewed"),
    [([Score("loops", "fail", severity="high")], False), ([], True)],
    ids=["flagged", "reviewed"],
)
def test_sampler_zero_keep_rate_keeps_flagged_or_reviewed_run(scores, reviewed):
    decision = sample_run(build_sampler("{keep: 0}"), Run(TRACE_ID), *scores, reviewed=reviewed)
    assert (decision.keep, decision.keep_probability) == (True, 1)


@pytest.mark.parametrize(
    ("trace_id", "trace_state", "weight"),
    [
        ("f" * 32, "ot=th:0", 1),
        ("f" * 32, "a=b, ot=th:c;p:2,c=d", 4),
        ("f" * 32, "ot=th:e666", 9.99939),
        ("f" * 32, "ot=th:fd70a", 99.99771),
        ("1" * 32, "ot=rv:ffffffffffffff;th:8", 2),
        ("1" * 32, "ot=th:8", 1),
        ("f" * 32, "not=th:8,ot=th:xyz", 1),
    ],
)
def test_sampler_upstream_threshold_scales_probability(trace_id, trace_state, weight):
    assert 1 / get_upstream_probability(trace_id, trace_state) == pytest.approx(weight, abs=1e-5)
    decision = sample_run(build_sampler("{judge: 0.5}"), Run(trace_id, trace_state=trace_state))
    assert decision.judge_probability == pytest.approx(0.5 / weight)


def test_sampler_rescoring_after_budget_factor_change_keeps_decision():
    sampler, trace_ids = build_sampler(), SEQUENTIAL_IDS[:40]
    sampler.budget_factor = 0.25
    decisions = sample_traces(sampler, trace_ids)
    sampler.budget_factor = 1
    for trace_id, decision in zip(trace_ids, decisions, strict=True):
        assert sample_run(sampler, Run(trace_id), previous=decision) == decision
    assert {(decision.judge, decision.judge_probability) for decision in decisions} == {(True, 0.25), (False, 0.25)}


def test_weighted_rate_policy_oversamples_failures_covers_true_rate():
    rate = compute_weighted_rate(simulate_judged_runs(seed=1, run_count=20_000))
    assert rate.low < TRUE_FAILURE_RATE < rate.high < 0.06
    assert rate.count / rate.total > 0.15


@pytest.mark.parametrize(("fields", "expected_fraction"), [({"family": "a"}, 1), ({"error": "x"}, 0.2), ({}, 0.2)])
def test_uniform_subsample_uses_lowest_rate_within_family(fields, expected_fraction):
    sampler = build_sampler(
        "{judge: 0.2, rules: [{name: all, match: {family: a}, judge: 1}, {name: e, match: {error: true}, judge: 1}]}"
    )
    runs = [Run(trace_id, **fields) for trace_id in SEQUENTIAL_IDS]
    summaries = [TraceSummary(run.trace_id, family=run.family, sampling=sample_run(sampler, run)) for run in runs]
    selected_count = sum(map(sampler.is_in_uniform_subsample, summaries))
    assert selected_count / len(runs) == pytest.approx(expected_fraction, abs=0.025)


def test_budget_pacing_high_demand_spreads_budget_over_day():
    spent_fraction, calls_per_hour = simulate_budget_day(demand=20)
    assert 0.85 < spent_fraction <= 1
    assert calls_per_hour[-1] > calls_per_hour[12] / 2


def test_budget_pacing_low_demand_judges_every_run():
    spent_fraction, _ = simulate_budget_day(demand=0.8)
    assert spent_fraction == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{judge: 10}", "Write 0.1 or 10%"),
        ("{rules: [{name: a}, {name: a}]}", "two rules are named 'a'"),
        ("{rules: [{name: a, match: {famly: x}}]}", "Did you mean 'family'"),
    ],
)
def test_sampling_config_invalid_value_error_suggests_fix(text, message):
    with pytest.raises(UserError, match=message):
        build_sampler(text)
