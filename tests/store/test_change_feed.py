from tracesieve.store.change_feed import WorkerPartition, list_arrivals


def test_list_arrivals_partitions_cover_each_trace_once(store):
    trace_ids = [f"{index:032x}" for index in range(60)]
    store.records.request_rescoring(trace_ids)
    partitions = [list_arrivals(store.database, 0, 100, WorkerPartition(index, 3)) for index in range(3)]
    assert all(partitions)
    assert sorted(arrival.trace_id for arrivals in partitions for arrival in arrivals) == trace_ids
