"""Finds a person's traces: those with the identifier or a linked one, and the other turns of their sessions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tracesieve.collector.evaluation.fault_isolation import process_isolated
from tracesieve.common.batches import split_into_batches
from tracesieve.common.errors import StoreUnavailableError, UserError
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.summary import StoredRun
from tracesieve.services.container import Services
from tracesieve.services.people.identifiers import (
    NON_UNIQUE_ENTITY_TYPES,
    Identifier,
    list_field_values,
    parse_identifier,
    reduce_to_digest,
)
from tracesieve.services.people.links import (
    SPEAKER_LABEL,
    IdentityField,
    extract_identity_groups,
    extract_speaker_fields,
)
from tracesieve.store.deletion import split_into_chunks
from tracesieve.store.queries import people

# From an e-mail address to the user id, and from that to the phone number.
MAX_LINK_DEPTH = 2
# A longer session is a constant that the sender uses for everyone, and not a conversation.
MAX_SESSION_TURNS = 200
MAX_INDEXED_TRACES = 2000
MAX_INDEXED_IDENTIFIERS = 12
MAX_INDEXED_LINK_RUNS = 20
RUNS_PER_BATCH = 20


class _Turn(NamedTuple):
    session_id: str
    user_id: str


@dataclass
class Person:
    """The traces of one person. The three sets of ids are disjoint.

    Attributes:
        direct_ids: The traces that contain the given identifier.
        linked_ids: The traces that contain another identifier of the same person.
        session_turn_ids: The person's other turns in the sessions of those traces.
        shared_identifiers: The stored values of linked identifiers that several people have.
        is_confirmed: Whether some run uses the given value as a person's identifier.
        is_truncated: Whether a `MAX_INDEXED_*` limit was reached, so that traces may be missing. Never if exhaustive.
    """

    direct_ids: set[str] = field(default_factory=set)
    linked_ids: set[str] = field(default_factory=set)
    session_turn_ids: set[str] = field(default_factory=set)
    shared_identifiers: list[str] = field(default_factory=list)
    is_confirmed: bool = False
    is_truncated: bool = False

    @property
    def trace_ids(self) -> set[str]:
        return self.direct_ids | self.linked_ids | self.session_turn_ids


class PersonFinder:
    """Answers one request, and caches what it reads.

    Args:
        services: The server's components.
        is_exhaustive: Whether to read every record, which includes unscored traces. Otherwise the search index selects
            the candidates, which takes milliseconds.
    """

    def __init__(self, services: Services, *, is_exhaustive: bool) -> None:
        self._services = services
        self._store = services.store
        self._is_exhaustive = is_exhaustive
        self._groups_by_trace: dict[str, list[set[IdentityField]]] = {}
        self._is_truncated = False

    def find_person(self, identifier: Identifier, *, follow_links: bool = True) -> Person:
        """Return the traces of the person with `identifier`, or only those that contain it if not `follow_links`."""
        self._is_truncated = False
        person = Person(direct_ids=self._find_mentions(identifier))
        if follow_links and person.direct_ids:
            fields = self._follow_links(person, identifier)
            person.linked_ids -= person.direct_ids
            person.session_turn_ids = self._find_other_turns(person.trace_ids, identifier, fields)
        person.is_truncated = self._is_truncated
        return person

    def find_session(self, session_id: str) -> set[str]:
        """Return the traces whose unredacted session id was `session_id`."""
        values = list_field_values(self._services.redactor, "session.id", session_id)
        unscored_ids = {trace_id for trace_id, turn in self._unscored_turns.items() if turn.session_id in values}
        return people.find_traces_by_field(self._store, "session_id", values, None) | unscored_ids

    def _find_mentions(self, identifier: Identifier) -> set[str]:
        store, candidate_ids = self._store, None
        if not self._is_exhaustive:
            words = identifier.field_values | identifier.digests | identifier.literals
            candidate_ids = people.list_indexed_traces(store, words, MAX_INDEXED_TRACES)
            self._is_truncated |= len(candidate_ids) == MAX_INDEXED_TRACES
            if not identifier.literals and not identifier.is_ambiguous:
                return set(candidate_ids)
        trace_ids = people.find_traces_by_field(store, "user_id", identifier.field_values, candidate_ids)
        trace_ids |= {key for key, turn in self._unscored_turns.items() if turn.user_id in identifier.field_values}
        if identifier.literals:
            trace_ids |= people.find_traces_by_literals(
                store, identifier.literals, identifier.label_pattern, candidate_ids
            )
        if identifier.digests:
            label = f"(?i:{identifier.label_pattern})?" if identifier.label_pattern else ""
            entity_type = "USER_ID" if identifier.is_ambiguous else "[A-Z0-9_]+"
            pattern = f"({label}<{entity_type}_(?:{'|'.join(identifier.digests)})>)"
            for match in people.extract_matches(store, pattern, identifier.digests, candidate_ids):
                unlabelled = PSEUDONYM_PATTERN.fullmatch(match.text)
                if not unlabelled or unlabelled["type"] not in NON_UNIQUE_ENTITY_TYPES:
                    trace_ids.add(match.trace_id)
        return trace_ids

    def _follow_links(self, person: Person, identifier: Identifier) -> set[IdentityField]:
        """Add the traces of the linked identifiers to `person`, and return the fields that are known to be theirs."""
        own_fields, linked_fields = self._read_links(identifier, person.direct_ids)
        person.is_confirmed = bool(own_fields)
        if _is_shared(own_fields, linked_fields):
            person.shared_identifiers.append(min(own_fields).value)
            return own_fields
        visited = [identifier]
        for _ in range(MAX_LINK_DEPTH):
            pending_fields, linked_fields = sorted(linked_fields), set()
            for linked_field in pending_fields:
                if any(seen.matches_value(linked_field.value) for seen in visited):
                    continue
                if len(visited) >= MAX_INDEXED_IDENTIFIERS and not self._is_exhaustive:
                    self._is_truncated = True
                    break
                with suppress(UserError):  # The field holds more than an identifier.
                    label = linked_field.label if linked_field.kind == "id" else None
                    linked = parse_identifier(self._services.redactor, linked_field.value, label)
                    visited.append(linked)
                    was_truncated = self._is_truncated
                    trace_ids = self._find_mentions(linked)
                    fields, further_fields = self._read_links(linked, trace_ids)
                    if _is_shared(fields, further_fields):
                        person.shared_identifiers.append(linked_field.value)
                        self._is_truncated = was_truncated
                    else:
                        person.linked_ids |= trace_ids
                        own_fields |= {linked_field, *fields}
                        linked_fields |= further_fields
        return own_fields | linked_fields

    def _read_links(self, identifier: Identifier, trace_ids: set[str]) -> tuple[set[IdentityField], set[IdentityField]]:
        """Return the fields that hold `identifier`, and the other fields of the same groups."""
        own_fields: set[IdentityField] = set()
        linked_fields: set[IdentityField] = set()
        for batch in split_into_batches(self._select_runs(trace_ids), RUNS_PER_BATCH):
            for stored_run in self._load_runs(set(batch) - self._groups_by_trace.keys()):
                self._groups_by_trace[stored_run.run.trace_id] = extract_identity_groups(stored_run)
            for group in (group for trace_id in batch for group in self._groups_by_trace.get(trace_id, ())):
                if matching_fields := {entry for entry in group if identifier.matches_value(entry.value)}:
                    own_fields |= matching_fields
                    linked_fields |= group - matching_fields
            if _is_shared(own_fields, linked_fields):
                break
        return own_fields, linked_fields

    def _select_runs(self, trace_ids: set[str]) -> list[str]:
        """Return those of `trace_ids` to read. A search skips runs that resemble another in all their identifiers."""
        selected_ids = sorted(trace_ids)
        if self._is_exhaustive or len(selected_ids) <= MAX_INDEXED_LINK_RUNS:
            return selected_ids
        selected_ids = people.list_distinct_traces(self._store, selected_ids)
        self._is_truncated |= len(selected_ids) > MAX_INDEXED_LINK_RUNS
        return selected_ids[:MAX_INDEXED_LINK_RUNS]

    def _find_other_turns(self, trace_ids: set[str], identifier: Identifier, fields: set[IdentityField]) -> set[str]:
        """Return the turns of the sessions of `trace_ids`, except those that may be another person's."""
        member_ids = people.list_session_traces(self._store, sorted(trace_ids), MAX_SESSION_TURNS)
        if member_ids <= trace_ids and not self._unscored_turns:
            return set()
        turns = self._read_turns(member_ids) | self._unscored_turns
        own_values = identifier.field_values | {reduce_to_digest(entry.value) for entry in fields}
        has_user_id = any(entry.kind == "id" and entry.label == SPEAKER_LABEL for entry in fields)
        users_by_session: dict[str, dict[str, str]] = defaultdict(dict)
        for trace_id, turn in turns.items():
            if turn.session_id:
                users_by_session[turn.session_id][trace_id] = turn.user_id

        turn_ids: set[str] = set()
        for users_by_trace in users_by_session.values():
            if trace_ids.isdisjoint(users_by_trace) or len(users_by_trace) > MAX_SESSION_TURNS:
                continue
            other_users = set(users_by_trace.values()) - own_values - {""}
            anonymous_ids = {trace_id for trace_id, user_id in users_by_trace.items() if not user_id} - trace_ids
            # If the person's user id is unknown, a session's only user is assumed to be the person.
            is_shared = len(other_users) > (0 if has_user_id else 1)
            if not is_shared and not self._has_other_speaker(anonymous_ids, own_values):
                turn_ids |= users_by_trace.keys()
        return turn_ids - trace_ids

    def _has_other_speaker(self, trace_ids: set[str], own_values: Collection[str]) -> bool:
        """Return whether the user of one of the runs identifies themselves as someone else."""
        return any(
            entry.kind != "phone" and reduce_to_digest(entry.value) not in own_values
            for stored_run in self._load_runs(self._select_runs(trace_ids))
            for entry in extract_speaker_fields(stored_run)
        )

    def _read_turns(self, trace_ids: set[str]) -> dict[str, _Turn]:
        return {
            trace_id: _build_turn(summary.session_id, summary.user_id)
            for chunk in split_into_chunks(sorted(trace_ids))
            for trace_id, summary in self._store.runs.get_summaries(chunk).items()
        }

    @cached_property
    def _unscored_turns(self) -> dict[str, _Turn]:
        trace_ids = people.list_unscored_traces(self._store) if self._is_exhaustive else []
        runs = (stored_run.run for stored_run in self._load_runs(trace_ids))
        return {run.trace_id: _build_turn(run.session_id, run.user_id) for run in runs}

    def _load_runs(self, trace_ids: Collection[str]) -> Iterator[StoredRun]:
        """Load the runs that can be assembled. One that cannot is still found by its content."""
        load_runs = self._services.run_loader.load_runs
        for batch in split_into_batches(sorted(trace_ids), RUNS_PER_BATCH):
            yield from process_isolated(batch, lambda batch_ids: list(load_runs(batch_ids)), _skip_unreadable_run)


def _skip_unreadable_run(trace_id: str, error: Exception) -> list[StoredRun]:
    if isinstance(error, StoreUnavailableError):
        raise error
    return []


def _build_turn(session_id: str | None, user_id: str | None) -> _Turn:
    return _Turn(reduce_to_digest(session_id or ""), reduce_to_digest(user_id or ""))


def _is_shared(own_fields: set[IdentityField], linked_fields: set[IdentityField]) -> bool:
    """Return whether an identifier belongs to several people, such as a family's phone or a service's user id."""
    values = {(entry.kind, entry.label, reduce_to_digest(entry.value).lower()) for entry in linked_fields}
    value_counts = Counter((kind, label) for kind, label, _ in values)
    is_id = any(entry.kind == "id" for entry in own_fields)
    # A person's record can show an old and a new contact value.
    return any(
        count > (2 if is_id and kind != "id" and label != SPEAKER_LABEL else 1)
        for (kind, label), count in value_counts.items()
        if kind != "phone" or is_id
    )
