from tests.monitor.factories import make_summary, store_summaries
from tracesieve.store.change_feed import WorkerPartition
from tracesieve.store.queries.judgements import list_pending_judgements


def test_list_pending_judgements_assigns_each_trace_to_one_worker(store):
    pending_runs = [make_summary(index, awaits_judge=True) for index in range(30)]
    store_summaries(store, [*pending_runs, make_summary("already judged")])
    ids_by_worker = [list_pending_judgements(store, 0, 100, WorkerPartition(index, 2))[0] for index in range(2)]
    assert all(ids_by_worker)
    assert sorted(ids_by_worker[0] + ids_by_worker[1]) == sorted(run.trace_id for run in pending_runs)
