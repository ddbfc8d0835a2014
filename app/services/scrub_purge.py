"""The background job that deletes the rows that scrubbing has replaced. See `store/scrubbing.py`."""

from tracesieve.common.jobs import Job
from tracesieve.store import Store
from tracesieve.store.scrubbing import purge_scrubbed_rows

# Each purge rewrites the affected parts, so the scrubbed traces of this period share one.
PURGE_INTERVAL_SECONDS = 20.0


class ScrubPurgeJob(Job):
    """Follows the scrub markers of `store`. It needs no checkpoint, because a purge deletes its markers."""

    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._since_ns = 0

    def run_iteration(self) -> float:
        watermark_ns = self._database.get_watermark_ns()
        if purge_scrubbed_rows(self._database, self._since_ns):
            return 0
        self._since_ns = watermark_ns
        return PURGE_INTERVAL_SECONDS
