"""The detection engine on simulated traffic, with every default check, ten tools, latency and cost."""

import statistics
from dataclasses import replace

import msgspec
import pytest

from tests.support.alert_scenarios import FOUR_FAMILIES, ONE_FAMILY, generate_conversations, generate_unchanged_versions
from tests.support.simulated_traffic import TARGET_CHECK, TrafficGenerator, feed_monitors
from tracesieve.common.time_units import NS_PER_HOUR
from tracesieve.monitor.detection.cohort import Cohort
from tracesieve.monitor.detection.engine import DetectionEngine
from tracesieve.monitor.detection.family_state import FamilyState
from tracesieve.monitor.detection.observations import Metric
from tracesieve.monitor.detection.status import build_monitor_statuses
from tracesieve.schemas.config.alerts import AlertsConfig


@pytest.fixture
def traffic():
    return TrafficGenerator(seed=7)


@pytest.fixture
def engine():
    return DetectionEngine(AlertsConfig())


def summarize_alerts(alerts):
    return [(alert.kind, alert.scorer, alert.family, alert.baseline, alert.candidate, alert.status) for alert in alerts]


def expect_regression(baseline="1", candidate="2", family="support", status="open"):
    return ("regression", TARGET_CHECK, family, baseline, candidate, status)


def generate_version(traffic, count, version, failure_rate=0.05):
    return list(traffic.generate_runs(count, version, ONE_FAMILY, failure_rate))


def replace_scores(runs, **score_fields):
    return [replace(run, scores=[replace(score, **score_fields) for score in run.scores]) for run in runs]


def encode_state(engine):
    return msgspec.msgpack.encode(list(engine.unsaved_families.values()))


def get_target_status(engine):
    statuses = build_monitor_statuses(AlertsConfig(), list(engine.unsaved_families.values()))
    return next(status for status in statuses if status.scorer == TARGET_CHECK)


@pytest.mark.parametrize("families", [ONE_FAMILY, FOUR_FAMILIES])
def test_engine_unchanged_version_fires_nothing(engine, traffic, families):
    assert feed_monitors(engine, generate_unchanged_versions(traffic, families)) == []


def test_engine_correlated_sessions_fire_nothing(engine, traffic):
    assert feed_monitors(engine, generate_conversations(traffic)) == []


def test_regression_from_5_to_15_percent_has_median_delay_within_150_runs():
    def measure_delay(seed):
        traffic, engine = TrafficGenerator(seed), DetectionEngine(AlertsConfig())
        feed_monitors(engine, generate_version(traffic, 2000, "1"))
        run_counts = range(10, 2000, 10)
        return next(count for count in run_counts if feed_monitors(engine, generate_version(traffic, 10, "2", 0.15)))

    assert statistics.median(map(measure_delay, range(15))) <= 150


@pytest.mark.parametrize(("run_count", "expected"), [(30, [expect_regression()]), (20, [])])
def test_regression_from_0_to_50_percent_needs_30_runs_per_version(engine, traffic, run_count, expected):
    feed_monitors(engine, generate_version(traffic, run_count, "1", 0))
    runs = [traffic.generate_run("2", rates={TARGET_CHECK: index % 2}) for index in range(run_count)]
    assert summarize_alerts(feed_monitors(engine, runs)) == expected


def test_regression_older_runs_scored_late_keep_it_open(engine, traffic):
    older_runs = generate_version(traffic, 600, "1")
    feed_monitors(engine, older_runs[:300])
    assert summarize_alerts(feed_monitors(engine, generate_version(traffic, 300, "2", 0.35))) == [expect_regression()]
    assert feed_monitors(engine, older_runs[300:] + generate_version(traffic, 100, "2", 0.35)) == []


@pytest.fixture
def regressed_runs(engine, traffic):
    """The runs of a worse version 2, for an engine that has already processed version 1."""
    feed_monitors(engine, generate_version(traffic, 400, "1"))
    return generate_version(traffic, 300, "2", 0.35)


def test_regression_fires_once_with_evidence(engine, regressed_runs):
    (alert,) = feed_monitors(engine, regressed_runs)
    assert summarize_alerts([alert]) == [expect_regression()]
    assert (alert.stage, alert.recommendation) == ("arguments", "rollback")
    assert alert.before.high < alert.after.low
    assert alert.evidence >= alert.threshold


def test_regression_after_firing_stays_up_to_date(engine, regressed_runs):
    (event,) = feed_monitors(engine, regressed_runs)
    failing_ids = {
        run.trace_id
        for run in regressed_runs
        if any(score.scorer == TARGET_CHECK and score.verdict == "fail" for score in run.scores)
    }
    alert = engine.changes.alerts[event.id]
    assert len(alert.examples) == 10
    assert set(alert.examples) <= failing_ids
    assert (alert.after.count, alert.after.total, alert.history[-1].runs) == (len(failing_ids), 300, 300)


def test_regression_after_rollback_resolves(engine, traffic, regressed_runs):
    feed_monitors(engine, regressed_runs)
    events = feed_monitors(engine, generate_version(traffic, 200, "1"))
    assert summarize_alerts(events) == [expect_regression(status="resolved")]


def test_regression_resolves_only_after_rate_recovers(engine, traffic):
    feed_monitors(engine, generate_version(traffic, 1000, "1"))
    assert summarize_alerts(feed_monitors(engine, generate_version(traffic, 2500, "2", 0.2))) == [expect_regression()]
    events = feed_monitors(engine, generate_version(traffic, 1200, "2"))
    assert summarize_alerts(events) == [expect_regression(status="resolved")]


def test_regression_in_one_family_names_only_that_family(engine, traffic):
    feed_monitors(engine, traffic.generate_runs(2000, "1", FOUR_FAMILIES))
    runs = [
        traffic.generate_run("2", family, {TARGET_CHECK: 0.3} if family == "refunds" else {})
        for family in FOUR_FAMILIES * 300
    ]
    assert summarize_alerts(feed_monitors(engine, runs)) == [expect_regression(family="refunds")]


def test_engine_changed_family_shares_fire_mix_alert(engine, traffic):
    def generate_mix(version, hard_share):
        for _ in range(1500):
            family, rate = ("hard", 0.2) if traffic.random.random() < hard_share else ("easy", 0.02)
            yield traffic.generate_run(version, family, {TARGET_CHECK: rate})

    (alert,) = feed_monitors(engine, [*generate_mix("1", 0.2), *generate_mix("2", 0.5)])
    assert (alert.kind, alert.recommendation) == ("mix", "none")


def test_engine_change_within_version_fires_drift_alert(engine, traffic):
    (alert,) = feed_monitors(engine, generate_version(traffic, 1500, "1") + generate_version(traffic, 300, "1", 0.3))
    assert (alert.kind, alert.scorer, alert.recommendation) == ("drift", TARGET_CHECK, "review")
    assert alert.before.value == pytest.approx(0.05, abs=0.015)
    assert alert.after.value > 0.2


@pytest.mark.parametrize(
    ("change", "scorer", "direction"),
    [
        ({"seconds": 8}, "duration", "up"),
        ({"dollars": 0.02}, "cost", "up"),
    ],
)
@pytest.mark.parametrize(("version", "kind"), [("2", "regression"), ("1", "drift")])
def test_engine_non_scorer_change_recommends_review(engine, traffic, change, scorer, direction, version, kind):
    feed_monitors(engine, generate_version(traffic, 600, "1"))
    (alert,) = feed_monitors(engine, (traffic.generate_run(version, **change) for _ in range(300)))
    assert (alert.kind, alert.scorer, alert.direction, alert.recommendation) == (kind, scorer, direction, "review")
    assert alert.examples


@pytest.mark.parametrize(("tool", "rate", "direction"), [("transfer_to_human", 0.3, "up"), ("tool_2", 0, "down")])
@pytest.mark.parametrize("version", ["1", "2"])
def test_engine_tool_shift_is_change_without_recommendation(engine, traffic, tool, rate, direction, version):
    feed_monitors(engine, generate_version(traffic, 600, "1"))
    (alert,) = feed_monitors(engine, (traffic.generate_run(version, tools={tool: rate}) for _ in range(300)))
    assert (alert.kind, alert.scorer, alert.direction) == ("change", f"tool:{tool}", direction)
    assert alert.recommendation == "none"


def test_engine_prompt_that_varies_with_each_run_leaves_drift_detectable(engine, traffic):
    runs = generate_version(traffic, 600, "1") + generate_version(traffic, 300, "1", failure_rate=0.5)
    alerts = feed_monitors(
        engine, [replace(run, versions={"prompt": f"{index:08x}"}) for index, run in enumerate(runs)]
    )
    assert [(alert.kind, alert.scorer) for alert in alerts] == [("drift", TARGET_CHECK)]


def test_baseline_one_wrong_timestamp_is_ignored(engine, traffic):
    runs = generate_version(traffic, 300, "teal") + generate_version(traffic, 200, "amber", 0.4)
    for run in runs:
        run.start_ns += 1000 * NS_PER_HOUR
    runs[300].start_ns = 0
    assert summarize_alerts(feed_monitors(engine, runs)) == [expect_regression("teal", "amber")]


def test_baseline_of_other_scorer_version_is_not_used(engine, traffic):
    feed_monitors(engine, generate_version(traffic, 400, "1"))
    assert feed_monitors(engine, replace_scores(generate_version(traffic, 300, "2", 0.4), version="b")) == []


def test_baseline_with_only_not_applicable_verdicts_is_used(engine, traffic):
    old_runs = replace_scores(generate_version(traffic, 300, "1"), verdict="not_applicable")
    alerts = feed_monitors(engine, old_runs + generate_version(traffic, 100, "2", 0.4))
    assert expect_regression() in summarize_alerts(alerts)


def test_baseline_with_same_daily_pattern_fires_no_regression(engine, traffic):
    def generate_day(version):
        hours = [hour for hour in range(24) for _ in range(25)]
        return [traffic.generate_run(version, tools={"report": 0.9 * (hour < 6)}) for hour in hours]

    assert "regression" not in {alert.kind for alert in feed_monitors(engine, generate_day("1") + generate_day("2"))}


@pytest.mark.parametrize(("new_rate", "expected"), [(0.02, []), (0.3, [expect_regression()])])
def test_sessions_with_interleaved_turns_count_when_complete(engine, traffic, new_rate, expected):
    """Fifty concurrent sessions have four turns each. Only the last turn can fail or hand off."""

    def generate_sessions(version, rate):
        for batch in range(6):
            for is_last_turn in (False, False, False, True):
                rates, tools = {TARGET_CHECK: rate * is_last_turn}, {"hand_off": 0.5 * is_last_turn}
                for session in range(50):
                    run = traffic.generate_run(version, rates=rates, tools=tools)
                    yield replace(run, session_id=f"{version}/{batch}/{session}")

    runs = [*generate_sessions("1", 0.02), *generate_sessions("2", new_rate)]
    assert summarize_alerts(feed_monitors(engine, runs, batch_size=2)) == expected


def test_engine_restored_from_saved_state_fires_identical_alerts(engine, traffic):
    runs = [*traffic.generate_runs(420, "1", FOUR_FAMILIES), *traffic.generate_runs(400, "2", FOUR_FAMILIES, 0.4)]
    runs = [replace(run, session_id=run.trace_id) for run in runs]
    feed_monitors(engine, runs[:440])
    families = msgspec.msgpack.decode(encode_state(engine), type=list[FamilyState])
    restored_engine = DetectionEngine(AlertsConfig(), families)
    expected = [(alert.id, alert.evidence, alert.after) for alert in feed_monitors(engine, runs[440:])]
    actual = [(alert.id, alert.evidence, alert.after) for alert in feed_monitors(restored_engine, runs[440:])]
    assert actual == expected
    assert len(actual) == 4


def test_engine_unique_names_on_every_run_keep_state_bounded(engine, traffic):
    def measure_state_after(run_count):
        names = [str(traffic.random.random()) for _ in range(run_count)]
        runs = [replace(traffic.generate_run(name, name), tools=[name], versions={"prompt": name}) for name in names]
        feed_monitors(engine, runs)
        return len(encode_state(engine))

    initial_size = measure_state_after(400)
    assert measure_state_after(600) < 1.2 * initial_size


def test_cohort_at_metric_limit_with_tools_still_monitors_new_scorer():
    cohort = Cohort(1, "1", {}, 0, 0, 0, [0])
    cohort.append_values({Metric("tool", f"tool_{index}"): b"\1" for index in range(500)}, 1)
    check = Metric("check", "added", severity="high")
    cohort.append_values({check: b"\1"}, 1)
    assert Metric("tool", "tool_499") not in cohort.series
    assert (cohort.series[check].hits, cohort.drift_tests[check].hit_count) == (1, 1)


def test_engine_at_family_limit_evicts_idle_families(engine, traffic):
    feed_monitors(engine, [traffic.generate_run(family=f"old {index}") for index in range(50)])
    feed_monitors(engine, [replace(traffic.generate_run(family="new"), first_received_ns=200 * NS_PER_HOUR)])
    assert set(engine.unsaved_families) == {("shop", None), ("shop", "new")}
    assert ("shop", "old 0") in engine.dropped_families


def test_status_without_baseline_reports_detectable_rate(engine, traffic):
    feed_monitors(engine, generate_version(traffic, 300, "1"))
    status = get_target_status(engine)
    assert (status.state, status.runs_per_day) == ("no_baseline", 7200)
    assert 0.1 < status.detectable < 0.25


def test_status_with_new_version_is_comparing_until_baseline_is_exhausted(engine, traffic):
    feed_monitors(engine, generate_version(traffic, 300, "1"))
    feed_monitors(engine, generate_version(traffic, 100, "2"))
    status = get_target_status(engine)
    assert (status.state, status.baseline, status.candidate) == ("comparing", "1", "2")
    feed_monitors(engine, generate_version(traffic, 300, "2"))
    assert get_target_status(engine).state == "baseline_exhausted"
