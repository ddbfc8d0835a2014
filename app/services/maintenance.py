"""The background job that finishes interrupted erasures, checks the store after each start, and refreshes caches."""

import logging
import threading
from contextlib import suppress

from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.jobs import Job
from tracesieve.services.container import Services
from tracesieve.services.erasure import finish_erasures
from tracesieve.services.integrity import check_integrity, check_loaded_parts
from tracesieve.store.deletion import check_space_for_deletion
from tracesieve.store.queries.extents import refresh_extents

log = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 15.0
STARTUP_WAIT_SECONDS = 3.0


class MaintenanceJob(Job):
    """Runs in the leader. It pauses the other jobs, so it must not be pausable itself."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.store
        self._has_checked_integrity = False

    def run_startup_checks(self) -> None:
        """Before the server is ready, report damaged parts, and give an interrupted erasure a moment to finish."""
        with suppress(StoreUnavailableError):  # `run_iteration` repeats both until they succeed.
            check_loaded_parts(self._store)
            if not self._store.database.is_shared and self._store.erasures.list_journal_entries():
                thread = threading.Thread(target=self._finish_interrupted_erasures, daemon=True)
                thread.start()
                thread.join(STARTUP_WAIT_SECONDS)

    def run_iteration(self) -> float:
        self._store.clock_steps.save_steps()
        if not self._services.job_coordinator.is_paused:
            self._finish_interrupted_erasures()
        if not self._has_checked_integrity and not self._services.job_coordinator.is_paused:
            self._check_integrity()
        refresh_extents(self._store.database)
        return POLL_INTERVAL_SECONDS

    def _check_integrity(self) -> None:
        try:
            # An earlier result may be about checksums, and must not be replaced by that of a weaker check.
            check_integrity(self._store, verify_checksums=bool(self._store.integrity.list_damage()))
        except StoreUnavailableError:
            check_integrity(self._store)  # The cause may be a corrupt part.
        self._has_checked_integrity = True

    def _finish_interrupted_erasures(self) -> None:
        if trace_ids := self._store.erasures.list_unfinished_trace_ids():
            log.warning("finishing an interrupted erasure of %d traces", len(trace_ids))
            try:
                check_space_for_deletion(self._store.database)  # Scoring is not paused in vain.
                with self._services.job_coordinator.pause_jobs():
                    finish_erasures(self._store)
            except StoreUnavailableError as error:
                log.error("the erasure failed again and will be retried: %s", error)
