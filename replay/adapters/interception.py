"""Tells a patched framework function which trial it is running in."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from tracesieve.replay.errors import HarnessFault
from tracesieve.replay.execution.environment import Reply, build_error_reply
from tracesieve.replay.execution.tools import Tools
from tracesieve.scorers.json_schema import find_schema_violation


@dataclass(eq=False)
class InterceptedTurn:
    """One turn of a trial. `real_tool_names` is the adapter's `keep` argument."""

    tools: Tools
    real_tool_names: Collection[str]


_CURRENT_TURN: ContextVar[InterceptedTurn] = ContextVar("current_turn")
_active_turns: set[InterceptedTurn] = set()


@contextmanager
def intercept_turn(tools: Tools, real_tool_names: Collection[str]) -> Iterator[None]:
    """Route the tool calls of the current asyncio task to `tools`, except calls to `real_tool_names`."""
    turn = InterceptedTurn(tools, real_tool_names)
    token = _CURRENT_TURN.set(turn)
    _active_turns.add(turn)
    try:
        yield
    finally:
        _active_turns.discard(turn)
        _CURRENT_TURN.reset(token)


def get_trial_tools(tool_name: str) -> Tools | None:
    """Return the simulated tools of the current trial, or None if `tool_name` should really run.

    Raises:
        HarnessFault: A trial is active, but the calling thread does not have its context.
    """
    if turn := _CURRENT_TURN.get(None):
        return None if tool_name in turn.real_tool_names else turn.tools
    if _active_turns:
        raise HarnessFault(f"{tool_name} was invoked from a thread without the trial's context, and was not run")
    return None


def reject_invalid_arguments(tools: Tools, name: str, arguments: dict[str, Any], schema: Any) -> Reply | None:
    """Record and return an error if `arguments` violate `schema`, as the server behind an MCP tool would.

    Args:
        tools: The simulated tools of the trial.
        name: The tool's name.
        arguments: The arguments that the model sent.
        schema: The JSON Schema of the arguments. Any value other than a dict skips the validation.
    """
    if not isinstance(schema, dict) or not (violation := find_schema_violation(arguments, schema)):
        return None
    reply = build_error_reply(f"invalid arguments for {name}: {violation}")
    tools.record_call(name, arguments, reply)
    return reply
