from dataclasses import replace

import pytest

from tests.monitor.factories import make_judge_score, make_summary, run_worker, submit_decision
from tests.support.otlp import make_hex_id
from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.monitor.review.decisions import list_items, list_items_for_trace
from tracesieve.schemas.score import Score

LOOP_FAILURE = Score("loops", "fail", severity="high")


def make_forbidden_run(name, tool, **fields):
    score = Score("forbidden_tools", "fail", f"called {tool}", severity="critical", calls=[1])
    return make_summary(name, score, replace(LOOP_FAILURE, calls=[1]), tools=["get", tool], **fields)


@pytest.fixture
def populated_store(store):
    """A store with several kinds of failure. Every run has been scored twice."""
    runs = [
        *(make_forbidden_run(index, "get_all") for index in range(30)),
        make_forbidden_run("other", "refund"),
        *(make_summary(f"mild {index}", Score("tool_errors", "fail")) for index in range(5)),
        make_summary("clean", make_judge_score("pass")),
        make_summary("loop", LOOP_FAILURE),
        make_summary("unhappy", make_judge_score("pass"), Score("thumbs", "fail", kind="outside")),
    ]
    run_worker(store, runs)
    run_worker(store, [*runs[1:], make_forbidden_run(0, "get_all", family="named by a late root")])
    return store


def test_list_items_returns_one_ranked_item_per_issue(populated_store):
    items = [(item.reason, item.title, item.count) for item in list_items(populated_store)]
    assert items[:4] == [
        ("high_impact", "forbidden_tools failed on get_all", 30),
        ("high_impact", "forbidden_tools failed on refund", 1),
        ("high_impact", "loops failed", 1),
        ("disagreement", "grounded says pass, but thumbs says fail", 1),
    ]
    assert sorted(items[4:]) == [("novel", "thumbs failed", 1), ("novel", "tool_errors failed", 5)]


def find_item(store, title):
    return next((item for item in list_items(store, None) if item.title == title), None)


def test_critical_item_confirmed_fault_is_decided(populated_store):
    assert submit_decision(populated_store, 29).queued_as == "high_impact"
    assert [(item.count, item.rulings[0].reviewer) for item in list_items(populated_store, "decided")] == [
        (30, "first")
    ]


def test_critical_item_failure_after_decision_reopens_with_new_run(populated_store):
    submit_decision(populated_store, 29)
    run_worker(populated_store, [make_forbidden_run(30, "get_all")])
    item = find_item(populated_store, "forbidden_tools failed on get_all")
    assert (item.status, item.count, item.pending_trace_ids) == ("open", 31, [make_hex_id(30)])


def test_critical_item_no_fault_clears_only_that_run(store):
    run_worker(store, [make_forbidden_run(index, "refund") for index in range(2)])
    submit_decision(store, 0, fault="none")
    assert [item.pending_trace_ids for item in list_items(store)] == [[make_hex_id(1)]]
    submit_decision(store, 1, fault="none")
    assert list_items(store) == []


def test_critical_item_label_for_judge_leaves_it_open(store):
    run = make_forbidden_run(1, "refund")
    run.scores.append(make_judge_score("fail"))
    run_worker(store, [run])
    submit_decision(store, 1, grounded="fail")
    item = find_item(store, "forbidden_tools failed on refund")
    assert item.status == "open"
    submit_decision(store, 1, item=item.id, grounded="fail")
    assert find_item(store, item.title).status == "decided"


@pytest.mark.parametrize(("later_run_count", "expected_status"), [(9, "decided"), (10, "open")])
def test_decided_item_reopens_after_enough_later_runs(store, later_run_count, expected_status):
    run_worker(store, [make_summary("first", LOOP_FAILURE)])
    submit_decision(store, "first", fault="none")
    run_worker(store, [make_summary(index, LOOP_FAILURE) for index in range(later_run_count)])
    assert find_item(store, "loops failed").status == expected_status


def test_item_backfill_removes_runs_that_no_longer_fail(populated_store):
    run_worker(populated_store, [make_summary(index) for index in range(29)] + [make_summary("other")])
    item = find_item(populated_store, "forbidden_tools failed on get_all")
    assert (item.count, item.trace_ids) == (1, [make_hex_id(29)])
    assert find_item(populated_store, "forbidden_tools failed on refund") is None


def test_item_failure_restored_by_second_backfill_is_queued_again(store):
    for scores in ([LOOP_FAILURE], [], [LOOP_FAILURE]):
        run_worker(store, [make_summary(1, *scores)])
    assert [(item.title, item.count) for item in list_items(store)] == [("loops failed", 1)]


def test_decided_item_new_version_joins_same_item(populated_store):
    submit_decision(populated_store, 29)
    run_worker(populated_store, [make_forbidden_run(31, "get_all", version="2")])
    items = list_items_for_trace(populated_store, make_hex_id(31))
    assert [(item.status, item.version, item.count) for item in items] == [("open", "2", 31)]


def test_decided_item_failure_after_idle_week_reopens_it(store):
    run_worker(store, [make_forbidden_run(1, "refund")])
    submit_decision(store, 1)
    store.database.clock.advance(store.database.get_time_ns() + 8 * NS_PER_DAY)
    run_worker(store, [make_forbidden_run(2, "refund")])
    assert [(item.count, item.trace_ids) for item in list_items(store)] == [(2, [make_hex_id(2)])]


@pytest.fixture
def audit_items(store):
    runs = [make_summary(index, first_received_ns=index) for index in range(1000)]
    run_worker(store, runs, review={"audit_rate": 0.1, "audits_per_day": 10})
    return list_items(store)


def test_audit_items_name_no_scorer(audit_items):
    assert {(item.reason, item.scorer) for item in audit_items} == {("audit", None)}


def test_audit_items_over_daily_limit_are_sampled_from_whole_day(audit_items):
    assert len(audit_items) == 10
    assert {item.trace_ids[0] for item in audit_items} & {make_hex_id(index) for index in range(500, 1000)}
