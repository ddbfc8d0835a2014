"""Starts, pauses and stops the background jobs, and coordinates them across processes with leases.

Two kinds of lease exist on a shared store. `worker/N` ensures that only one process runs as scoring worker N.
`pause/ID` asks every process to stop its jobs while traces are erased or restored.
"""

import logging
import os
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tracesieve.common.errors import StoreUnavailableError, UserError
from tracesieve.common.jobs import Job, JobSupervisor
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.services.process_role import ProcessRole
from tracesieve.store import Store
from tracesieve.store.repositories.leases import Lease

logger = logging.getLogger(__name__)

WORKER_LEASE_PREFIX = "worker/"
PAUSE_LEASE_PREFIX = "pause/"
POLL_INTERVAL_SECONDS = 1.0
RENEWAL_INTERVAL_SECONDS = 3.0
LEASE_DURATION_SECONDS = 15
PAUSE_TIMEOUT_SECONDS = 120


class JobCoordinator(Job):
    """Owns this process's pausable jobs.

    On a shared store the coordinator must itself run as a job, to renew its leases and to poll those of other
    processes.

    Args:
        store: The store that holds the leases.
        role: This process's role. Only a scoring worker takes a worker lease.
    """

    def __init__(self, store: Store, role: ProcessRole) -> None:
        self.has_lost_lease = False
        self._store = store
        self._is_shared = store.database.is_shared
        self._process_id = secrets.token_hex(8)
        self._worker_index = role.worker_index
        self._worker_key = f"{WORKER_LEASE_PREFIX}{role.worker_index}" if role.is_worker and self._is_shared else None
        self._pause_key: str | None = None
        self._seen_pauses: list[str] = []
        self._acknowledged_pauses: list[str] = []
        self._last_renewal_time = 0.0
        self._build_jobs: Callable[[], list[Job]] = list
        self._supervisor: JobSupervisor | None = None
        self._stopping_supervisors: list[JobSupervisor] = []
        self._state_lock = threading.Lock()
        self._pause_lock = threading.Lock()

    @property
    def is_paused(self) -> bool:
        """Whether this or another process has paused the jobs."""
        return bool(self._seen_pauses)

    @contextmanager
    def run_jobs(self, build_jobs: Callable[[], list[Job]]) -> Iterator[None]:
        """Acquire the worker lease, if one is needed, and run the jobs for the duration of the block.

        Args:
            build_jobs: Called at the start and after every pause, so that jobs reload their state from the store.
        """
        if self._worker_key:
            self._acquire_worker_lease(self._worker_key)
        try:
            self._build_jobs = build_jobs
            self._reconcile_jobs()
            yield
        finally:
            with self._state_lock:
                self._build_jobs = list
                self._stop_jobs()
                if self._worker_key and not self.has_lost_lease:
                    with suppress(StoreUnavailableError):  # The lease then expires.
                        self._store.leases.delete_lease(self._worker_key)

    @contextmanager
    def pause_jobs(self) -> Iterator[None]:
        """Stop the jobs of every process for the duration of the block. Ingestion continues."""
        with self._pause_lock:
            pause_key = f"{PAUSE_LEASE_PREFIX}{secrets.token_hex(8)}"
            self._pause_key = pause_key
            try:
                self._reconcile_jobs()
                self._wait_for_acknowledgements(pause_key)
                yield
            finally:
                self._pause_key = None
                if self._is_shared:
                    with self._state_lock, suppress(StoreUnavailableError):
                        self._store.leases.delete_lease(pause_key)
                self._reconcile_jobs()

    def run_iteration(self) -> float:
        self._reconcile_jobs()
        return POLL_INTERVAL_SECONDS

    def _reconcile_jobs(self) -> None:
        """Start or stop the jobs according to the current leases, and renew this process's leases if due."""
        with self._state_lock:
            leases = self._list_leases()
            foreign_keys = [key for key, lease in leases.items() if lease.holder != self._process_id]
            if self._worker_key in foreign_keys:
                self._handle_lost_lease()
                return

            pause_keys = [key for key in foreign_keys if key.startswith(PAUSE_LEASE_PREFIX)]
            if self._pause_key:
                pause_keys.append(self._pause_key)
            pause_keys.sort()
            if pause_keys:
                self._stop_jobs()

            # A job that is stuck in an iteration can still write, so the pause is not acknowledged until it ends.
            self._stopping_supervisors = [entry for entry in self._stopping_supervisors if entry.is_running]
            acknowledged_pauses = [] if self._stopping_supervisors else pause_keys
            have_pauses_changed = (pause_keys, acknowledged_pauses) != (self._seen_pauses, self._acknowledged_pauses)
            self._seen_pauses, self._acknowledged_pauses = pause_keys, acknowledged_pauses
            if have_pauses_changed or time.monotonic() - self._last_renewal_time > RENEWAL_INTERVAL_SECONDS:
                self._renew_leases()

            if not pause_keys and not self._supervisor:
                self._supervisor = JobSupervisor(self._build_jobs())
                self._supervisor.start()

    def _list_leases(self) -> dict[str, Lease]:
        return self._store.leases.list_active_leases() if self._is_shared else {}

    def _renew_leases(self) -> None:
        held_keys = [key for key in (self._worker_key, self._pause_key) if key]
        if self._is_shared and held_keys:
            expiry_ns = self._store.database.get_time_ns() + LEASE_DURATION_SECONDS * NS_PER_SECOND
            self._store.leases.save_lease(held_keys, Lease(self._process_id, expiry_ns, self._acknowledged_pauses))
        self._last_renewal_time = time.monotonic()

    def _acquire_worker_lease(self, key: str) -> None:
        """Wait for an existing lease to expire. If it is renewed instead, its holder is alive, so fail."""
        initial_lease = self._list_leases().get(key)
        if initial_lease:
            logger.info("waiting for the existing lease of worker %d to expire", self._worker_index)
        while lease := self._list_leases().get(key):
            if lease != initial_lease:
                raise UserError(
                    f"worker {self._worker_index} is already running on this store. Give each scoring process its own "
                    "--worker, or start this one with --role collector or --role web."
                )
            time.sleep(POLL_INTERVAL_SECONDS)
        self._renew_leases()
        time.sleep(POLL_INTERVAL_SECONDS)  # If two processes started together, the last writer keeps the lease.

    def _handle_lost_lease(self) -> None:
        self._stop_jobs()
        if not self.has_lost_lease:
            self.has_lost_lease = True
            os.kill(os.getpid(), signal.SIGTERM)

    def _wait_for_acknowledgements(self, pause_key: str) -> None:
        deadline = time.monotonic() + PAUSE_TIMEOUT_SECONDS
        while not self._is_acknowledged_by_all_workers(pause_key):
            if time.monotonic() > deadline:
                raise StoreUnavailableError(f"a scoring worker did not pause within {PAUSE_TIMEOUT_SECONDS} s")
            time.sleep(POLL_INTERVAL_SECONDS / 4)
            self._reconcile_jobs()

    def _is_acknowledged_by_all_workers(self, pause_key: str) -> bool:
        worker_leases = [lease for key, lease in self._list_leases().items() if key.startswith(WORKER_LEASE_PREFIX)]
        return pause_key in self._acknowledged_pauses and all(pause_key in lease.obeys for lease in worker_leases)

    def _stop_jobs(self) -> None:
        if self._supervisor:
            self._supervisor.stop()
            self._stopping_supervisors.append(self._supervisor)
            self._supervisor = None
