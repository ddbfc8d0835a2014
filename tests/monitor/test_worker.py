import pytest

from tests.monitor.factories import (
    CRITICAL_FAILURE,
    create_worker,
    make_judge_score,
    make_summary,
    run_worker,
    store_summaries,
)
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.monitor import run_feed
from tracesieve.monitor.alerts.service import list_alerts, list_monitors, resolve_alert
from tracesieve.monitor.review.decisions import list_items
from tracesieve.monitor.review.queue import MAX_ITEMS
from tracesieve.monitor.worker import MAX_RESOLVED_ALERTS
from tracesieve.schemas.config.alerts import AlertsConfig
from tracesieve.schemas.score import Score

RESOLVE_IMMEDIATELY = {"critical_quiet_hours": 1e-9}


def count_monitored_runs(store):
    return sum(status.after.total for status in list_monitors(store, AlertsConfig()) if status.scorer == "duration")


@pytest.fixture
def critical_alert(store):
    """An open alert for two runs, of which one was first scored without its root span."""
    run_worker(store, [make_summary(1, CRITICAL_FAILURE, state="incomplete")])
    run_worker(store, [make_summary(1, CRITICAL_FAILURE), make_summary(2, CRITICAL_FAILURE)])
    (alert,) = list_alerts(store)
    return alert


def test_critical_alert_run_without_root_fires_immediately(store):
    run_worker(store, [make_summary(1, CRITICAL_FAILURE, state="incomplete")])
    assert [(alert.kind, alert.failures) for alert in list_alerts(store)] == [("critical", 1)]


def test_critical_alert_rescored_run_counts_once(critical_alert):
    assert (critical_alert.kind, critical_alert.candidate) == ("critical", "1")
    assert (critical_alert.failures, len(critical_alert.examples)) == (2, 2)


def test_critical_check_that_cannot_run_fires_its_own_alert(store):
    run_worker(store, [make_summary(1, Score("forbidden_tools", "error", severity="critical"))])
    run_worker(store, [make_summary(1, CRITICAL_FAILURE)])
    assert [alert.title.partition(" in ")[0] for alert in list_alerts(store, "open", kind="critical")] == [
        "The critical check forbidden_tools failed",
        "Could not run the critical check forbidden_tools",
    ]


def test_resolve_alert_before_worker_runs_is_visible(store, critical_alert):
    assert resolve_alert(store, critical_alert.id, "on-call").status == "resolved"
    assert list_alerts(store, "open") == []


def test_critical_alert_resolved_fires_again_only_for_new_run(store, critical_alert):
    resolve_alert(store, critical_alert.id, "on-call")
    run_worker(store)
    run_worker(store, [make_summary(2, CRITICAL_FAILURE, reviewed=True)])
    assert [(alert.status, alert.resolution) for alert in list_alerts(store)] == [("resolved", "Resolved by on-call.")]
    run_worker(store, [make_summary(3, CRITICAL_FAILURE)])
    assert [alert.status for alert in list_alerts(store)] == ["open", "resolved"]


def test_critical_alert_after_quiet_period_resolves(store, critical_alert):
    run_worker(store, alerts=RESOLVE_IMMEDIATELY)
    assert list_alerts(store, "open") == []


@pytest.fixture
def judge_alert(store):
    """A regression in judge verdicts that arrive after their runs, twice. A third of the verdicts are errors."""

    def make_run(index, *scores):
        return make_summary(index, *scores, version=str(1 + index // 150), first_received_ns=index)

    def make_score(index):
        verdict = "error" if index % 3 == 0 else "fail" if index >= 150 and index % 2 else "pass"
        return make_judge_score(verdict, severity="high")

    run_worker(store, [make_run(index) for index in range(300)])
    for _ in range(2):
        run_worker(store, [make_run(index, make_score(index)) for index in range(300)])
    (alert,) = list_alerts(store)
    return alert


def test_late_verdicts_excluding_errors_count_once(judge_alert):
    assert (judge_alert.before.total, judge_alert.after.count, judge_alert.after.total) == (100, 50, 100)


def test_judge_regression_uncalibrated_recommends_review(judge_alert):
    assert (judge_alert.kind, judge_alert.recommendation) == ("regression", "review")
    assert judge_alert.judge_calibrated is False
    assert "not calibrated" in judge_alert.advice


def test_worker_after_failed_save_counts_each_run_once(store):
    worker = create_worker(store)
    store_summaries(store, [make_summary(index, CRITICAL_FAILURE) for index in range(10)])
    store.database.execute_command("ALTER TABLE documents ADD CONSTRAINT reject_all CHECK kind = ''")
    with pytest.raises(StoreUnavailableError):
        worker.run_iteration()
    store.database.execute_command("ALTER TABLE documents DROP CONSTRAINT reject_all")
    worker.run_iteration()
    assert [alert.failures for alert in list_alerts(store)] == [10]
    assert {status.after.total for status in list_monitors(store, AlertsConfig())} == {10}


def test_run_feed_rootless_run_counts_once_after_timeout(store):
    run_worker(store, [make_summary(1, state="incomplete"), make_summary(2, state="incomplete")])
    assert count_monitored_runs(store) == 0
    short_timeout = {"timeout_seconds": 1e-9}
    run_worker(store, [make_summary(2)], settling=short_timeout)
    assert count_monitored_runs(store) == 2
    run_worker(store, [make_summary(1)], settling=short_timeout)
    assert count_monitored_runs(store) == 2


def test_run_feed_paged_backlog_with_rescored_runs_counts_each_once(store, monkeypatch):
    monkeypatch.setattr(run_feed, "PAGE_SIZE", 3)
    for names in ([0, 1], [2, 3, 4, 5], [0, 6], [3, 7], [7, 1]):
        store_summaries(store, [make_summary(name, CRITICAL_FAILURE) for name in names])
    run_worker(store)
    assert (count_monitored_runs(store), list_alerts(store)[0].failures) == (8, 8)


def test_worker_idle_store_runs_no_query(store, monkeypatch):
    run_worker(store, [make_summary(1, CRITICAL_FAILURE), make_summary(2, state="incomplete")])
    worker = create_worker(store)
    worker.run_iteration()
    queries = []
    query_json_lines = store.database.query_json_lines

    def record_query(sql, *args, **parameters):
        queries.append(sql)
        return query_json_lines(sql, *args, **parameters)

    monkeypatch.setattr(store.database, "query_json_lines", record_query)
    worker.run_iteration()
    assert queries == []


def make_critical_runs_with_unique_versions(prefix, count):
    return [make_summary(f"{prefix}{index}", CRITICAL_FAILURE, version=f"{prefix}{index}") for index in range(count)]


def test_critical_alerts_beyond_open_limit_share_one_alert(store):
    run_worker(store, make_critical_runs_with_unique_versions("b", 300))
    alerts = list_alerts(store, kind="critical")
    assert (len(alerts), sum(alert.failures for alert in alerts)) == (201, 300)


def test_review_queue_beyond_item_limit_keeps_critical_items(store):
    failure = Score("loops", "fail", severity="high")
    runs = [make_summary(index, failure, service=f"a{index}") for index in range(MAX_ITEMS)]
    run_worker(store, runs + [make_summary(f"b{index}", CRITICAL_FAILURE, service=f"b{index}") for index in range(300)])
    items = list_items(store)
    assert len(items) <= MAX_ITEMS
    assert sum(item.severity == "critical" for item in items) == 300


def test_resolved_alerts_beyond_limit_are_deleted(store):
    for prefix in "bcd":
        run_worker(store, make_critical_runs_with_unique_versions(prefix, 200))
        run_worker(store, alerts=RESOLVE_IMMEDIATELY)
    assert len(list_alerts(store)) == MAX_RESOLVED_ALERTS
