"""Checks the store for lost or unreadable data."""

import logging
from contextlib import suppress

from tracesieve.common.errors import StoreUnavailableError
from tracesieve.store import Store, integrity
from tracesieve.store.connection.base import AccessDeniedError
from tracesieve.store.integrity import DataPart

logger = logging.getLogger(__name__)

REPAIR_ADVICE = "Restore a backup with --merge if you have one, and run `tracesieve repair`."


def describe_problems(problems: list[str]) -> str:
    return f"the store is incomplete: {'; '.join(problems)}. {REPAIR_ADVICE}"


def list_known_problems(store: Store) -> list[str]:
    """Return the cached result of the last check, or nothing during an outage, in which an error page must render."""
    try:
        return store.integrity.list_problems()
    except StoreUnavailableError:
        return []


def check_integrity(store: Store, *, verify_checksums: bool = True) -> list[str]:
    """Look for damage, log and save the result, and return all known problems.

    Args:
        store: The store to check.
        verify_checksums: Whether to read all data of an embedded store. On a server that could exceed the timeout.
    """
    damage = _describe_parts(find_broken_parts(store), "could not be loaded")
    corrupt_parts = find_corrupt_parts(store) if verify_checksums and not store.database.is_shared else []
    damage += _describe_parts(corrupt_parts, "failed the checksum test")
    try:
        traces = integrity.find_inconsistent_traces(store)
    except StoreUnavailableError:
        if not corrupt_parts:  # Otherwise the failure is explained.
            raise
    else:
        trace_counts = {
            "no spans": len(traces.lost_ids),
            "missing spans": len(traces.partial_ids),
            "no summary": len(traces.unsummarized_ids),
        }
        damage += [f"traces with {label}: {count:,}" for label, count in trace_counts.items() if count]
    return _report_damage(store, damage)


def check_loaded_parts(store: Store) -> list[str]:
    """Do the part of `check_integrity` that takes constant time, and return all known problems."""
    damage = store.integrity.list_damage() or _describe_parts(find_broken_parts(store), "could not be loaded")
    return _report_damage(store, damage)


def _report_damage(store: Store, damage: list[str]) -> list[str]:
    with suppress(StoreUnavailableError):  # The result is still logged and returned if the disk is full.
        store.integrity.save_damage(damage)
    problems = list(dict.fromkeys([*damage, *store.integrity.list_problems()]))
    if problems:
        logger.error("%s", describe_problems(problems))
    return problems


def find_broken_parts(store: Store) -> list[DataPart]:
    if not store.database.cluster:  # A replicated table fetches a damaged part from another replica.
        with suppress(AccessDeniedError):  # The comparison of the tables still finds lost traces.
            return integrity.list_broken_parts(store.database)
    return []


def find_corrupt_parts(store: Store) -> list[DataPart]:
    if not store.database.cluster:
        with suppress(AccessDeniedError):
            return integrity.list_corrupt_parts(store.database)
    return []


def _describe_parts(parts: list[DataPart], fault: str) -> list[str]:
    tables = ", ".join(sorted({part.table for part in parts}))
    return [f"data parts that {fault}: {len(parts):,} (in {tables})"] if parts else []
