"""Compares each version of each judge with reviewers' labels, and corrects its failure rate."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from tracesieve.common.batches import split_into_batches
from tracesieve.monitor.rates import combine_verdict_sums
from tracesieve.monitor.review.judge_samples import JudgeSample, LabelledRun, load_judge_samples
from tracesieve.schemas.calibration import Calibration, ConfusionMatrix, CorrectedRate, Disagreement
from tracesieve.schemas.config.review import ReviewConfig
from tracesieve.schemas.rate import Rate
from tracesieve.stats import agreement
from tracesieve.stats.intervals import WeightedTally, compute_rate, compute_weighted_rate
from tracesieve.store import Store
from tracesieve.store.queries.backfills import MIN_COVERAGE
from tracesieve.store.queries.verdicts import VerdictSums

LABEL_WINDOW_SIZE = 30
_MIN_AUDITED_RUNS = 30
_MIN_AUDITED_RUNS_PER_LABEL_FOR_PPI = 20
_MIN_VERDICTS_PER_VERSION = 30


def build_calibration_reports(store: Store, config: ReviewConfig) -> list[Calibration]:
    """Return a report for each judge version that has recent verdicts or any labels."""
    return [
        calibrate_judge(judge, version, sample, config)
        for (judge, version), sample in sorted(load_judge_samples(store).items())
    ]


def calibrate_judge(judge: str, version: str, sample: JudgeSample, config: ReviewConfig) -> Calibration:
    """Build the calibration report of one judge version.

    Args:
        judge: The judge's name.
        version: The judge's version.
        sample: Its verdicts, and the runs among them that reviewers labelled.
        config: The requirements for a calibrated judge.
    """
    runs = sorted(sample.labelled_runs, key=lambda run: run.decided_ns)
    verdict_sums = sample.verdict_sums
    judge_tally = combine_verdict_sums(verdict_sums)
    confusion = _build_confusion_matrix(runs)
    sensitivity, specificity = _tally_sensitivity_and_specificity(runs, judge_tally.to_rate())
    sampled_runs = [run for run in runs if not run.is_hand_picked]
    representative_runs = _select_representative_runs(sampled_runs, judge_tally, config)
    recent_agreement = _compute_agreement(runs[-LABEL_WINDOW_SIZE:])
    earlier_agreement = _compute_agreement(runs[:-LABEL_WINDOW_SIZE])
    windows = split_into_batches(runs, LABEL_WINDOW_SIZE)
    report = Calibration(
        judge=judge,
        version=version,
        judged=judge_tally.to_rate(),
        errors=sum(sums.errors for sums in verdict_sums),
        confusion=confusion,
        audited=sum(run.is_audited for run in sampled_runs),
        hand_picked=sample.hand_picked_count,
        partial_labels=sample.partial_label_count,
        criteria={name: compute_rate(sum(matches), len(matches)) for name, matches in sample.criterion_matches.items()},
        agreement=_compute_agreement(runs),
        sensitivity=sensitivity.to_rate(),
        specificity=specificity.to_rate(),
        kappa=agreement.compute_kappa(confusion),
        corrected=_estimate_corrected_rate(sampled_runs, representative_runs, judge_tally),
        disagreements=[_build_disagreement(run) for run in reversed(runs) if run.judge_failed != run.human_failed],
        agreement_history=[_compute_agreement(window) for window in windows],
        drifting=recent_agreement.high < earlier_agreement.low,
    )
    report.calibrated, report.verdict = _assess_calibration(
        report, sampled_runs, recent_agreement, earlier_agreement, config
    )
    if report.calibrated and report.corrected:
        error_rates = _tally_sensitivity_and_specificity(representative_runs, judge_tally.to_rate())
        if min(tally.total for tally in error_rates) >= config.min_labels:
            report.corrected_by_version = _estimate_rates_by_version(verdict_sums, *error_rates)
    return report


def _select_representative_runs(
    runs: Sequence[LabelledRun], judge_tally: WeightedTally, config: ReviewConfig
) -> list[LabelledRun]:
    """Return labelled runs that represent both the judge's failures and its passes, or none if the labels do not.

    Reviewers choose what to label, so a verdict is represented only by its audited runs, or by nearly all of its runs.
    """
    selected_runs = []
    for judge_failed, verdict_count in (
        (True, judge_tally.failures),
        (False, judge_tally.total - judge_tally.failures),
    ):
        stratum = [run for run in runs if run.judge_failed == judge_failed]
        if len(stratum) < MIN_COVERAGE * verdict_count:
            stratum = [run for run in stratum if run.is_audited]
            if len(stratum) < config.min_labels:
                return []
        selected_runs += stratum
    return selected_runs


def _build_confusion_matrix(runs: Sequence[LabelledRun]) -> ConfusionMatrix:
    return agreement.build_confusion_matrix((run.human_failed, run.judge_failed) for run in runs)


def _compute_agreement(runs: Sequence[LabelledRun]) -> Rate:
    return compute_rate(sum(run.judge_failed == run.human_failed for run in runs), len(runs))


def _tally_sensitivity_and_specificity(
    runs: Sequence[LabelledRun], judge_rate: Rate
) -> tuple[WeightedTally, WeightedTally]:
    """Weight each label by the inverse labelling rate of its verdict, because the queue favours judged failures."""
    label_counts = Counter(run.judge_failed for run in runs)
    failure_rate = judge_rate.rate
    verdict_shares = {True: failure_rate, False: 1 - failure_rate} if failure_rate and failure_rate < 1 else None
    sensitivity, specificity = WeightedTally(), WeightedTally()
    for run in runs:
        labelling_rate = label_counts[run.judge_failed] / verdict_shares[run.judge_failed] if verdict_shares else 1.0
        tally = sensitivity if run.human_failed else specificity
        tally.add(run.judge_failed == run.human_failed, labelling_rate)
    return sensitivity, specificity


def _estimate_corrected_rate(
    runs: Sequence[LabelledRun], representative_runs: Sequence[LabelledRun], judge_tally: WeightedTally
) -> CorrectedRate | None:
    """Use the first estimator whose requirements are met. Only audited runs are a random sample of the traffic."""
    audited_runs = [run for run in runs if run.is_audited]
    confusion = _build_confusion_matrix(audited_runs)
    unlabelled_count = judge_tally.total - confusion.total
    unlabelled_failures = judge_tally.failures - confusion.both_fail - confusion.judge_only
    has_equal_weights = math.isclose(
        judge_tally.weight**2, judge_tally.total * judge_tally.weight_squared, rel_tol=1e-6
    )
    failure_count = confusion.both_fail + confusion.judge_missed
    has_enough_labels = min(failure_count, confusion.total - failure_count) >= _MIN_AUDITED_RUNS_PER_LABEL_FOR_PPI
    has_unlabelled_runs = unlabelled_count > 0 and 0 <= unlabelled_failures <= unlabelled_count
    if has_enough_labels and has_equal_weights and has_unlabelled_runs:
        return agreement.estimate_prediction_powered_rate(confusion, unlabelled_failures, unlabelled_count)
    if len(audited_runs) >= _MIN_AUDITED_RUNS:
        audit_rate = compute_weighted_rate((run.human_failed, run.judge_probability) for run in audited_runs)
        return CorrectedRate(audit_rate.rate or 0.0, audit_rate.low, audit_rate.high, "audit")
    return agreement.estimate_rate_by_verdict(_build_confusion_matrix(representative_runs), judge_tally.to_rate())


def _estimate_rates_by_version(
    verdict_sums: Sequence[VerdictSums], sensitivity: WeightedTally, specificity: WeightedTally
) -> dict[str, CorrectedRate]:
    sums_by_version: dict[str, list[VerdictSums]] = defaultdict(list)
    for sums in verdict_sums:
        sums_by_version[sums.version].append(sums)
    rates_by_version = {
        version: agreement.estimate_rogan_gladen_rate(
            tally.estimate_proportion(), sensitivity.estimate_proportion(), specificity.estimate_proportion()
        )
        for version, groups in sums_by_version.items()
        if (tally := combine_verdict_sums(groups)).total >= _MIN_VERDICTS_PER_VERSION
    }
    return {version: rate for version, rate in sorted(rates_by_version.items()) if rate}


def _build_disagreement(run: LabelledRun) -> Disagreement:
    if run.judge_failed:
        return Disagreement(run.trace_id, "fail", "pass", list(run.reviewers), run.decided_ns)
    return Disagreement(run.trace_id, "pass", "fail", list(run.reviewers), run.decided_ns)


def _assess_calibration(
    report: Calibration, sampled_runs: Sequence[LabelledRun], recent: Rate, earlier: Rate, config: ReviewConfig
) -> tuple[bool, str]:
    """Return whether the judge is calibrated, and the explanation. `recent` and `earlier` are agreement rates."""
    failed_count = sum(run.human_failed for run in sampled_runs)
    passed_count = len(sampled_runs) - failed_count
    kappa = agreement.compute_kappa(_build_confusion_matrix(sampled_runs))
    if report.drifting:
        return False, f"Agreement has drifted, from {earlier} to {recent} in the latest labels."
    if min(failed_count, passed_count) < config.min_labels or kappa is None:
        explanation = (
            f"Too few labels: {failed_count} failed and {passed_count} passed, "
            f"of the {config.min_labels} needed of each."
        )
        if hand_picked_count := report.confusion.total - len(sampled_runs):
            explanation += f" {hand_picked_count} more do not count, because their runs were picked for a backfill."
        return False, explanation
    if kappa < config.min_kappa:
        return False, f"Not calibrated: kappa is {kappa:.2f}, below {config.min_kappa:g}."
    return True, f"Calibrated: kappa is {kappa:.2f} on {len(sampled_runs)} labels."
