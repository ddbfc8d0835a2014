import pytest

from tests.monitor.factories import make_judge_score, make_summary, store_summaries, submit_decision
from tracesieve.monitor.rates import compute_failure_rates
from tracesieve.monitor.review.calibration import build_calibration_reports, calibrate_judge
from tracesieve.monitor.review.judge_samples import JudgeSample, LabelledRun
from tracesieve.schemas.calibration import ConfusionMatrix
from tracesieve.schemas.config.review import ReviewConfig
from tracesieve.schemas.score import ScoringState
from tracesieve.store.queries.verdicts import VerdictSums

# Each is (judge failed, human failed).
BOTH_FAIL, JUDGE_MISSED, JUDGE_ONLY, BOTH_PASS = (True, True), (False, True), (True, False), (False, False)


def build_report(cell_counts, *, is_audited, failures=1355, total=5200, later_outcomes=()):
    """Calibrate a judge that failed `failures` of `total` runs. `cell_counts` follows the order of the cells above."""
    cells = [BOTH_FAIL, JUDGE_MISSED, JUDGE_ONLY, BOTH_PASS]
    outcomes = [cell for cell, count in zip(cells, cell_counts, strict=True) for _ in range(count)]
    # Multiplying by a prime spreads the cells evenly over time.
    runs = [
        LabelledRun(str(index), *outcome, is_audited, decided_ns=index * 7919 % len(outcomes))
        for index, outcome in enumerate(outcomes)
    ]
    runs += [LabelledRun("later", *outcome, decided_ns=10**6) for outcome in later_outcomes]
    sums = [VerdictSums("grounded", "1", failures, total, 0, failures, total, failures, total)]
    return calibrate_judge("grounded", "a", JudgeSample(runs, sums), ReviewConfig())


@pytest.fixture
def stored_reports(store):
    """The reports of the current and an old judge version, with passes sampled at 10% and one labelled run."""
    store_summaries(store, [make_summary(0, make_judge_score("pass", "old"))])
    runs = [make_summary(index, make_judge_score("fail")) for index in range(20)]
    runs += [make_summary(index, make_judge_score("pass"), probability=0.1) for index in range(20, 118)]
    store_summaries(store, [*runs, make_summary("error", make_judge_score("error"))])
    submit_decision(store, 0, grounded="fail")
    return build_calibration_reports(store, ReviewConfig())


def test_calibration_reports_are_separate_per_judge_version(stored_reports):
    expected = [ConfusionMatrix(both_fail=1), ConfusionMatrix(judge_missed=1)]
    assert [report.confusion for report in stored_reports] == expected


def test_failure_rates_sampled_runs_are_weighted(store, stored_reports):
    report = stored_reports[0]
    assert (report.judged.rate, report.judged.high, report.errors) == pytest.approx((0.02, 0.031817, 1), abs=1e-5)
    assert [(rate.failing, rate.errors) for rate in compute_failure_rates(store, ["grounded"])] == [(report.judged, 1)]


def test_calibration_too_few_labels_is_not_calibrated(stored_reports):
    assert not stored_reports[0].calibrated
    assert stored_reports[0].verdict.startswith("Too few labels")


def test_corrected_rate_many_audited_failures_is_prediction_powered():
    corrected = build_report((40, 10, 15, 135), is_audited=True).corrected
    assert (corrected.method, corrected.rate) == ("prediction_powered", pytest.approx(0.240177, abs=1e-5))


def test_calibration_sufficient_kappa_is_calibrated():
    report = build_report((40, 10, 15, 135), is_audited=True)
    assert report.calibrated
    assert report.kappa == pytest.approx(0.677419)
    assert len(report.disagreements) == 25
    assert report.corrected_by_version["1"].rate == pytest.approx(0.24, abs=0.01)


def test_corrected_rate_few_audited_failures_uses_audit_sample():
    assert build_report((4, 1, 10, 185), is_audited=True).corrected.method == "audit"


def test_calibration_without_audits_weights_sensitivity_and_gives_no_rate():
    # The judge fails 17% of all runs, but half of the labelled ones. The true rate is 10%, and it detects 80% of those.
    report = build_report((47, 2, 53, 98), is_audited=False, failures=850, total=5000)
    assert report.corrected is None
    assert "weighted" in str(report.sensitivity)
    assert report.sensitivity.rate == pytest.approx(0.8, abs=0.03)
    assert not report.calibrated


def test_corrected_rate_every_run_labelled_is_estimated_by_verdict():
    report = build_report((15, 2, 3, 80), is_audited=False, failures=18, total=100)
    assert (report.corrected.method, report.corrected.rate) == ("by_verdict", pytest.approx(0.17))


def test_corrected_rate_by_version_perfect_labels_keeps_interval_open():
    report = build_report((25, 0, 0, 25), is_audited=True, failures=5200)
    assert all(rate.low < rate.high for rate in report.corrected_by_version.values())


def store_backfill(store, backfilled_count):
    """Store 40 sampled runs, of which the first `backfilled_count` are judged by a backfill and labelled."""
    verdicts = ["fail", "pass"] * (backfilled_count // 2)
    scoring = ScoringState(late_scorers=["grounded:a"])
    runs = [make_summary(index, make_judge_score(verdict), scoring=scoring) for index, verdict in enumerate(verdicts)]
    store_summaries(store, runs + [make_summary(index) for index in range(backfilled_count, 40)])
    for index, verdict in enumerate(verdicts):
        submit_decision(store, index, grounded=verdict)
    return build_calibration_reports(store, ReviewConfig(min_labels=2))[0]


def test_calibration_hand_picked_backfill_gives_no_rate(store):
    report = store_backfill(store, 6)
    assert (report.calibrated, report.judged.rate, report.corrected, report.hand_picked) == (False, None, None, 6)


def test_calibration_complete_backfill_gives_rate(store):
    report = store_backfill(store, 38)
    assert (report.calibrated, report.judged.rate, report.hand_picked) == (True, 0.5, 0)


def test_calibration_partial_label_counts_for_its_criterion(store):
    store_summaries(store, [make_summary(1, make_judge_score("pass"))])
    submit_decision(store, 1, **{"grounded.tone": "pass"})
    (report,) = build_calibration_reports(store, ReviewConfig())
    assert (report.partial_labels, report.criteria["tone"].count, report.confusion.total) == (1, 1, 0)


def test_calibration_falling_agreement_reports_drift():
    report = build_report((40, 5, 5, 150), is_audited=False, later_outcomes=[JUDGE_ONLY, BOTH_PASS] * 15)
    assert report.drifting
    assert not report.calibrated
    assert "drifted" in report.verdict


def test_calibration_stable_agreement_reports_no_drift():
    assert not build_report((40, 5, 5, 150), is_audited=False, later_outcomes=[BOTH_PASS] * 30).drifting
