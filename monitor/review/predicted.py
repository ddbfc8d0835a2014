"""Review items for runs that no scorer flagged, but that the predictor expects to have failed. They are not stored."""

from collections.abc import Set

from tracesieve.monitor.review.queue import add_run_to_item, create_item
from tracesieve.schemas.review import ReviewItem
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.store import Store
from tracesieve.store.queries.traces import list_traces

MIN_FAILURE_PROBABILITY = 0.5
MAX_PREDICTED_ITEMS = 20


def list_predicted_items(store: Store, excluded_ids: Set[str]) -> list[ReviewItem]:
    """Return an item for each of the riskiest unreviewed runs, except those in `excluded_ids`."""
    query = TraceQuery(
        sort="riskiest",
        min_failure_probability=MIN_FAILURE_PROBABILITY,
        flagged=False,
        reviewed=False,
        limit=MAX_PREDICTED_ITEMS,
    )
    items = []
    for summary in list_traces(store, query).traces:
        if summary.expired or summary.trace_id in excluded_ids:
            continue
        probability = summary.failure_probability or 0.0
        title = ". ".join([f"{probability:.0%} likely to have failed", *summary.failure_evidence[:1]])
        item = create_item("predicted", title, summary, None, summary.trace_id)
        add_run_to_item(item, summary.trace_id, summary.start_ns)
        item.priority = round(item.priority + probability, 2)
        item.pending_trace_ids, item.recent_runs = item.trace_ids, []
        items.append(item)
    return items
