"""Loads each judge version's verdicts and labels, and separates those that are not a random sample."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.schemas.review import DecisionRecord
from tracesieve.schemas.score import format_versioned_name
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import MAX_TIMESTAMP_NS, TraceSelection
from tracesieve.scorers.judges.labels import derive_judge_label, find_majority_label, has_judge_label
from tracesieve.store import Store
from tracesieve.store.deletion import split_into_chunks
from tracesieve.store.queries.backfills import MIN_COVERAGE
from tracesieve.store.queries.verdicts import (
    JudgeVerdict,
    VerdictSums,
    list_judge_verdicts,
    measure_scorer_coverage,
    sum_judge_verdicts,
)

_JUDGE_RATE_WINDOW_NS = 90 * NS_PER_DAY


@dataclass(slots=True)
class LabelledRun:
    """A run that has both a judge's verdict and a human label.

    Attributes:
        is_audited: Whether the run is in the random audit sample.
        judge_probability: The probability that sampling selected the run for judging.
        is_hand_picked: Whether it was judged in a backfill that covered only some of the sampled runs.
    """

    trace_id: str
    judge_failed: bool
    human_failed: bool
    is_audited: bool = False
    judge_probability: float = 1.0
    reviewers: Sequence[str] = ()
    decided_ns: int = 0
    is_hand_picked: bool = False


@dataclass(slots=True)
class JudgeSample:
    """The evidence about one version of a judge.

    Attributes:
        verdict_sums: Its verdicts on randomly sampled runs.
        backfilled_services: The services in which a backfill covered the sampled runs, so that its verdicts count.
        hand_picked_count: The number of verdicts from other backfills.
        partial_label_count: The number of labelled runs that are not in `labelled_runs`.
        criterion_matches: For each criterion, whether each of its labels equals the judge's verdict.
    """

    labelled_runs: list[LabelledRun] = field(default_factory=list)
    verdict_sums: list[VerdictSums] = field(default_factory=list)
    backfilled_services: set[str] = field(default_factory=set)
    hand_picked_count: int = 0
    partial_label_count: int = 0
    criterion_matches: dict[str, list[bool]] = field(default_factory=dict)


def load_judge_samples(store: Store) -> dict[tuple[str, str], JudgeSample]:
    """Return a sample for each judge name and version that has recent verdicts or any labels."""
    samples: dict[tuple[str, str], JudgeSample] = defaultdict(JudgeSample)
    backfills: dict[tuple[str, str, str], list[VerdictSums]] = defaultdict(list)
    since_ns = max(0, store.database.get_time_ns() - _JUDGE_RATE_WINDOW_NS)
    for sums in sum_judge_verdicts(store.database, since_ns):
        if sums.is_backfilled:
            backfills[sums.scorer, sums.scorer_version, sums.service].append(sums)
        else:
            samples[sums.scorer, sums.scorer_version].verdict_sums.append(sums)
    for (judge, version, service), groups in backfills.items():
        sample = samples[judge, version]
        period_ns = (min(sums.first_start_ns for sums in groups), MAX_TIMESTAMP_NS)
        selection = TraceSelection(service=service)
        if measure_scorer_coverage(store.database, judge, version, True, selection, period_ns) >= MIN_COVERAGE:
            sample.verdict_sums += groups
            sample.backfilled_services.add(service)
        else:
            sample.hand_picked_count += sum(sums.total for sums in groups)

    records_by_trace: dict[str, list[DecisionRecord]] = defaultdict(list)
    for record in store.review.list_decisions():
        if record.labels:
            records_by_trace[record.trace_id].append(record)
    for trace_ids in split_into_chunks(list(records_by_trace)):
        summaries = store.runs.get_summaries(trace_ids)
        for verdict in list_judge_verdicts(store.database, list(summaries)):
            records = records_by_trace[verdict.trace_id]
            if records := [record for record in records if has_judge_label(record.labels, verdict.judge)]:
                _add_labels(samples[verdict.judge, verdict.version], verdict, records, summaries[verdict.trace_id])
    return samples


def _add_labels(
    sample: JudgeSample, verdict: JudgeVerdict, records: Sequence[DecisionRecord], summary: TraceSummary
) -> None:
    """Add the majority labels of one run, for each criterion and for the whole run."""
    criteria = [name for name, criterion_verdict in verdict.criteria.items() if criterion_verdict != "not_applicable"]
    for name in criteria:
        if label := find_majority_label(record.labels.get(f"{verdict.judge}.{name}") for record in records):
            sample.criterion_matches.setdefault(name, []).append(label == verdict.criteria[name])
    labels = {record.reviewer: derive_judge_label(record.labels, verdict.judge, criteria) for record in records}
    run_label = find_majority_label(labels.values())
    if run_label is None or verdict.verdict not in ("pass", "fail"):
        sample.partial_label_count += 1
        return
    is_backfilled = format_versioned_name(verdict.judge, verdict.version) in summary.scoring.late_scorers
    sample.labelled_runs.append(
        LabelledRun(
            trace_id=verdict.trace_id,
            judge_failed=verdict.verdict == "fail",
            human_failed=run_label == "fail",
            is_audited=summary.sampling.judge and any(record.queued_as == "audit" for record in records),
            judge_probability=summary.sampling.judge_probability,
            reviewers=[reviewer for reviewer, label in labels.items() if label],
            decided_ns=min(record.decided_ns for record in records),
            is_hand_picked=is_backfilled and summary.service not in sample.backfilled_services,
        )
    )
