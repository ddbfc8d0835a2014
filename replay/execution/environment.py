"""Simulates the `world` of a fixture: resolves a tool call from a backend, the state or the recorded responses."""

import copy
import inspect
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tracesieve.common.imports import import_callable
from tracesieve.common.json_values import build_canonical_key, to_json_value, to_text
from tracesieve.replay.errors import HarnessFault, ToolError
from tracesieve.replay.execution.pure_tools import compute_result
from tracesieve.replay.execution.tool_catalog import ResponseMatch, ToolCatalog
from tracesieve.schemas.fixture import Call, Response, Tool
from tracesieve.schemas.run import ToolCall
from tracesieve.scorers.effects import find_script
from tracesieve.scorers.heuristics.call_outcomes import has_failed

PATH_PLACEHOLDER_PATTERN = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True, slots=True)
class Reply:
    """The result of a tool call, and whether the call failed."""

    result: Any
    error: bool = False


def build_error_reply(message: str) -> Reply:
    return Reply({"error": message}, error=True)


class TrialEnvironment:
    """The mutable state of a fixture's `world` during one trial.

    Args:
        catalog: The fixture's tools.
        expected_calls: The calls that the fixture expects to succeed.

    Attributes:
        applied_writes: The writes that took effect, in order.
    """

    def __init__(self, catalog: ToolCatalog, expected_calls: Sequence[Call] = ()) -> None:
        world = catalog.world
        self._catalog = catalog
        self._expected_calls = expected_calls
        self._serve_counts: Counter[int] = Counter()
        self.applied_writes: list[ToolCall] = []
        self._state = copy.deepcopy({} if world.state is None else world.state) if catalog.is_stateful else None
        self._backend = create_backend(world.backend, self._state) if world.backend else None

    @property
    def state(self) -> Any:
        """A JSON copy of the current state. A backend's `state` attribute takes precedence."""
        return to_json_value(getattr(self._backend, "state", self._state))

    def execute_call(self, call: ToolCall) -> tuple[Reply | None, ResponseMatch | None]:
        """Return the reply to a call, or None if the fixture has none, and the responses that it came from."""
        name, arguments, catalog = call.name, call.arguments, self._catalog
        tool = catalog.tools.get(name)
        reply = match = None
        if method := get_backend_method(self._backend, name):
            reply = call_backend(method, name, arguments)
        elif tool and tool.state:
            reply = self._access_state(tool, tool.state, arguments)
        elif match := catalog.find_responses(name, arguments):
            response = self._select_response(match.responses)
            reply = Reply(to_json_value(response.result), response.error)
        elif tool and tool.otherwise is not None:
            reply = Reply(to_json_value(tool.otherwise))
        elif (result := compute_result(name, arguments, tool.responses if tool else ())) is not None:
            reply = Reply(result)
        elif catalog.is_acknowledged(name, arguments) and (
            not catalog.has_failed_write(name) or self._is_expected(call)
        ):
            reply = Reply(_build_acknowledgement(tool, call))
        if (
            reply
            and catalog.is_write(name, arguments)
            and not has_failed(replace(call, result=to_text(reply.result), error=reply.error))
        ):
            self.applied_writes.append(call)
        return reply, match

    def _is_expected(self, call: ToolCall) -> bool:
        return any(self._catalog.matches_call(pattern, call) for pattern in self._expected_calls)

    def _select_response(self, responses: list[Response]) -> Response:
        """Serve the responses of the latest write that has taken effect in order, and repeat the last one."""
        available_responses = [
            response
            for response in responses
            if not response.after
            or any(self._catalog.matches_call(response.after, write) for write in self.applied_writes)
        ]
        latest_write = (available_responses or responses[:1])[-1].after
        sequence = [response for response in responses if response.after == latest_write]
        position = min(self._serve_counts[id(sequence[0])], len(sequence) - 1)
        self._serve_counts[id(sequence[0])] += 1
        return sequence[position]

    def _access_state(self, tool: Tool, path_template: str, arguments: dict[str, Any]) -> Reply:
        """Read or write the state at a path such as `orders/{order_id}`."""
        path_parameters = PATH_PLACEHOLDER_PATTERN.findall(path_template)
        if missing_parameters := [name for name in path_parameters if name not in arguments]:
            return build_error_reply(f"missing argument: {missing_parameters[0]}")
        is_write = self._catalog.is_write(tool.name, arguments)
        node: Any = self._state
        for segment in _expand_state_path(path_template, arguments):
            if not isinstance(node, dict) or (segment not in node and not is_write):
                return build_error_reply(f"not found: {segment}")
            node = node.setdefault(segment, {})
        if not is_write:
            return Reply(to_json_value(node))
        other_arguments = {name: value for name, value in arguments.items() if name not in path_parameters}
        new_values = to_json_value(other_arguments | tool.sets)
        if isinstance(node, list):
            node.append(new_values)
            return Reply(to_json_value(new_values))
        if not isinstance(node, dict):
            raise HarnessFault(f"{tool.name} writes to {path_template}, which is not a mapping or a list")
        node.update(new_values)
        return Reply(to_json_value(node))


def _build_acknowledgement(tool: Tool | None, call: ToolCall) -> dict[str, Any]:
    """For a command, add the empty output and zero exit code that an agent may expect from the tool's other results."""
    results = (
        [response.result for response in tool.responses] if tool and find_script(call.name, call.arguments) else []
    )
    members = (member for result in results if isinstance(result, dict) for member in result.items())
    return {
        key: "" if isinstance(value, str) else 0 for key, value in members if isinstance(value, str) or value == 0
    } | {"ok": True}


def _expand_state_path(path_template: str, arguments: dict[str, Any]) -> list[str]:
    """Split a state path into segments and substitute its placeholders. Both 7 and 7.0 select the key "7"."""

    def format_argument(placeholder: re.Match[str]) -> str:
        return str(build_canonical_key(arguments[placeholder[1]]))

    return [PATH_PLACEHOLDER_PATTERN.sub(format_argument, segment) for segment in path_template.split("/")]


def create_backend(import_path: str, state: Any) -> Any:
    """Construct a user's backend.

    Args:
        import_path: The backend class, as `module:Class`.
        state: The initial state, which is the constructor's only argument.

    Raises:
        UserError: The class cannot be imported.
        HarnessFault: The constructor raised an exception.
    """
    backend_class = import_callable(import_path, "backend")
    try:
        return backend_class(state)
    except Exception as error:
        raise HarnessFault(f"the backend {import_path} could not be built from the state: {error!r}") from error


def get_backend_method(backend: Any, tool_name: str) -> Callable[..., Any] | None:
    """Return the public method of `backend` that implements a tool, or None."""
    method = None if tool_name.startswith("_") else getattr(backend, tool_name, None)
    return method if callable(method) else None


def call_backend(method: Callable[..., Any], tool_name: str, arguments: dict[str, Any]) -> Reply:
    """Call a backend method. Invalid arguments and a `ToolError` produce an error reply.

    Raises:
        HarnessFault: The method raised any other exception, or is async.
    """
    try:
        inspect.signature(method).bind(**arguments)
    except TypeError as error:
        return build_error_reply(f"{tool_name}: {error}")
    try:
        result = method(**copy.deepcopy(arguments))
    except ToolError as error:
        return build_error_reply(str(error))
    except Exception as error:
        raise HarnessFault(f"the backend's {tool_name} raised {type(error).__name__}") from error
    if inspect.iscoroutine(result):
        result.close()
        raise HarnessFault(f"the backend's {tool_name} is async, but must be a synchronous method")
    return Reply(to_json_value(result))
