from tracesieve.store.change_feed import WorkerPartition


def open_checkpoint(store, worker_index, worker_count):
    return store.checkpoints.open_scoring_checkpoint(WorkerPartition(worker_index, worker_count))


def test_checkpoint_incomplete_worker_set_is_ignored(store):
    open_checkpoint(store, 0, 2).save_position(900)
    assert open_checkpoint(store, 0, 3).read_position_ns() == 0


def test_checkpoint_new_worker_count_resumes_from_slowest_worker(store):
    open_checkpoint(store, 0, 2).save_position(900)
    open_checkpoint(store, 1, 2).save_position(500)
    positions = {count: open_checkpoint(store, 0, count).read_position_ns() for count in (1, 2, 3)}
    assert positions == {1: 500, 2: 900, 3: 500}
