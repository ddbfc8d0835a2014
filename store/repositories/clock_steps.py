"""The intervals that the store's clock has skipped, which do not count towards the age of stored data."""

from tracesieve.store.connection.base import Database
from tracesieve.store.connection.clock import ClockStep, subtract_duration
from tracesieve.store.repositories.base import Repository

CLOCK_STEP_KIND = "clock_step"


class ClockStepRepository(Repository):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._saved_steps: set[ClockStep] = set()

    def save_steps(self) -> None:
        """Store the steps that this process's clock has made since the last call."""
        for step in set(self._database.clock.list_steps(include_unconfirmed=False)) - self._saved_steps:
            self._documents.put_document(CLOCK_STEP_KIND, str(step.start_ns), step)
            self._saved_steps.add(step)

    def compute_cutoff_ns(self, age_ns: int) -> int:
        """Return the timestamp before which a row is known to be older than `age_ns`."""
        now_ns = self._database.get_time_ns()
        saved_steps = self._documents.list_documents(CLOCK_STEP_KIND, ClockStep).values()
        recent_steps = self._database.clock.list_steps(include_unconfirmed=True)
        return subtract_duration(now_ns, age_ns, [*saved_steps, *recent_steps])
