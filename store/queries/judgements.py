"""The query for traces that are waiting for a judge."""

from tracesieve.store import Store
from tracesieve.store.change_feed import WorkerPartition


def list_pending_judgements(
    store: Store, cursor_ns: int, limit: int, partition: WorkerPartition
) -> tuple[list[str], int]:
    """Return the waiting trace ids in `partition` scored since `cursor_ns`, oldest first, and the next cursor."""
    condition = f"awaits_judge AND span_count > 0 AND {partition.sql_condition}"
    page = store.runs.list_scored_between(cursor_ns, store.database.get_watermark_ns(), condition, limit)
    return [summary.trace_id for summary in page.summaries], page.cursor_ns
