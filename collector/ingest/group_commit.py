"""Group commit: requests that are ready at the same time share one insert and one fsync."""

import logging
import threading
from concurrent.futures import Future
from typing import NamedTuple

from tracesieve.collector.ingest.request_queue import IngestLoad
from tracesieve.collector.otlp.errors import RetryableRequestError
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.jobs import Job
from tracesieve.schemas.span import INVALID_TRACE_ID
from tracesieve.store import Store
from tracesieve.store.records import Record

logger = logging.getLogger(__name__)

# An insert costs about 5 ms of CPU time however small it is. So a commit waits for the requests that are being
# redacted, and longer while others are queued behind those, because the server is then short of CPU time.
LINGER_SECONDS = 0.025
BACKLOG_LINGER_SECONDS = 0.15
PROBE_INTERVAL_SECONDS = 1.0


class _PendingCommit(NamedTuple):
    records: list[Record]
    future: Future[None]


class GroupCommitter(Job):
    """The background job that writes ingested records to the store.

    Args:
        store: The store to write to.

    Attributes:
        write_error: The error message of the last write, or None if that write succeeded.
    """

    def __init__(self, store: Store) -> None:
        self.write_error: str | None = None
        self._store = store
        self._load: IngestLoad = "idle"
        self._condition = threading.Condition()
        self._pending_commits: list[_PendingCommit] = []

    def submit_records(self, records: list[Record]) -> Future[None]:
        """Queue `records` for the next commit. Call `set_load` after the last submission of a group.

        Returns:
            A future that completes when the records are on disk, or fails with `RetryableRequestError`.
        """
        future: Future[None] = Future()
        # Mark the future as running so that a client disconnect cannot cancel the shared batch insert.
        future.set_running_or_notify_cancel()
        with self._condition:
            self._pending_commits.append(_PendingCommit(records, future))
        return future

    def set_load(self, load: IngestLoad) -> None:
        """Tell the commit thread whether more records will follow, and wake it."""
        with self._condition:
            self._load = load
            self._condition.notify()

    def run_iteration(self) -> float:
        """Wait for submitted records, and commit them in one insert."""
        with self._condition:
            if self._condition.wait_for(lambda: self._pending_commits, PROBE_INTERVAL_SECONDS):
                self._condition.wait_for(lambda: self._load != "backlogged", BACKLOG_LINGER_SECONDS)
                self._condition.wait_for(lambda: self._load == "idle", LINGER_SECONDS)
            commits, self._pending_commits = self._pending_commits, []
        if commits:
            self._commit_group(commits)
        elif self.write_error:
            # Without traffic, only a probe write can detect that the store has recovered.
            self._write_records([Record(INVALID_TRACE_ID, "touch", "")])
        return 0

    def _commit_group(self, commits: list[_PendingCommit]) -> None:
        is_written = False
        try:
            is_written = self._write_records([record for commit in commits for record in commit.records])
        finally:  # Every request needs a response, even after an unexpected exception.
            for commit in commits:
                if is_written:
                    commit.future.set_result(None)
                else:
                    commit.future.set_exception(RetryableRequestError("the store is not accepting writes"))

    def _write_records(self, records: list[Record]) -> bool:
        """Insert the records, update `write_error`, and return whether the insert succeeded."""
        try:
            self._store.records.add_records(records)
        except MemoryError:  # The job's backoff would delay smaller requests, which may still fit.
            logger.warning("a commit of %d records was refused, because the server is out of memory", len(records))
            return False
        except StoreUnavailableError as error:
            if not self.write_error:
                logger.error("the store is not accepting writes: %s", error)
            self.write_error = str(error)
            return False
        if self.write_error:
            logger.info("the store is accepting writes again")
        self.write_error = None
        return True
