"""Backs up and restores the store of a running server."""

from collections.abc import Iterator
from typing import IO

from tracesieve.common.errors import UserError
from tracesieve.services.container import Services
from tracesieve.services.erasure import finish_erasures
from tracesieve.services.integrity import check_integrity, describe_problems
from tracesieve.store.backup import file_format, restore, writer
from tracesieve.store.queries.counts import has_traces
from tracesieve.store.scrubbing import purge_scrubbed_rows


def stream_backup(services: Services, *, allow_incomplete: bool, erasures_only: bool) -> Iterator[bytes]:
    """Return the chunks of a backup file, which contains everything except the pseudonym key.

    Args:
        services: The server's components.
        allow_incomplete: Whether to back up a store that has lost data, instead of raising `UserError`.
        erasures_only: Whether to write only the tombstones of the erased traces.
    """
    store, key_id = services.store, services.redactor.key_id
    if erasures_only:
        return writer.write_tombstone_backup(store, key_id)
    problems = check_integrity(store)
    if problems and not allow_incomplete:
        raise UserError(f"{describe_problems(problems)} To back up what is left, pass --allow-incomplete.")
    # Rows that scrubbing has replaced still hold the values that it removed.
    while purge_scrubbed_rows(store.database, since_ns=0):
        pass
    return writer.write_backup(store, key_id, problems)


def restore_backup(services: Services, backup_file: IO[bytes], merge: bool) -> dict[str, int]:
    """Validate the whole backup, and then write it to the store while the background jobs are paused.

    Args:
        services: The server's components.
        backup_file: A seekable file with the output of `stream_backup`.
        merge: Whether to restore into a store that already contains traces.

    Returns:
        The number of rows in the backup, by table.
    """
    store = services.store
    summary = file_format.validate_backup(backup_file)
    if summary.header.key_id != services.redactor.key_id:
        raise UserError(
            f"the backup was written with the pseudonym key {summary.header.key_id}, and this server has "
            f"{services.redactor.key_id}. Start it with TRACESIEVE_PSEUDONYM_KEY_FILE set to the old key's file, "
            "which is pseudonym.key in the old data directory unless the key came from the environment."
        )
    is_resumed = summary.fingerprint in store.integrity.list_unfinished_restores()
    if not (merge or is_resumed or summary.header.is_erasures_only) and has_traces(store.database):
        raise UserError(
            "this store already holds traces. With --merge the backup's traces are added to them, and its alerts, "
            "review items and monitors replace those with the same ids."
        )
    with services.job_coordinator.pause_jobs():
        restore.restore_backup(store, backup_file, summary)
        finish_erasures(store)
        if summary.header.problems or store.integrity.list_damage():
            check_integrity(store)
    services.tokens.reload_tokens()
    return summary.row_counts
