import pytest

from tests.monitor.factories import make_judge_score, make_summary, store_summaries, submit_decision
from tests.support.otlp import make_hex_id
from tracesieve.common.errors import UserError
from tracesieve.monitor.review.calibration import build_calibration_reports
from tracesieve.monitor.review.decisions import DecisionConflictError, DecisionSubmission, list_items, record_decisions
from tracesieve.schemas.calibration import ConfusionMatrix
from tracesieve.schemas.config.review import ReviewConfig
from tracesieve.schemas.review import DecisionRequest


@pytest.fixture(autouse=True)
def judged_run(store):
    store_summaries(store, [make_summary(1, make_judge_score("pass"))])


def build_submission(reviewer="first", **fields):
    return DecisionSubmission(make_hex_id(1), reviewer, DecisionRequest(fault="agent", **fields))


def test_record_decisions_one_invalid_label_stores_none(store):
    with pytest.raises(UserError):
        record_decisions(store, str, [build_submission(), build_submission("second", labels={"unknown": "fail"})])
    assert store.review.list_decisions() == []


def test_record_decisions_later_one_withdraws_label_leaves_no_item(store):
    record_decisions(store, str, [build_submission(labels={"grounded": "fail"}), build_submission(note="corrected")])
    (records,) = store.records.read_traces([make_hex_id(1)])
    assert ([decision.note for decision in records.decisions], list_items(store, None)) == (["corrected"], [])


def test_record_decisions_second_opinion_in_same_batch_decides_item(store):
    record_decisions(store, str, [build_submission(name, labels={"grounded": "fail"}) for name in ("first", "second")])
    assert [item.status for item in list_items(store, None)] == ["decided"]


def test_record_decision_contradicting_judge_queues_second_opinion(store):
    submit_decision(store, 1, **{"grounded.tone": "fail"})
    assert [item.title for item in list_items(store)] == ["grounded says pass, but a reviewer says fail"]


def test_record_decision_failed_criterion_fails_run(store):
    submit_decision(store, 1, **{"grounded.tone": "fail"})
    assert build_calibration_reports(store, ReviewConfig())[0].confusion == ConfusionMatrix(judge_missed=1)


def test_record_decision_second_opinion_decides_item_without_replacing_first(store):
    submit_decision(store, 1, **{"grounded.tone": "fail"})
    submit_decision(store, 1, "second", grounded="fail")
    assert list_items(store) == []
    assert build_calibration_reports(store, ReviewConfig())[0].disagreements[0].reviewers == ["first", "second"]


def test_second_opinion_item_saved_again_by_same_reviewer_stays_open(store):
    for _ in range(2):
        submit_decision(store, 1, grounded="fail")
    assert [item.raised_by for item in list_items(store)] == ["first"]


def test_second_opinion_item_label_removed_is_deleted(store):
    submit_decision(store, 1, grounded="fail")
    submit_decision(store, 1)
    assert list_items(store, None) == []


def test_record_decision_failed_criterion_overrides_passing_label(store):
    submit_decision(store, 1, grounded="pass", **{"grounded.tone": "fail"})
    assert build_calibration_reports(store, ReviewConfig())[0].confusion == ConfusionMatrix(judge_missed=1)


def test_record_decision_outdated_replaces_ns_raises_conflict(store):
    submit_decision(store, 1)
    with pytest.raises(DecisionConflictError):
        record_decisions(store, str, [build_submission(replaces_ns=0)])


def test_record_decision_note_is_passed_through_redact(store):
    record_decisions(store, str.upper, [build_submission(note="a note")])
    (records,) = store.records.read_traces([make_hex_id(1)])
    assert [decision.note for decision in records.decisions] == ["A NOTE"]


def test_record_decision_unknown_label_lists_valid_names(store):
    with pytest.raises(UserError, match=r"grounded\.facts"):
        submit_decision(store, 1, groundless="fail")


def test_record_decision_unknown_trace_raises_lookup_error(store):
    with pytest.raises(LookupError):
        submit_decision(store, 2)
