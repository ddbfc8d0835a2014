"""Puts the events of each coding agent turn into one trace, although they arrive without a common trace id.

The known turns of a session are in the store, so the assignment holds across requests, restarts and processes.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from operator import attrgetter

from tracesieve.collector.dialects.coding_agents.event import AgentEvent
from tracesieve.collector.dialects.coding_agents.registry import (
    get_session_id,
    is_agent_scope,
    is_turn_span,
    parse_agent_log,
)
from tracesieve.collector.ingest.record_builder import compute_keyed_hash
from tracesieve.collector.otlp import DecodedBatch
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.span import Log, Span
from tracesieve.store.repositories.agent_turns import AgentTurn, AgentTurnRepository

# A prompt event and a turn span belong to the same turn if they start this close together.
MAX_START_DIFFERENCE_NS = NS_PER_SECOND
_SESSION_HASH_LENGTH = 24
_get_start_ns = attrgetter("start_ns")


def has_agent_records(batch: DecodedBatch) -> bool:
    """Return whether `assign_turns` may change `batch`."""
    return any(map(parse_agent_log, batch.logs)) or any(map(is_agent_scope, {span.scope.name for span in batch.spans}))


def assign_turns(batch: DecodedBatch, repository: AgentTurnRepository, key: bytes) -> None:
    """Set the trace id of each record in `batch` that is part of a coding agent's turn.

    Args:
        batch: The decoded request, which is modified in place.
        repository: Stores the turns. It is not used if `batch` has no such record.
        key: The secret key for hashing session ids.
    """
    logs_by_session: dict[str, list[tuple[Log, AgentEvent]]] = defaultdict(list)
    spans_by_session: dict[str, list[Span]] = defaultdict(list)
    for log in batch.logs:
        _, event = parse_agent_log(log) or (None, None)
        # With session ids turned off, the turn id still identifies a turn.
        if event and (session_id := get_session_id(log.attributes, log.resource) or event.turn_id):
            logs_by_session[session_id].append((log, event))
    if any(map(is_agent_scope, {span.scope.name for span in batch.spans})):
        for span in batch.spans:
            if is_agent_scope(span.scope.name) and (session_id := get_session_id(span.attributes, span.resource)):
                spans_by_session[session_id].append(span)
    changed_turns: dict[str, AgentTurn] = {}
    for session_id in logs_by_session.keys() | spans_by_session.keys():
        session = _Session(repository, partial(_hash_in_session, key, session_id))
        session.assign_logs(logs_by_session[session_id])
        session.assign_spans(spans_by_session[session_id])
        changed_turns |= session.changed_turns
        if session.first_ns_by_trace:
            batch.turn_times[session.session_hash] = session.first_ns_by_trace
    if changed_turns:
        repository.save_turns(changed_turns.items())


def _hash_in_session(key: bytes, session_id: str, text: str) -> str:
    return compute_keyed_hash(f"{session_id}\0{text}".encode(), key)


class _Session:
    def __init__(self, repository: AgentTurnRepository, hash_text: Callable[[str], str]) -> None:
        self.changed_turns: dict[str, AgentTurn] = {}
        self.first_ns_by_trace: dict[str, int] = {}
        self._hash_text = hash_text
        self.session_hash = hash_text("")[:_SESSION_HASH_LENGTH]
        stored_turns = repository.list_turns(self.session_hash)
        self._keys = {id(turn): key for key, turn in stored_turns.items()}
        self._turns = sorted(stored_turns.values(), key=_get_start_ns)
        self._trace_ids = {turn.trace_id for turn in self._turns}
        self._turns_by_hash: dict[str | None, list[AgentTurn]] = defaultdict(list)
        for turn in self._turns:
            self._turns_by_hash[turn.turn_hash].append(turn)

    def assign_logs(self, logs: list[tuple[Log, AgentEvent]]) -> None:
        for log, event in sorted(logs, key=lambda pair: pair[0].time_ns):
            turn_hash = event.turn_id and self._hash_text(f"turn {event.turn_id}")[:_SESSION_HASH_LENGTH]
            turn = self._add_prompt(log, turn_hash) if event.kind == "prompt" else self._find_turn(log, turn_hash)
            if turn is None and (turn_hash or event.kind != "other"):
                turn = self._add_turn(log.trace_id, log.time_ns, turn_hash)  # The prompt is late or lost.
            if turn:
                log.trace_id = turn.trace_id
                self.first_ns_by_trace.setdefault(turn.trace_id, log.time_ns)

    def assign_spans(self, spans: list[Span]) -> None:
        """Move spans into the trace that the events of their turn already have, so that no call is counted twice."""
        turns_by_trace = {span.trace_id: self._add_turn_span(span) for span in spans if is_turn_span(span)}
        for span in spans:
            if span.trace_id not in self._trace_ids:
                turn = turns_by_trace.get(span.trace_id) or find_latest_turn(self._turns, span.start_ns)
                # Only if prompt events are arriving is it known that no later turn has started.
                if turn and turn.prompt_ns is not None:
                    span.trace_id = turn.trace_id

    def _add_turn_span(self, span: Span) -> AgentTurn:
        start_ns = span.start_ns
        turn = self._find_nearby_turn(start_ns, lambda turn: not turn.has_turn_span or turn.start_ns == start_ns)
        turn = turn or self._add_turn(span.trace_id, start_ns, None)
        if not turn.has_turn_span:
            turn.start_ns, turn.has_turn_span = start_ns, True
            self._mark_changed(turn)
        return turn

    def _find_turn(self, log: Log, turn_hash: str | None) -> AgentTurn | None:
        if turn_hash is None:
            return find_latest_turn(self._turns, log.time_ns) or self._extend_first_turn(log.time_ns)
        if turns := self._turns_by_hash[turn_hash]:
            return find_latest_turn(turns, log.time_ns) or turns[0]
        turn = find_latest_turn(self._turns, log.time_ns)
        return turn if turn and turn.turn_hash is None and turn.has_turn_span else None

    def _extend_first_turn(self, time_ns: int) -> AgentTurn | None:
        """Move the first turn's start back to `time_ns` and return it, if only events without a turn id created it."""
        turn = self._turns[0] if self._turns else None
        if turn is None or turn.prompt_ns is not None or turn.has_turn_span or turn.turn_hash:
            return None
        turn.start_ns = time_ns
        self._mark_changed(turn)
        return turn

    def _add_prompt(self, log: Log, turn_hash: str | None) -> AgentTurn:
        """Return the turn that the prompt starts. A retry, a span or later events may have created it already."""
        time_ns = log.time_ns
        turns = self._turns_by_hash[turn_hash]
        index = bisect_right(turns, time_ns, key=_get_start_ns)
        for known_turn in turns[max(0, index - 1) : index + 1]:
            if known_turn.prompt_ns == time_ns:
                return known_turn
        # Gemini CLI reuses turn ids in a resumed session, so a turn that has a prompt is never reused.
        candidates = turns[:1] if turn_hash else turns[index : index + 1]
        early_turn = next((turn for turn in candidates if turn.prompt_ns is None and not turn.has_turn_span), None)
        turn = (
            early_turn
            or self._find_nearby_turn(time_ns, lambda turn: turn.has_turn_span and turn.prompt_ns is None)
            or self._add_turn(log.trace_id, time_ns, turn_hash)
        )
        if turn.turn_hash != turn_hash:
            turn.turn_hash = turn_hash
            insort(turns, turn, key=_get_start_ns)
        turn.start_ns, turn.prompt_ns = min(turn.start_ns, time_ns), time_ns
        self._mark_changed(turn)
        return turn

    def _find_nearby_turn(self, time_ns: int, is_candidate: Callable[[AgentTurn], bool]) -> AgentTurn | None:
        index = bisect_right(self._turns, time_ns, key=_get_start_ns)
        turns = filter(is_candidate, self._turns[max(0, index - 1) : index + 1])
        turn = min(turns, key=lambda turn: abs(turn.start_ns - time_ns), default=None)
        return turn if turn and abs(turn.start_ns - time_ns) <= MAX_START_DIFFERENCE_NS else None

    def _add_turn(self, sent_trace_id: str, start_ns: int, turn_hash: str | None) -> AgentTurn:
        """Add a turn. Its trace id is the sender's, or else a hash that a retry or another process also computes."""
        trace_id = sent_trace_id or self._hash_text(f"trace {turn_hash or start_ns}")
        if not sent_trace_id and trace_id in self._trace_ids:
            trace_id = self._hash_text(f"trace {turn_hash} {start_ns}")
        turn = AgentTurn(trace_id, start_ns, turn_hash)
        insort(self._turns, turn, key=_get_start_ns)
        insort(self._turns_by_hash[turn_hash], turn, key=_get_start_ns)
        self._trace_ids.add(trace_id)
        self._keys[id(turn)] = f"{self.session_hash}/{start_ns}.{turn_hash or ''}"
        self._mark_changed(turn)
        return turn

    def _mark_changed(self, turn: AgentTurn) -> None:
        self.changed_turns[self._keys[id(turn)]] = turn


def find_latest_turn(turns: list[AgentTurn], time_ns: int) -> AgentTurn | None:
    """Return the last of `turns`, which are in time order, that started at or before `time_ns`."""
    index = bisect_right(turns, time_ns, key=_get_start_ns)
    return turns[index - 1] if index else None
