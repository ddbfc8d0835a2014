"""Confines a failure to the trace that causes it, so that one bad trace cannot stop the others."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from tracesieve.common.batches import split_into_batches
from tracesieve.common.errors import WorkerTimeoutError

ResultT = TypeVar("ResultT")


def process_isolated(
    trace_ids: Sequence[str],
    process_batch: Callable[[Sequence[str]], list[ResultT]],
    handle_failure: Callable[[str, Exception], list[ResultT]],
) -> list[ResultT]:
    """Process `trace_ids` as one batch, and bisect the batch if that raises. After a timeout, process each alone.

    Args:
        trace_ids: The traces to process.
        process_batch: Must be idempotent.
        handle_failure: Called with a trace that fails alone. It should use the store, so that an outage raises here
            instead of being attributed to each trace in turn.
    """
    if not trace_ids:
        return []
    try:
        return process_batch(trace_ids)
    except Exception as error:
        if len(trace_ids) == 1:
            return handle_failure(trace_ids[0], error)
        # Each step of a bisection would wait for the timeout again.
        part_size = 1 if isinstance(error, WorkerTimeoutError) else (len(trace_ids) + 1) // 2
    # Outside the handler, the traceback no longer keeps the failed batch in memory.
    parts = split_into_batches(trace_ids, part_size)
    return [result for part in parts for result in process_isolated(part, process_batch, handle_failure)]
