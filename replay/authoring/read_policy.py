"""Decides which calls `fixture fill` may send. Its backend may be a real system, so a guess is never enough."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracesieve.replay.authoring.content_builder import CONFIRM_WRITES_TODO
from tracesieve.replay.execution.harness import Harness
from tracesieve.replay.matching.calls import compare_arguments, is_script_tool, matches_call
from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.schemas.fixture import Call
from tracesieve.schemas.run import ToolCall
from tracesieve.scorers.effects import classify_call, find_script
from tracesieve.scorers.effects.tool_names import READ_VERBS, classify_name, split_tool_name

# Other read verbs also start the names of writes, as in `check_out`, `load_table` and `query` with a mutation.
UNAMBIGUOUS_READ_VERBS = frozenset(
    {"count", "describe", "find", "get", "list", "look", "lookup", "read", "retrieve", "search", "show", "view"}
)


@dataclass(frozen=True, slots=True)
class ReadPolicy:
    """Allows the calls that are shown or confirmed to be reads.

    Attributes:
        tools: The `tools` config section. A tool that `writes` omits is not thereby a read.
        confirmed_reads: The calls that the user confirmed on the command line.
    """

    tools: ToolsConfig
    confirmed_reads: Sequence[Call] = ()

    def find_refusal(self, harness: Harness, call: Call) -> str | None:
        """Return why `call` must not be sent on behalf of the fixture of `harness`, or None if it may be."""
        name, arguments, fixture = call.name, call.arguments, harness.fixture
        effect = classify_call(name, arguments)
        if effect.basis == "parsed" and effect.kind != "unknown":
            return "it may write, as its arguments show" if effect.is_write else None
        confirmations = [read for read in self.confirmed_reads if matches_call(read, ToolCall(name, arguments))]
        if find_script(name, arguments) or effect.basis == "parsed" or is_script_tool(name):
            # Confirming a tool that runs commands says nothing about one command.
            if any(compare_arguments(name, read.arguments, arguments) for read in confirmations):
                return None
            return "it may write. If it does not, pass the call with all of its arguments to --confirm-read"
        if confirmations:
            return None
        tool = harness.tool_catalog.tools.get(name)
        configured_effect = classify_call(name, arguments, self.tools)
        is_declared_write = configured_effect.is_write or harness.tool_catalog.is_write(name, arguments)
        # In a generated fixture, `writes: false` is only a proposal until its `todo` entry is resolved.
        is_proposal = any(entry.startswith(CONFIRM_WRITES_TODO) for entry in fixture.todo) or (
            bool(fixture.origin.trace_id) and effect.is_write
        )
        is_declared_read = tool is not None and tool.writes is False and not is_proposal
        if is_declared_read and configured_effect.basis != "declared":
            return None
        if _has_unambiguous_read_verb(name) and not effect.is_write and not is_declared_write:
            return None
        return f"it may write. If it does not, pass --confirm-read {name}"


def _has_unambiguous_read_verb(name: str) -> bool:
    first_verb = next((word for word in split_tool_name(name) if word in READ_VERBS), None)
    return classify_name(name) == "read" and first_verb in UNAMBIGUOUS_READ_VERBS
