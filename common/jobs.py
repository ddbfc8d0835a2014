"""Background jobs: each runs in its own thread and is retried with backoff after a failure."""

import logging
import threading
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from tracesieve.common.backoff import ExponentialBackoff
from tracesieve.common.errors import StoreUnavailableError, WorkerError

logger = logging.getLogger(__name__)

INITIAL_RETRY_SECONDS = 0.5
MAX_RETRY_SECONDS = 5.0
STOP_TIMEOUT_SECONDS = 10.0
MAX_LOGGED_FRAMES = 4


class Job(Protocol):
    """Background work that a `JobSupervisor` runs. Subclass it to inherit the no-op `close`."""

    def run_iteration(self) -> float:
        """Do a bounded amount of work and return the seconds to wait before the next iteration."""

    def close(self) -> None:
        """Release resources and save state. The job's thread calls this once, after the last iteration."""
        return


def describe_failure(error: BaseException) -> str:
    """Return the exception type and its innermost frames. The message is omitted, as it may quote a trace."""
    if isinstance(error, WorkerError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-MAX_LOGGED_FRAMES:]
    locations = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {locations}"


class JobSupervisor:
    """Runs each job in a daemon thread until `stop` is called."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._stop_event = threading.Event()
        self._threads = [
            threading.Thread(target=self._run_job, args=(job,), name=type(job).__name__, daemon=True) for job in jobs
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    @property
    def is_running(self) -> bool:
        """Whether a job is still in progress, which is possible after `stop` has timed out."""
        return any(thread.is_alive() for thread in self._threads)

    def stop(self) -> None:
        """Signal every job to stop, and wait up to `STOP_TIMEOUT_SECONDS` for each."""
        self._stop_event.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(STOP_TIMEOUT_SECONDS)

    def _run_job(self, job: Job) -> None:
        backoff = ExponentialBackoff(INITIAL_RETRY_SECONDS, MAX_RETRY_SECONDS)
        delay_seconds = 0.0
        while not self._stop_event.wait(delay_seconds):
            try:
                delay_seconds = job.run_iteration()
                backoff.reset()
            except BaseException as error:  # SystemExit from a user's scorer must not end the job either
                cause = error if isinstance(error, StoreUnavailableError) else describe_failure(error)
                logger.error("%s failed and will be retried: %s", type(job).__name__, cause)
                delay_seconds = backoff.record_failure()
        try:
            job.close()
        except StoreUnavailableError as error:  # It resumes from its last checkpoint, as after a crash.
            logger.error("%s could not save its state: %s", type(job).__name__, error)
