from contextlib import closing

import pytest

from tracesieve.store import EmbeddedDatabase, Store


@pytest.fixture
def store(tmp_path):
    with closing(EmbeddedDatabase(tmp_path / "clickhouse")) as database:
        yield Store(database)
