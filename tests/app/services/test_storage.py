"""Opening a store, and registering its pseudonym key."""

import pytest

from tracesieve.common.errors import UserError
from tracesieve.schemas.config.storage import StorageConfig
from tracesieve.services.storage import open_store, register_key_id
from tracesieve.store.records import Record


def test_open_store_existing_user_files_are_preserved(tmp_path):
    user_files = [tmp_path / "scratch" / "notes.txt", tmp_path / "lock"]
    for path in user_files:
        path.parent.mkdir(exist_ok=True)
        path.write_text("user data")
    with open_store(StorageConfig(), tmp_path):
        assert [path.read_text() for path in user_files] == ["user data", "user data"]


def test_register_key_id_store_with_traces_requires_new_key_id(tmp_path):
    default_config = StorageConfig()
    with open_store(default_config, tmp_path) as store:
        register_key_id(store, default_config, "first")
        register_key_id(store, default_config, "second")  # Allowed, because nothing was written with the first key.
        store.records.add_records([Record("a" * 32, "touch", "")])
        with pytest.raises(UserError, match=r'written with second.*new_key_id to "third"'):
            register_key_id(store, default_config, "third")
        register_key_id(store, StorageConfig(new_key_id="third"), "third")
        register_key_id(store, default_config, "third")
        with pytest.raises(UserError, match="written with third"):
            register_key_id(store, default_config, "second")
