"""Derives a review item's status from the decisions on its runs."""

from collections.abc import Iterable

from tracesieve.monitor.issues.status import derive_status, has_returned
from tracesieve.schemas.issue import IssueHistory, StatusChange
from tracesieve.schemas.review import DecisionRecord, ReviewItem

# A decided item that is not critical reopens when its run count has doubled, and has grown by at least this much.
MIN_RUNS_TO_REOPEN = 10


def apply_decisions(
    item: ReviewItem,
    records: Iterable[DecisionRecord],
    change: StatusChange | None = None,
    history: IssueHistory | None = None,
) -> None:
    """Set the `rulings`, `pending_trace_ids` and `status` of `item`, and list every run that they name.

    Args:
        item: The item as it is stored.
        records: The decisions on its runs.
        change: The status that a person gave to the item's issue. An ignored or resolved issue needs no decision.
        history: The history of that issue. If it has returned, earlier decisions no longer count.
    """
    if history and has_returned(change, history):
        item.opened_ns = max(item.opened_ns, history.reopened_ns)
        item.trace_ids = [run.trace_id for run in item.recent_runs if run.queued_ns >= item.opened_ns] or item.trace_ids
    item.rulings = sorted(records, key=lambda record: record.decided_ns)
    relevant_records = [record for record in item.rulings if _addresses_item(record, item)]
    item.pending_trace_ids = (
        _list_pending_trace_ids(item, relevant_records) if derive_status(change, history) == "open" else []
    )
    item.status = "open" if item.pending_trace_ids else "decided"
    decided_ids = [record.trace_id for record in item.rulings if record.decided_ns >= item.opened_ns]
    item.trace_ids = list(dict.fromkeys([*item.trace_ids, *item.pending_trace_ids, *decided_ids]))
    item.recent_runs = []


def _addresses_item(record: DecisionRecord, item: ReviewItem) -> bool:
    """Return whether the decision is about `item`, as opposed to another finding on the same run."""
    if record.decided_ns < item.opened_ns or record.reviewer == item.raised_by:
        return False
    labelled_scorers = {name.partition(".")[0] for name in record.labels} | record.labels.keys()
    if record.item == item.id or item.scorer in labelled_scorers:
        return True
    if item.severity != "critical" and record.run_counts.get(item.id, 1) == 1:
        return True  # The item had only this run, and the reviewer has read it.
    return not record.item and not record.labels


def _list_pending_trace_ids(item: ReviewItem, records: list[DecisionRecord]) -> list[str]:
    if not records:
        return item.trace_ids
    is_critical = item.severity == "critical"
    # "No fault" on one run of a critical item says nothing about its other runs.
    closing_records = [record for record in records if record.fault != "none" or not is_critical]
    if not closing_records:
        trace_ids = [*item.trace_ids, *(run.trace_id for run in item.recent_runs)]
    elif is_critical or _has_outgrown_decision(item, closing_records[-1]):
        trace_ids = [run.trace_id for run in item.recent_runs if run.queued_ns > closing_records[-1].decided_ns]
    else:
        return []
    decided_ids = {record.trace_id for record in records}
    return [trace_id for trace_id in dict.fromkeys(trace_ids) if trace_id not in decided_ids]


def _has_outgrown_decision(item: ReviewItem, record: DecisionRecord) -> bool:
    decided_count = record.run_counts.get(item.id, item.count)
    return item.count - decided_count >= max(MIN_RUNS_TO_REOPEN, decided_count)
