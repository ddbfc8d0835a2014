"""Collects the tool responses of a new fixture from its own run and from related runs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from tracesieve.common.json_values import build_canonical_key
from tracesieve.common.tool_calls import apply_argument_defaults
from tracesieve.replay.authoring.outcome import EffectClassifier, build_call_pattern
from tracesieve.replay.authoring.related_reads import add_related_reads, iter_unaffected_reads
from tracesieve.replay.authoring.turns import RecordedConversation, parse_call_result
from tracesieve.replay.matching.calls import is_script_tool
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.heuristics.call_outcomes import has_failed

READ_AFTER_WRITE_ORIGIN = "read after a write of the recorded run, so it may show that write"


@dataclass(frozen=True, slots=True)
class Recording:
    """The sources of a fixture's responses.

    Attributes:
        turn_index: The turn of `conversation` at which the fixture starts.
        faulty_calls: The calls that a correct agent does not make. What they changed is not recorded.
        related_runs: Other runs, which supply responses to additional reads.
    """

    conversation: RecordedConversation
    turn_index: int
    faulty_calls: Sequence[ToolCall]
    related_runs: Sequence[Run]
    classify_call: EffectClassifier

    def is_write(self, call: ToolCall) -> bool:
        return self.classify_call(call.name, call.arguments).is_write


def build_tool_entries(recording: Recording) -> list[dict[str, Any]]:
    """Build the `world.tools` of a fixture. Each read returns what it would have at that point of the recorded run."""
    conversation = recording.conversation
    responses_by_tool = _collect_responses(recording)
    definitions = {tool.name: tool for tool in conversation.run.tools}
    entries = []
    for name in dict.fromkeys([*definitions, *(call.name for call in conversation.calls), *responses_by_tool]):
        responses = responses_by_tool.get(name, [])
        entry: dict[str, Any] = {
            "name": name,
            "writes": _declare_writes(recording, name, responses),
            "responses": responses,
        }
        if definition := definitions.get(name):
            entry |= {"description": definition.description, "parameters": definition.parameters}
        if _is_always_empty(responses) and not is_script_tool(name):
            entry |= {"responses": [], "otherwise": ""}
        entries.append(entry)
    return entries


def _declare_writes(recording: Recording, name: str, responses: list[dict[str, Any]]) -> bool | None:
    """Return the tool's `writes` key. It is unset if the effect is unknown or depends on the call."""
    effect = recording.classify_call(name, {})
    has_script = is_script_tool(name, (response["arguments"] for response in responses))
    return None if has_script or effect.kind == "unknown" else effect.is_write


def _collect_responses(recording: Recording) -> dict[str, list[dict[str, Any]]]:
    """Return the responses by tool name. Sources are added from the most to the least reliable."""
    conversation, is_write = recording.conversation, recording.is_write
    index = _ResponseIndex(conversation.run)
    calls = conversation.list_calls(recording.turn_index)
    index.add_calls([call for call in calls if is_write(call)])

    unaffected_ids = set(map(id, iter_unaffected_reads(calls, is_write)))
    reads_by_write = _group_reads_by_write(recording, calls)
    for _, reads in reads_by_write:
        index.add_calls([read for read in reads if id(read) in unaffected_ids])
    for turn in reversed(conversation.turns[: recording.turn_index]):
        for call in reversed(turn.calls):
            if not is_write(call):
                index.add_calls([call])
    add_related_reads(
        conversation.run,
        recording.related_runs,
        is_write,
        lambda call, related_run: index.add_calls([call], f"trace {related_run.trace_id}"),
    )
    for write, reads in reads_by_write:
        index.add_calls(reads, READ_AFTER_WRITE_ORIGIN)
        if write:
            index.add_changed_results(reads, build_call_pattern(write, conversation.run))
    for call in calls:
        index.add_calls([call], READ_AFTER_WRITE_ORIGIN)
    return index.responses_by_tool


def _group_reads_by_write(recording: Recording, calls: list[ToolCall]) -> list[tuple[ToolCall | None, list[ToolCall]]]:
    """Group the reads by the latest correct write before them. Reads that show a faulty write are omitted."""
    faulty_ids = set(map(id, recording.faulty_calls))
    usable_ids = set(
        map(id, iter_unaffected_reads(calls, lambda call: id(call) in faulty_ids and recording.is_write(call)))
    )
    groups: list[tuple[ToolCall | None, list[ToolCall]]] = [(None, [])]
    for call in calls:
        if not recording.is_write(call):
            if id(call) in usable_ids:
                groups[-1][1].append(call)
        elif id(call) not in faulty_ids and not has_failed(call):
            groups.append((call, []))
    return groups


class _ResponseIndex:
    """Collects responses. For each distinct call, only the first `add_calls` that has a result for it is used."""

    def __init__(self, run: Run) -> None:
        self._parameters_by_tool = {tool.name: tool.parameters for tool in run.tools}
        self._latest_calls_by_key: dict[Hashable, ToolCall] = {}
        self._indexed_call_ids: set[int] = set()
        self.responses_by_tool: dict[str, list[dict[str, Any]]] = {}

    def add_calls(self, calls: Sequence[ToolCall], origin: str = "") -> bool:
        """Add the results of `calls` as responses marked with `origin`, and return whether any was new."""
        sequences = {
            key: calls for key, calls in self._group_calls(calls).items() if key not in self._latest_calls_by_key
        }
        for key, sequence in sequences.items():
            self._add_sequence(key, sequence, {"origin": origin})
        return bool(sequences)

    def add_changed_results(self, calls: Sequence[ToolCall], write: dict[str, Any]) -> None:
        """Add the results of indexed `calls` that changed after the write that matches the pattern `write`."""
        for key, sequence in self._group_calls(calls).items():
            previous_result = parse_call_result(self._latest_calls_by_key[key])
            is_changed = any(parse_call_result(call) != previous_result for call in sequence)
            if is_changed and id(sequence[0]) not in self._indexed_call_ids:
                self._add_sequence(key, sequence, {"after": write})

    def _group_calls(self, calls: Sequence[ToolCall]) -> dict[Hashable, list[ToolCall]]:
        calls_by_key: dict[Hashable, list[ToolCall]] = {}
        for call in calls:
            if call.result is not None or call.error:
                arguments = apply_argument_defaults(call.arguments, self._parameters_by_tool.get(call.name))
                calls_by_key.setdefault((call.name, build_canonical_key(arguments)), []).append(call)
        return calls_by_key

    def _add_sequence(self, key: Hashable, sequence: list[ToolCall], fields: dict[str, Any]) -> None:
        self._indexed_call_ids.update(map(id, sequence))
        # A replay repeats the last response, so trailing duplicates are redundant.
        while len(sequence) > 1 and parse_call_result(sequence[-1]) == parse_call_result(sequence[-2]):
            sequence.pop()
        self._latest_calls_by_key[key] = sequence[-1]
        self.responses_by_tool.setdefault(sequence[0].name, []).extend(
            {"arguments": call.arguments, "result": parse_call_result(call), "error": bool(call.error), **fields}
            for call in sequence
        )


def _is_always_empty(responses: list[dict[str, Any]]) -> bool:
    """Return whether a tool returned an empty result for several calls, as a scratchpad with free-text input does."""
    return len(responses) > 1 and all(response["result"] == "" and not response["error"] for response in responses)
