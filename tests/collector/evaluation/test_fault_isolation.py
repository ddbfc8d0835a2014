from tracesieve.collector.evaluation.fault_isolation import process_isolated
from tracesieve.common.errors import WorkerTimeoutError


def test_process_isolated_hanging_trace_times_out_only_twice():
    trace_ids, timed_out_batches = list(map(str, range(64))), []

    def process_batch(batch):
        if "7" in batch:
            timed_out_batches.append(batch)
            raise WorkerTimeoutError
        return list(batch)

    results = process_isolated(trace_ids, process_batch, lambda trace_id, error: [trace_id])
    assert (results, len(timed_out_batches)) == (trace_ids, 2)
