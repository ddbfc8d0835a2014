import itertools
from contextlib import closing

import pytest

from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.connection.clock import StoreClock

NS_PER_READING = 100_000


class SimulatedClock(StoreClock):
    """Starts at the wall clock, and then advances only with each reading and with `advance`."""

    def __init__(self):
        super().__init__(itertools.count(step=NS_PER_READING).__next__)

    def follow_reference(self, reference_ns):
        pass


@pytest.fixture
def store(tmp_path):
    """A store in which a slow test cannot end an alert's hold, a run's deferral or a session."""
    with closing(EmbeddedDatabase(tmp_path / "clickhouse")) as database:
        database.clock = SimulatedClock()
        yield Store(database)
