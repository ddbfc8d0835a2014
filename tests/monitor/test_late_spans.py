"""Verdicts that late spans change. Each `run_worker` call is a restart."""

import pytest

from tests.monitor.factories import create_worker, make_summary, run_worker
from tests.support.otlp import make_hex_id
from tracesieve.collector.evaluation.rescoring import record_late_spans
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.monitor import run_feed
from tracesieve.monitor.alerts.service import list_alerts, list_monitors
from tracesieve.monitor.detection.recount import WITHDRAWAL_RESOLUTION
from tracesieve.schemas.config.alerts import AlertsConfig
from tracesieve.schemas.score import Score

BASELINE, CANDIDATE = range(60), range(60, 120)
DEFAULT_SETTLING = {"settling": {}}


def make_run(index, is_failed, **fields):
    score = Score("loops", "fail" if is_failed else "pass", severity="high")
    return make_summary(index, score, version="1" if index in BASELINE else "2", first_received_ns=index, **fields)


def send_runs(store, indexes, is_failed=False, **fields):
    run_worker(store, [make_run(index, is_failed, **fields) for index in indexes])


def send_late_spans(store, indexes, is_failed, **fields):
    previous_summaries = store.runs.get_summaries([make_hex_id(index) for index in indexes])
    now_ns = store.database.get_time_ns()
    runs = [make_run(index, is_failed, span_count=2, last_received_ns=now_ns, **fields) for index in indexes]
    for run in runs:
        record_late_spans(run, previous_summaries[run.trace_id])
    run_worker(store, runs)


def advance_clock(store, seconds=60):
    store.database.clock.advance(store.database.get_time_ns() + seconds * NS_PER_SECOND)
    worker = create_worker(store)
    for _ in range(2):  # After a restart, the first iteration only finds the feed's position.
        while worker.run_iteration() == 0:
            pass
    worker.close()


def get_counts(store):
    (status,) = [status for status in list_monitors(store, AlertsConfig()) if status.scorer == "loops"]
    return status.after.count, status.after.total


def test_late_failures_of_counted_runs_fire_regression_and_count_once(store):
    send_runs(store, [*BASELINE, *CANDIDATE])
    send_late_spans(store, CANDIDATE[::2], is_failed=True)
    for _ in range(2):
        advance_clock(store)
        (alert,) = list_alerts(store)
        assert (alert.kind, alert.status, get_counts(store)) == ("regression", "open", (30, 60))
    assert alert.examples
    assert set(alert.examples) <= set(map(make_hex_id, CANDIDATE[::2]))


def test_late_passes_of_counted_runs_withdraw_alert(store):
    send_runs(store, BASELINE)
    send_runs(store, CANDIDATE, is_failed=True)
    send_late_spans(store, CANDIDATE, is_failed=False)
    advance_clock(store)
    assert [(alert.status, alert.resolution) for alert in list_alerts(store)] == [("resolved", WITHDRAWAL_RESOLUTION)]
    assert get_counts(store) == (0, 60)


@pytest.mark.parametrize(("is_corrected", "expected_statuses"), [(True, []), (False, ["open"])])
def test_held_alert_is_published_unless_late_spans_refute_it(store, is_corrected, expected_statuses):
    send_runs(store, BASELINE)
    run_worker(store, [make_run(index, is_failed=True) for index in CANDIDATE], **DEFAULT_SETTLING)
    if is_corrected:
        send_late_spans(store, CANDIDATE, is_failed=False)  # Its worker has no hold, but a recount is pending.
    assert list_alerts(store) == []
    advance_clock(store)
    assert [alert.status for alert in list_alerts(store)] == expected_statuses


def test_late_passes_in_both_versions_fire_nothing(store):
    for indexes in (BASELINE, CANDIDATE):
        send_runs(store, indexes, is_failed=True)
        send_late_spans(store, indexes, is_failed=False)
        advance_clock(store)
    assert (list_alerts(store), get_counts(store)) == ([], (0, 60))


def test_late_failures_in_both_versions_fire_nothing(store, monkeypatch):
    monkeypatch.setattr(run_feed, "PAGE_SIZE", 25)
    for indexes in (BASELINE, CANDIDATE):
        send_runs(store, indexes)
        send_late_spans(store, indexes[::2], is_failed=True)
    advance_clock(store)
    assert (list_alerts(store), get_counts(store)) == ([], (30, 60))


def test_late_failures_in_one_session_count_once(store):
    send_runs(store, range(3), session_id="session")
    send_runs(store, [3])
    advance_clock(store)
    send_late_spans(store, range(2), is_failed=True, session_id="session")
    advance_clock(store, 600)
    assert get_counts(store) == (1, 2)


def test_recount_of_sessions_omits_expired_runs(store):
    send_runs(store, range(3), session_id="old")
    send_runs(store, [3], session_id="new")
    advance_clock(store)
    send_runs(store, range(3), expired=True)
    send_late_spans(store, [3], is_failed=True, session_id="new")
    advance_clock(store, 600)
    assert get_counts(store) == (1, 1)


def test_late_root_of_counted_rootless_run_corrects_verdict(store):
    send_runs(store, [0], is_failed=True, state="incomplete")
    advance_clock(store, 600)
    assert get_counts(store) == (1, 1)
    send_late_spans(store, [0], is_failed=False)
    advance_clock(store)
    advance_clock(store)
    assert get_counts(store) == (0, 1)


def test_deferral_after_one_day_without_late_spans_ends(store):
    send_runs(store, [0])
    send_late_spans(store, [0], is_failed=False)
    send_runs(store, [1])
    assert get_counts(store) == (0, 1)
    advance_clock(store, 25 * 3600)
    send_runs(store, [2])
    assert get_counts(store) == (0, 3)
