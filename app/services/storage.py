"""Opens the configured store, checks its health, and ensures that all of its pseudonyms use one key."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tracesieve.common.errors import StoreUnavailableError, UserError
from tracesieve.common.secrets import read_secret
from tracesieve.schemas.config.storage import StorageConfig
from tracesieve.services.integrity import check_integrity, describe_problems
from tracesieve.store import Database, EmbeddedDatabase, RemoteDatabase, Store
from tracesieve.store.queries.counts import has_traces

PASSWORD_VARIABLE = "TRACESIEVE_STORAGE_PASSWORD"
# This directory is emptied at every start, so its name must not collide with a directory of the user's.
TEMP_DIRECTORY_NAME = ".tracesieve-scratch"
BYTES_PER_MIB = 1 << 20
MIN_FREE_DISK_MIB = 1024


class DataDirectoryInUseError(UserError):
    """Another process holds the lock on the data directory."""


@contextmanager
def open_store(config: StorageConfig, data_dir: Path) -> Iterator[Store]:
    """Connect to the server at `config.url` or, if it is not set, lock and open the embedded store in `data_dir`.

    Raises:
        DataDirectoryInUseError: Another process has the embedded store open.
        UserError: The store cannot be opened, or it fails inside the block.
    """
    with ExitStack() as exit_stack:
        try:
            if config.url:
                database: Database = RemoteDatabase(config, read_secret(PASSWORD_VARIABLE) or "")
            else:
                exit_stack.enter_context(_lock_data_directory(data_dir))
                exit_stack.enter_context(_redirect_temp_files(data_dir.resolve() / TEMP_DIRECTORY_NAME))
                database = EmbeddedDatabase(data_dir / "clickhouse")
            exit_stack.callback(database.close)
            store = Store(database)
        except StoreUnavailableError as error:
            location = f"at {config.url}" if config.url else f"in {data_dir}"
            raise UserError(f"cannot open the store {location}: {error}") from None
        try:
            yield store
        except StoreUnavailableError as error:
            raise UserError(f"the store failed: {error}") from None


def describe_store(store: Store) -> str:
    """Verify that the store is complete, accepts writes and has free disk space, and return a one-line description."""
    database = store.database
    if problems := check_integrity(store):
        raise UserError(describe_problems(problems))
    if not store.verify_write():
        raise UserError("the store did not return the value that was just written to it")
    if isinstance(database, EmbeddedDatabase):
        free_mib = shutil.disk_usage(database.path).free // BYTES_PER_MIB
        if free_mib < MIN_FREE_DISK_MIB:
            raise UserError(f"the store's disk has only {free_mib} MiB free; the minimum is {MIN_FREE_DISK_MIB} MiB")
        deployment = "embedded"
    else:
        deployment = f"cluster {database.cluster}" if database.cluster else "server"
    counts = store.counter.get_counts()
    return (
        f"ClickHouse {database.get_server_version()} ({deployment}) takes writes; "
        f"{counts.traces:,} traces, {counts.scored:,} scored"
    )


def validate_key_id(store: Store, config: StorageConfig, key_id: str) -> bool:
    """Check that the pseudonym key with the id `key_id` may be used with this store.

    Returns:
        True if it is already the store's key, and False if it may become the store's key.

    Raises:
        UserError: The store was written with another key, and `config.new_key_id` does not permit the change.
    """
    registration_times = store.pseudonym_keys.list_key_ids()
    if not registration_times:
        return False
    if min(registration_times, key=registration_times.__getitem__) == key_id:
        return True
    if config.new_key_id != key_id and (store.database.is_shared or has_traces(store.database)):
        raise UserError(
            f"this process has the pseudonym key {key_id}, but the store was written with "
            f"{', '.join(registration_times)}. Set TRACESIEVE_PSEUDONYM_KEY to that key. To change the key on purpose, "
            f'after which old and new pseudonyms no longer match, set storage.new_key_id to "{key_id}".'
        )
    return False


def register_key_id(store: Store, config: StorageConfig, key_id: str) -> None:
    """Record `key_id` as the store's pseudonym key, or raise `UserError` as `validate_key_id` does."""
    replaced_key_ids = [stored_id for stored_id in store.pseudonym_keys.list_key_ids() if stored_id != key_id]
    if not validate_key_id(store, config, key_id):
        store.pseudonym_keys.register_key_id(key_id, replaced_key_ids)
        # If two processes register different keys concurrently, the earlier one wins and the other fails here.
        validate_key_id(store, config, key_id)


@contextmanager
def _lock_data_directory(data_dir: Path) -> Iterator[None]:
    lock = FileLock(data_dir / "lock", blocking=False)
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise DataDirectoryInUseError(
            f"the data directory {data_dir} is in use by another tracesieve. Stop it, or set --data-dir."
        ) from None
    except OSError as error:
        raise UserError(f"cannot use the data directory {data_dir}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _redirect_temp_files(temp_directory: Path) -> Iterator[None]:
    """Empty `temp_directory` and make it the default directory for temporary files.

    Every insert into the embedded store goes through a temporary file, which a killed process leaves behind.
    """
    shutil.rmtree(temp_directory, ignore_errors=True)
    temp_directory.mkdir()
    previous_directory = tempfile.tempdir
    tempfile.tempdir = str(temp_directory)
    try:
        yield
    finally:
        tempfile.tempdir = previous_directory
