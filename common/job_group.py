"""A set of background jobs that is rebuilt whenever the value that it is built from is replaced."""

from collections.abc import Callable
from typing import Generic, TypeVar

from tracesieve.common.jobs import Job, JobSupervisor

POLL_INTERVAL_SECONDS = 0.25
ValueT = TypeVar("ValueT")


class ReloadingJobGroup(Job, Generic[ValueT]):
    """Runs jobs in their own threads. The new jobs start only after all of the previous ones have ended.

    Args:
        get_value: Returns the current value. It is compared by identity.
        build_jobs: Builds the jobs for a value. The first call is made by the constructor, so its errors propagate.
    """

    def __init__(self, get_value: Callable[[], ValueT], build_jobs: Callable[[ValueT], list[Job]]) -> None:
        self._get_value = get_value
        self._build_jobs = build_jobs
        self._value = get_value()
        self._supervisor: JobSupervisor | None = JobSupervisor(build_jobs(self._value))
        self._is_started = False

    def run_iteration(self) -> float:
        if self._get_value() is not self._value:
            self.close()
        if self._supervisor is None:
            self._value = self._get_value()
            self._supervisor = JobSupervisor(self._build_jobs(self._value))
        if not self._is_started:
            self._supervisor.start()
            self._is_started = True
        return POLL_INTERVAL_SECONDS

    def close(self) -> None:
        """Stop the jobs, and wait without a timeout: a job that is still running could write to the store."""
        while self._supervisor and self._supervisor.is_running:
            self._supervisor.stop()
        self._supervisor, self._is_started = None, False
