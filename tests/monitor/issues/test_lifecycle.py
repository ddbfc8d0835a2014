import pytest

from tests.monitor.factories import make_summary, run_worker, submit_decision
from tests.support.otlp import make_hex_id
from tracesieve.monitor.issues.listing import list_issues
from tracesieve.monitor.review.decisions import list_items
from tracesieve.schemas.issue import StatusChange
from tracesieve.schemas.score import Score
from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.store.erasure import erase_traces

FAILURE = Score("loops", "fail", severity="high")
WEBHOOKS = {
    "webhooks": [
        {"name": "issues", "format": "slack", "url": "http://127.0.0.1/unused", "kinds": ["issue"]},
        {"name": "default", "format": "slack", "url": "http://127.0.0.1/unused"},
    ]
}


def send_failure(store, version, start_ns, **fields):
    run_worker(store, [make_summary(start_ns, FAILURE, version=version, start_ns=start_ns, **fields)], alerts=WEBHOOKS)


def get_issue(store, **selection):
    (issue,) = list_issues(store, TraceSelection(**selection))
    return issue


def set_status(store, status):
    issue = get_issue(store)
    store.issues.save_status_change(
        issue.id, StatusChange(status, "first", store.database.get_time_ns(), issue.versions)
    )


def test_list_issues_counts_runs_sessions_and_users_across_versions(store):
    run_worker(store, [make_summary("clean", version="9", start_ns=1)])
    for start_ns, version in enumerate(("11", "10", "10"), 2):
        send_failure(store, version, start_ns, session_id=f"s{version}", user_id="u")
    issue = get_issue(store)
    assert (issue.run_count, issue.session_count, issue.user_count, sum(issue.trend)) == (3, 2, 1, 3)
    assert (issue.previous_version, issue.first_version) == ("9", "10")


def test_list_issues_general_finding_in_any_run_titles_issue(store):
    summaries = [make_summary(start_ns, FAILURE, start_ns=start_ns) for start_ns in (1, 2, 3)]
    summaries[1].findings[0].general_title = "Repeats tool calls without progress"
    run_worker(store, summaries)
    assert get_issue(store).title == "Repeats tool calls without progress"


def test_list_issues_check_has_title_of_latest_finding(store):
    summaries = [make_summary(start_ns, FAILURE, start_ns=start_ns) for start_ns in (1, 2)]
    summaries[0].findings[0].title, summaries[1].findings[0].title = "Lima is closed", "… is closed"
    run_worker(store, summaries)
    assert get_issue(store).title == "… is closed"


def test_list_issues_selection_limits_counts_but_not_first_version(store):
    send_failure(store, "1", 1)
    send_failure(store, "2", 2)
    issue = get_issue(store, version="2")
    assert (issue.run_count, issue.first_version) == (1, "1")


@pytest.mark.parametrize(
    ("status", "version", "expected"),
    [
        ("resolved", "2", "resolved"),
        ("resolved", "1", "resolved"),
        ("resolved", "3", "open"),
        ("ignored", "3", "ignored"),
    ],
)
def test_closed_issue_reopens_only_if_resolved_and_version_is_newer(store, status, version, expected):
    send_failure(store, "2", 1)
    set_status(store, status)
    send_failure(store, version, 2)
    assert get_issue(store).status == expected
    assert bool(list_items(store)) == (expected == "open")


def test_reopened_issue_needs_new_decision_on_its_new_run(store):
    send_failure(store, "1", 1)
    submit_decision(store, 1)
    set_status(store, "resolved")
    send_failure(store, "2", 2)
    assert [item.pending_trace_ids for item in list_items(store)] == [[make_hex_id(2)]]


def test_issue_events_go_once_to_subscribed_webhook(store):
    send_failure(store, "1", 1)
    send_failure(store, "1", 2)
    set_status(store, "resolved")
    send_failure(store, "2", 3)
    send_failure(store, "2", 4)
    events = store.webhook_outbox.list_deliveries("issues").values()
    assert [(event.status, event.version) for event in events] == [("opened", "1"), ("reopened", "2")]
    assert store.webhook_outbox.list_deliveries("default") == {}


def test_erasing_only_run_removes_issue_and_its_event(store):
    send_failure(store, "1", 1)
    erase_traces(store, [make_hex_id(1)])
    assert list_issues(store, TraceSelection()) == []
    assert store.webhook_outbox.list_deliveries("issues") == {}
