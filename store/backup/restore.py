"""Writes a backup into a store, one chunk at a time."""

from typing import IO, Any

import msgspec

from tracesieve.store import Store
from tracesieve.store.backup.file_format import BackupPage, BackupSummary, read_chunks
from tracesieve.store.connection.shared_clock import CLOCK_KIND
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.erasure import find_traces_by_tombstones
from tracesieve.store.records import Record
from tracesieve.store.repositories.checkpoints import SCORING_CHECKPOINT_KIND
from tracesieve.store.repositories.erasures import JOURNAL_KIND, TOMBSTONE_KIND
from tracesieve.store.repositories.integrity import DAMAGE_KIND, RESTORE_KIND
from tracesieve.store.repositories.leases import LEASE_KIND
from tracesieve.store.repositories.pseudonym_keys import KEY_ID_KIND
from tracesieve.store.repositories.tokens import TOKEN_KIND

_UNRESTORED_KINDS = (
    # These describe the processes, the key and the state of the source store.
    *(SCORING_CHECKPOINT_KIND, LEASE_KIND, KEY_ID_KIND, CLOCK_KIND, DAMAGE_KIND, RESTORE_KIND),
    # These are merged before any row is written.
    *(TOMBSTONE_KIND, JOURNAL_KIND),
)

TableRows = list[dict[str, Any]]


def restore_backup(store: Store, file: IO[bytes], summary: BackupSummary) -> None:
    """Write a backup's traces and documents into `store`, except erased traces. This is idempotent.

    The store reports an unfinished restore until this returns. The caller must then finish the journaled erasures.

    Args:
        store: The target store, whose background jobs must be paused.
        file: The backup.
        summary: What `validate_backup` returned for `file`.
    """
    store.integrity.begin_restore(summary.fingerprint)
    new_tombstones = sorted(summary.tombstones - store.erasures.get_tombstones())
    store.erasures.begin_erasure(find_traces_by_tombstones(store, new_tombstones), new_tombstones)
    skipped_ids = _restore_traces(store, file, summary)
    store.erasures.begin_erasure(sorted(skipped_ids))  # The backup's documents can refer to them.
    _restore_documents(store, file)
    store.integrity.finish_restore(summary.fingerprint)


def _restore_traces(store: Store, file: IO[bytes], summary: BackupSummary) -> set[str]:
    """Write the rows of `runs` and `records`, and return the ids of the erased traces that were skipped."""
    skipped_ids: set[str] = set()
    current_page, latest_times_ns = None, dict[tuple[str, str, str], int]()
    for page, json_lines in read_chunks(file):
        if not isinstance(page, BackupPage) or page.table == "documents":
            continue
        rows = [msgspec.json.decode(line) for line in json_lines]
        if page is not current_page:  # All versions of a record are in one page.
            current_page, latest_times_ns = page, {}
        skipped_ids |= store.erasures.find_erased_ids(row["trace_id"] for row in rows)
        rows = [row for row in rows if row["trace_id"] not in skipped_ids]
        if page.table == "records":
            unscored_ids = summary.unscored_trace_ids
            _commit_as_new(store, [row for row in rows if row["trace_id"] in unscored_ids], latest_times_ns)
            rows = [row for row in rows if row["trace_id"] not in unscored_ids]
        store.database.insert_rows(page.table, rows)
    return skipped_ids


def _commit_as_new(store: Store, rows: TableRows, latest_times_ns: dict[tuple[str, str, str], int]) -> None:
    """Commit the latest version of each record with a new timestamp, because the workers are past the old one."""
    records = {}
    for row in rows:
        key = (row["trace_id"], row["kind"], row["id"])
        if row["received_ns"] >= latest_times_ns.get(key, 0):
            latest_times_ns[key] = row["received_ns"]
            records[key] = msgspec.convert(row, Record)
    if records:
        store.records.add_records(list(records.values()))


def _restore_documents(store: Store, file: IO[bytes]) -> None:
    existing_tokens = store.tokens.list_tokens()  # A token that was revoked after the backup must stay revoked.
    for section, json_lines in read_chunks(file):
        if isinstance(section, BackupPage) and section.table != "documents":
            return  # The documents are first in the file, and only tombstones are repeated later.
        store.commit_writes(
            DocumentWrite(row["kind"], row["key"], msgspec.Raw(row["body"]))
            for row in map(msgspec.json.decode, json_lines)
            if row["kind"] not in _UNRESTORED_KINDS
            and not (row["kind"] == TOKEN_KIND and row["key"] in existing_tokens)
        )
