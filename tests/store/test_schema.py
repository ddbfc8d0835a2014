from unittest.mock import Mock

import pytest

from tracesieve.common.errors import UserError
from tracesieve.store.schema import MIGRATIONS, apply_migrations


def add_column(database):
    database.execute_command("ALTER TABLE documents ADD COLUMN IF NOT EXISTS note String")


def test_apply_migrations_repeated_runs_each_migration_once(store):
    migration = Mock(side_effect=add_column)
    for _ in range(2):
        apply_migrations(store.database, [*MIGRATIONS, migration])
    migration.assert_called_once()


def test_apply_migrations_keeps_data(store):
    store.documents.put_document("kind", "key", {"a": 1})
    apply_migrations(store.database, [*MIGRATIONS, add_column])
    assert store.documents.get_document("kind", "key", dict) == {"a": 1}


def test_apply_migrations_newer_schema_raises_user_error(store):
    apply_migrations(store.database, [*MIGRATIONS, add_column])
    with pytest.raises(UserError, match="Upgrade"):
        apply_migrations(store.database)
