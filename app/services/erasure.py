"""Finds and erases the traces of a person, of a session or with a given id."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from tracesieve.common.errors import StoreUnavailableError, UserError
from tracesieve.services.container import Services
from tracesieve.services.errors import ErasureFailedError
from tracesieve.services.people.finder import PersonFinder
from tracesieve.services.people.identifiers import parse_identifier
from tracesieve.services.traces import TRACE_ID_PATTERN
from tracesieve.store import Store, erasure
from tracesieve.store.connection.base import AccessDeniedError
from tracesieve.store.deletion import wait_for_part_removal
from tracesieve.store.integrity import list_broken_parts

logger = logging.getLogger(__name__)

ErasureSubject = Literal["person", "session", "trace"]

MAX_ERASURE_PASSES = 3
PART_REMOVAL_TIMEOUT_SECONDS = 120
_AMBIGUOUS_VALUE_MESSAGE = (
    "a name, an address or a date can belong to several people, and no run has this as its user id. "
    "Give an e-mail address, a phone number or a customer id."
)


@dataclass
class ErasurePreview:
    """What an erasure would remove.

    Attributes:
        rows: The row count by table.
        shared_sessions: For each session of these traces, the number of its other traces, which would remain.
        refusal: Set if the value does not identify one person.
        linked_count: How many of the traces contain only another identifier of the person.
        session_turn_count: How many of the traces are only other turns of the person's sessions.
        shared_identifiers: The person's identifiers whose links were not followed, because other people have them too.
        unfinished_trace_ids: The traces of earlier erasures that were interrupted.
    """

    trace_ids: list[str] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    shared_sessions: dict[str, int] = field(default_factory=dict)
    refusal: str | None = None
    linked_count: int = 0
    session_turn_count: int = 0
    shared_identifiers: list[str] = field(default_factory=list)
    unfinished_trace_ids: list[str] = field(default_factory=list)


@dataclass
class ErasureResult:
    """What remained after an erasure.

    Attributes:
        rows_left: The row count by table.
        parts_left: The replaced data parts that are still on disk, or None if the ClickHouse user may not list parts.
        broken_parts: The damaged parts on disk, which cannot be searched and may contain the traces.
    """

    rows_left: dict[str, int]
    parts_left: int | None
    broken_parts: int = 0


def preview_erasure(services: Services, subject: ErasureSubject, value: str, *, exact: bool = False) -> ErasurePreview:
    """Find the traces to erase, without changing anything.

    Args:
        services: The server's components.
        subject: What `value` identifies.
        value: A person's unredacted identifier (such as an e-mail address), a session id or a trace id.
        exact: Whether to match only the traces that contain `value`, and not the person's other traces.
    """
    store, value = services.store, value.strip()
    preview = ErasurePreview(unfinished_trace_ids=store.erasures.list_unfinished_trace_ids())
    if subject == "person":
        identifier = parse_identifier(services.redactor, value)
        person = PersonFinder(services, is_exhaustive=True).find_person(identifier, follow_links=not exact)
        matching_ids = person.trace_ids
        preview.linked_count, preview.session_turn_count = len(person.linked_ids), len(person.session_turn_ids)
        preview.shared_identifiers = person.shared_identifiers
        if identifier.is_ambiguous and not matching_ids:
            preview.refusal = _AMBIGUOUS_VALUE_MESSAGE
    elif subject == "session":
        matching_ids = PersonFinder(services, is_exhaustive=True).find_session(value)
    elif re.fullmatch(TRACE_ID_PATTERN, value):
        trace_id = value.lower()
        matching_ids = {trace_id} if any(erasure.count_rows(store, [trace_id]).values()) else set()
    else:
        raise UserError("a trace id is 32 hex digits, as `tracesieve traces list` shows them")
    preview.trace_ids = sorted(matching_ids)
    preview.rows = erasure.count_rows(store, preview.trace_ids)
    preview.shared_sessions = erasure.count_other_session_traces(store, preview.trace_ids)
    return preview


def erase_traces(services: Services, trace_ids: list[str]) -> ErasureResult:
    """Erase the traces from every table, and wait for their data to be removed from disk.

    Raises:
        ErasureFailedError: The store failed. If the erasure was journaled, the maintenance job finishes it.
    """
    store = services.store
    trace_ids = sorted({trace_id.lower() for trace_id in trace_ids})
    outcome = "Nothing was erased, so try again."
    try:
        if new_ids := sorted(set(trace_ids).difference(store.erasures.list_unfinished_trace_ids())):
            store.erasures.begin_erasure(new_ids)
        outcome = "The traces are no longer served, and the server deletes them as soon as the store allows."
        with services.job_coordinator.pause_jobs():
            finish_erasures(store)
        result = ErasureResult(
            erasure.count_rows(store, trace_ids), wait_for_part_removal(store.database, PART_REMOVAL_TIMEOUT_SECONDS)
        )
        with suppress(AccessDeniedError):
            result.broken_parts = len(list_broken_parts(store.database))
    except StoreUnavailableError as error:
        logger.error("an erasure failed: %s", error)
        raise ErasureFailedError(f"the store failed; see the server's log for the cause. {outcome}") from None
    return result


def finish_erasures(store: Store) -> None:
    """Delete the traces in the journal. Jobs must be paused, or one could write back an id that it has in memory."""
    entries = store.erasures.list_journal_entries()
    if not entries:
        return
    trace_ids = sorted({trace_id for entry in entries.values() for trace_id in entry})
    store.erasures.wait_for_writers()
    for _ in range(MAX_ERASURE_PASSES):
        erasure.erase_traces(store, trace_ids)
        if not any(erasure.count_rows(store, trace_ids).values()):
            break
    store.erasures.delete_journal_entries(entries)
