import pytest

from tracesieve.common.errors import StoreUnavailableError
from tracesieve.store import deletion


def test_delete_traces_insufficient_disk_space_fails_instead_of_waiting(store, monkeypatch):
    monkeypatch.setattr(deletion, "MIN_FREE_BYTES", 1 << 60)
    with pytest.raises(StoreUnavailableError, match="MiB of disk space"):
        deletion.delete_traces(store.database, "records", ["a" * 32])
