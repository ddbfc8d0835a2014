import pytest

from tests.monitor.factories import CRITICAL_FAILURE, make_summary, run_worker
from tracesieve.common.errors import UserError
from tracesieve.monitor.alerts.service import get_alert, list_alerts, reopen_alert, resolve_alert
from tracesieve.schemas.score import Score

CRITICAL_PASS = Score("forbidden_tools", "pass", severity="critical")


@pytest.fixture
def regressed_store(store):
    """A store in which version 2 calls a forbidden tool in every other run."""
    runs = [make_summary(index, CRITICAL_PASS, start_ns=index, first_received_ns=index) for index in range(1, 201)]
    for index in range(201, 301):
        score, tools = (CRITICAL_FAILURE, ["refund"]) if index % 2 else (CRITICAL_PASS, [])
        runs.append(make_summary(index, score, version="2", tools=tools, start_ns=index, first_received_ns=index))
    run_worker(store, runs)
    return store


def test_list_alerts_tool_shift_is_context_and_not_open(regressed_store):
    alerts = list_alerts(regressed_store)
    assert [alert.kind for alert in alerts] == ["critical", "regression"]
    (shift,) = list_alerts(regressed_store, "context")
    assert [item.id for item in alerts[1].context] == [shift.id]


def test_list_alerts_explains_evidence_in_one_sentence(regressed_store):
    assert list_alerts(regressed_store, kind="regression")[0].explanation == (
        "With version 2, 50 of 100 runs (50.0%) failed forbidden_tools, against 0 of 200 (0.0%) with version 1, "
        "which is more of a difference than chance explains."
    )


@pytest.mark.parametrize("kind", ["critical", "regression"])
def test_reopen_alert_after_resolution_resumes_counting(regressed_store, kind):
    (alert,) = list_alerts(regressed_store, kind=kind)
    resolve_alert(regressed_store, alert.id, "first")
    run_worker(regressed_store)
    assert reopen_alert(regressed_store, alert.id).status == "open"
    run_worker(regressed_store)
    run_worker(regressed_store, [make_summary(301, CRITICAL_FAILURE, version="2", start_ns=301)])
    reopened = get_alert(regressed_store, alert.id)
    assert (reopened.status, reopened.failures, reopened.reopen_count) == ("open", 51, 1)


def test_reopen_alert_with_later_open_duplicate_is_refused(regressed_store):
    (alert,) = list_alerts(regressed_store, kind="critical")
    resolve_alert(regressed_store, alert.id, "first")
    run_worker(regressed_store)
    run_worker(regressed_store, [make_summary(301, CRITICAL_FAILURE, version="2")])
    with pytest.raises(UserError, match="later alert"):
        reopen_alert(regressed_store, alert.id)
