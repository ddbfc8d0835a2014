"""Indexes the tools of a fixture: classifies each call's effect and finds the responses that serve it."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

from tracesieve.common.json_values import build_canonical_key, to_text
from tracesieve.common.matching import matches_glob
from tracesieve.common.tool_calls import apply_argument_defaults
from tracesieve.replay.matching.calls import compare_arguments, is_script_tool, matches_call
from tracesieve.replay.matching.paths import make_paths_relative
from tracesieve.schemas.fixture import Call, Response, Tool, World
from tracesieve.schemas.results import MatchMethod
from tracesieve.schemas.run import ToolCall, ToolDefinition
from tracesieve.scorers.effects import Effect, classify_call
from tracesieve.scorers.effects.tool_names import is_handoff_tool
from tracesieve.scorers.heuristics.call_outcomes import has_failed


class ResponseMatch(NamedTuple):
    """The responses to one call, in the order in which they are served. `method` is None for equal arguments."""

    responses: list[Response]
    method: MatchMethod | None = None


class ToolCatalog:
    """An index of a fixture's tools and responses, shared by all of its trials.

    Args:
        world: The fixture's `world`.
        working_directory: The directory in which the agent's commands run, if it is known.

    Attributes:
        tools: The tools by name.
    """

    def __init__(self, world: World, working_directory: str = "") -> None:
        self._working_directory = working_directory
        self.world = world
        self.tools = {tool.name: tool for tool in world.tools}
        self._recorded_responses: dict[str, dict[Hashable, list[Response]]] = defaultdict(dict)
        self._pattern_responses: dict[str, dict[Hashable, list[Response]]] = defaultdict(dict)
        for tool in world.tools:
            for response in tool.responses:
                if response.pattern is None:
                    index, arguments = self._recorded_responses, self.apply_defaults(tool.name, response.arguments)
                else:
                    index, arguments = self._pattern_responses, response.pattern
                index[tool.name].setdefault(build_canonical_key(arguments), []).append(response)

    def apply_defaults(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return `arguments` with the defaults that the tool `name` declares."""
        tool = self.tools.get(name)
        return apply_argument_defaults(arguments, tool.parameters) if tool else arguments

    def matches_call(self, pattern: Call, call: ToolCall) -> bool:
        """Return whether `call` matches `pattern`, as written or with the paths of both made relative."""
        if matches_call(pattern, call):
            return True
        expected, actual = (self._make_paths_relative(call.name, item) for item in (pattern.arguments, call.arguments))
        return (expected, actual) != (pattern.arguments, call.arguments) and matches_call(
            Call(name=pattern.name, arguments=expected), ToolCall(call.name, actual)
        )

    def classify_call(self, name: str, arguments: dict[str, Any]) -> Effect:
        """Classify a call. A tool's `writes` key takes precedence over `world.other_writes` and the tool's name."""
        tool = self.tools.get(name)
        declared_write = tool.writes if tool else None
        if declared_write is None and matches_glob(name, self.world.other_writes):
            declared_write = True
        return classify_call(name, arguments, declared_write=declared_write)

    def build_definition(self, tool: Tool) -> ToolDefinition:
        """Describe a tool to the checks. Its annotations make them classify its calls as the fixture does."""
        effect = self.classify_call(tool.name, {})
        has_script = is_script_tool(tool.name, (response.arguments for response in tool.responses))
        is_declared = effect.basis == "declared" and (effect.is_write or not has_script)
        annotations = {"readOnlyHint": not effect.is_write} if is_declared else {}
        return ToolDefinition(tool.name, tool.description, tool.parameters, annotations)

    def is_write(self, name: str, arguments: dict[str, Any]) -> bool:
        return self.classify_call(name, arguments).is_write

    def is_acknowledged(self, name: str, arguments: dict[str, Any]) -> bool:
        """Return whether a call is a write or a hand-off, whose result the agent does not need."""
        return self.is_write(name, arguments) or is_handoff_tool(name)

    def has_failed_write(self, name: str) -> bool:
        """Return whether the tool has a failed response to a call that may write, so that another may fail too."""
        tool = self.tools.get(name)
        return tool is not None and any(
            has_failed(ToolCall(name, response.arguments, to_text(response.result), response.error))
            and self.classify_call(name, response.pattern or response.arguments).kind != "read"
            for response in tool.responses
        )

    def find_responses(self, name: str, arguments: dict[str, Any]) -> ResponseMatch | None:
        """Find the responses with equal arguments, or else an equivalent script, a pattern or the closest wording."""
        if not (tool := self.tools.get(name)):
            return None
        arguments = self.apply_defaults(name, arguments)
        responses_by_key = self._recorded_responses.get(name, {})
        if responses := responses_by_key.get(build_canonical_key(arguments)):
            return ResponseMatch(responses)
        is_write = self.is_acknowledged(name, arguments)
        actual = self._make_paths_relative(name, arguments)
        candidates = []
        for responses in responses_by_key.values():
            recorded = self._make_paths_relative(name, self.apply_defaults(name, responses[0].arguments))
            if match := compare_arguments(name, recorded, actual, is_write=is_write, parameters=tool.parameters):
                candidates.append((match.similarity, ResponseMatch(responses, match.method)))
        _, best_match = max(candidates, key=lambda candidate: candidate[0], default=(0.0, None))
        if best_match and best_match.method == "equivalent":
            return best_match
        for responses in self._pattern_responses.get(name, {}).values():
            if self.matches_call(Call(name="*", arguments=responses[0].pattern or {}), ToolCall(name, arguments)):
                return ResponseMatch(responses, "pattern")
        return best_match

    @property
    def is_stateful(self) -> bool:
        return bool(self.world.backend) or any(tool.state for tool in self.world.tools)

    def _make_paths_relative(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return make_paths_relative(name, arguments, self._working_directory)
