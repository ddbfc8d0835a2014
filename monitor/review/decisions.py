"""Reads the review queue, and records reviewers' decisions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tracesieve.common.errors import UserError
from tracesieve.monitor.review.item_status import apply_decisions
from tracesieve.monitor.review.queue import ITEM_KEY_PREFIX, add_run_to_item, create_item
from tracesieve.schemas.review import DecisionRecord, DecisionRequest, ReviewItem, ReviewLabel, ReviewStatus
from tracesieve.schemas.summary import ReviewDecision, TraceSummary
from tracesieve.scorers.judges.labels import derive_judge_label, list_applicable_criteria
from tracesieve.store import Store


class DecisionConflictError(UserError):
    """The reviewer has a decision on the run that the request did not expect to replace."""


class UnscoredTraceError(LookupError):
    """The trace, whose id is the argument, is unknown, not scored yet, or expired."""


class DecisionSubmission(NamedTuple):
    """A decision on the run `trace_id`, in lower case. `reviewer` overrides `request.reviewer`."""

    trace_id: str
    reviewer: str
    request: DecisionRequest


def list_items(store: Store, status: ReviewStatus | None = "open") -> list[ReviewItem]:
    """Return the items with `status` (all if None), highest priority first."""
    items = [item for item in store.review.list_items() if item.trace_ids]
    records_by_item: dict[str, list[DecisionRecord]] = defaultdict(list)
    for record in store.review.list_decisions():
        for item_id in record.items:
            records_by_item[item_id].append(record)
    changes = store.issues.list_status_changes()
    histories = store.issues.list_histories() if changes else {}
    for item in items:
        records = {id(record): record for item_id in (item.id, *item.former_ids) for record in records_by_item[item_id]}
        apply_decisions(item, records.values(), changes.get(item.issue or ""), histories.get(item.issue or ""))
    matching_items = [item for item in items if status in (None, item.status)]
    return sort_items(matching_items)


def sort_items(items: Iterable[ReviewItem]) -> list[ReviewItem]:
    return sorted(items, key=lambda item: (-item.priority, -item.last_ns, item.id))


def list_items_for_trace(store: Store, trace_id: str) -> list[ReviewItem]:
    """Return the items that count this trace, including those whose truncated `trace_ids` omits it."""
    keys = store.idempotency_keys.get_keys([trace_id]).get(trace_id, [])
    return _select_trace_items(list_items(store, None), trace_id, keys)


def record_decisions(
    store: Store, redact: Callable[[str], str], submissions: Sequence[DecisionSubmission]
) -> list[ReviewDecision]:
    """Store decisions in order, or none if one is invalid. Each replaces only the same reviewer's earlier decision.

    Args:
        store: The store that has the runs.
        redact: Redacts each note before it is stored.
        submissions: The decisions.

    Raises:
        UnscoredTraceError: A trace is unknown, not scored yet, or expired.
        DecisionConflictError: A request's `replaces_ns` is not the time of the reviewer's current decision.
        UserError: A reviewer is blank, or a label names no scorer or criterion of the run.
    """
    trace_ids = [submission.trace_id for submission in submissions]
    summaries, keys_by_trace = store.runs.get_summaries(trace_ids), store.idempotency_keys.get_keys(trace_ids)
    items = {item.id: item for item in list_items(store, None)}
    records = {(record.trace_id, record.reviewer): record for record in store.review.list_decisions()}
    changed_items: dict[str, ReviewItem | None] = {}
    decisions = []
    for trace_id, reviewer, request in submissions:
        summary = summaries.get(trace_id)
        if summary is None or summary.state == "open" or summary.expired:
            raise UnscoredTraceError(trace_id)
        _validate_request(summary, reviewer, request, records.get((trace_id, reviewer)))
        trace_items = _select_trace_items(items.values(), trace_id, keys_by_trace.get(trace_id, []))
        record = _build_record(trace_id, reviewer, request, trace_items, store.database.get_time_ns())
        records[trace_id, reviewer] = record
        note = redact(request.note)
        decisions.append(
            ReviewDecision(reviewer, record.fault, record.labels, note, record.queued_as, record.decided_ns)
        )
        second_opinions = {item.id: item for item in _build_second_opinion_items(summary, record)}
        for item in trace_items:
            if item.raised_by == reviewer and item.id not in second_opinions:
                changed_items[items.pop(item.id).id] = None
        for item in second_opinions.values():
            if item.id not in items:
                items[item.id] = changed_items[item.id] = item
    # The last decision of a reviewer on a run wins, and rows of one insert would have no order.
    latest = {(trace_id, decision.reviewer): decision for trace_id, decision in zip(trace_ids, decisions, strict=True)}
    store.records.add_decisions((trace_id, decision) for (trace_id, _), decision in latest.items())
    store.review.save_decisions([records[key] for key in latest], changed_items)
    return decisions


def _select_trace_items(items: Iterable[ReviewItem], trace_id: str, keys: Sequence[str]) -> list[ReviewItem]:
    return [item for item in items if trace_id in item.trace_ids or (keys and ITEM_KEY_PREFIX + item.id in keys)]


def _validate_request(
    summary: TraceSummary, reviewer: str, request: DecisionRequest, previous_record: DecisionRecord | None
) -> None:
    if not reviewer:
        raise UserError("a decision needs the reviewer's name.")
    _validate_labels(summary, request.labels)
    if previous_record and request.replaces_ns not in (None, previous_record.decided_ns):
        raise DecisionConflictError("you have already saved a decision on this run, which this one would replace.")


def _build_record(
    trace_id: str, reviewer: str, request: DecisionRequest, items: Sequence[ReviewItem], now_ns: int
) -> DecisionRecord:
    reasons = [item.reason for item in items if item.raised_by != reviewer]
    queued_as = "audit" if "audit" in reasons else next(iter(reasons), "")
    run_counts = {item.id: item.count for item in items}
    item_id = request.item if request.item in run_counts else ""
    return DecisionRecord(
        trace_id, reviewer, request.fault, request.labels, queued_as, now_ns, list(run_counts), item_id, run_counts
    )


def _validate_labels(summary: TraceSummary, labels: dict[str, ReviewLabel]) -> None:
    valid_names = set()
    for score in summary.scores:
        valid_names.add(score.scorer)
        if score.judgement:
            valid_names.update(f"{score.scorer}.{criterion.name}" for criterion in score.judgement.criteria)
    if not labels.keys() <= valid_names:
        raise UserError(f"a label must name one of this run's scorers or criteria: {', '.join(sorted(valid_names))}.")


def _build_second_opinion_items(summary: TraceSummary, record: DecisionRecord) -> list[ReviewItem]:
    """Return an item for each judge that the reviewer contradicts, since either of them may be wrong."""
    items = []
    for score in summary.scores:
        if score.kind != "judge" or score.verdict not in ("pass", "fail"):
            continue
        label = derive_judge_label(record.labels, score.scorer, list_applicable_criteria(score))
        if label and label != score.verdict:
            title = f"{score.scorer} says {score.verdict}, but a reviewer says {label}"
            item = create_item("disagreement", title, summary, score, summary.trace_id, score.scorer, score.version)
            item.raised_by = record.reviewer
            add_run_to_item(item, summary.trace_id, record.decided_ns)
            items.append(item)
    return items
