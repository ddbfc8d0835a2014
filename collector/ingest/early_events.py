"""Moves the events that arrived before their turn's prompt out of the previous turn.

An event without a turn id joins the latest known turn. Every request checks its turns after its own commit, so of two
concurrent requests, one with the prompt and one with the event, at least one sees both.
"""

from collections.abc import Mapping
from itertools import pairwise
from operator import attrgetter

from msgspec.structs import replace

from tracesieve.collector.dialects.coding_agents.registry import TURN_END_NAME, parse_agent_log
from tracesieve.collector.ingest.turn_assigner import MAX_START_DIFFERENCE_NS, find_latest_turn
from tracesieve.common.json_encoding import encode_json_text
from tracesieve.schemas.span import Log
from tracesieve.store import Store
from tracesieve.store.queries.turn_logs import read_logs_since
from tracesieve.store.records import Record
from tracesieve.store.repositories.agent_turns import AgentTurn
from tracesieve.store.serialization import PackedAttributes, PackedLog


def move_early_events(store: Store, turn_times: Mapping[str, Mapping[str, int]]) -> list[str]:
    """Correct the turns around those of a committed request, and return the ids of the traces that lost events.

    Args:
        store: Holds the turns and their records.
        turn_times: The request's `DecodedBatch.turn_times`.
    """
    trace_ids = []
    for session_hash, first_ns_by_trace in turn_times.items():
        turns = sorted(store.agent_turns.list_turns(session_hash).values(), key=attrgetter("start_ns"))
        for turn, next_turn in pairwise(turns):
            first_ns = first_ns_by_trace.get(next_turn.trace_id)
            starts_next_turn = first_ns is not None and first_ns <= next_turn.start_ns + MAX_START_DIFFERENCE_NS
            has_changed = starts_next_turn or turn.trace_id in first_ns_by_trace
            is_affected = has_changed and turn.trace_id != next_turn.trace_id
            if is_affected and _move_events(store, turn.trace_id, next_turn.start_ns, turns):
                trace_ids.append(turn.trace_id)
    return trace_ids


def _move_events(store: Store, trace_id: str, end_ns: int, turns: list[AgentTurn]) -> bool:
    """Move the events of `trace_id` from `end_ns` on to their turns, mark its end, and return whether it had any."""
    logs, texts, exclusive_texts = read_logs_since(store.database, trace_id, end_ns, _is_assigned_by_time)
    copies = [
        replace(row, trace_id=turn.trace_id) for log, row in logs if (turn := find_latest_turn(turns, log.time_ns))
    ]
    if not copies:
        return False
    copies += [replace(text, trace_id=new_id) for new_id in {row.trace_id for row in copies} for text in texts]
    marker = encode_json_text(PackedLog(TURN_END_NAME, end_ns, 0, "", PackedAttributes(), PackedAttributes()))
    # A new record makes the trace's checks run again.
    store.records.add_records([*copies, Record(trace_id, "log", f"end.{end_ns}", marker)])
    # Erasing the later turn must not leave its content here.
    store.records.replace_scrubbed_records(
        [(row, marker) for _, row in logs] + [(text, "{}") for text in exclusive_texts]
    )
    return True


def _is_assigned_by_time(log: Log) -> bool:
    parsed = parse_agent_log(log)
    return parsed is not None and not parsed[1].turn_id
