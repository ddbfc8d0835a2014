"""Makes a damaged store consistent again."""

from tracesieve.services.container import Services
from tracesieve.services.integrity import check_integrity, find_broken_parts, find_corrupt_parts
from tracesieve.store import erasure, integrity
from tracesieve.store.deletion import split_into_chunks


def repair_store(services: Services) -> list[str]:
    """Delete unreadable parts and the summaries of lost traces, and score the other affected traces again.

    Returns:
        The problems that were found.
    """
    store = services.store
    with services.job_coordinator.pause_jobs():
        problems = check_integrity(store)
        for part in find_broken_parts(store):
            integrity.drop_part(store.database, part, is_detached=True)
        for part in find_corrupt_parts(store):
            integrity.drop_part(store.database, part, is_detached=False)
        services.ingest.dedup_cache.clear()  # A trace that is sent again needs its texts.
        traces = integrity.find_inconsistent_traces(store)
        erasure.erase_traces(store, traces.lost_ids)  # They get no tombstones, so a later restore can add them.
        for chunk in split_into_chunks(traces.partial_ids):
            store.records.request_rescoring(chunk)
        integrity.recommit_traces(store, traces.unsummarized_ids)
        store.integrity.finish_restore(*store.integrity.list_unfinished_restores())
        store.integrity.save_damage([])
    return problems
