"""Runs a pydantic-ai agent as an agent under test."""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from types import SimpleNamespace
from typing import Any

from pydantic_ai import DeferredToolRequests, DeferredToolResults, ModelRetry, RunContext, _output, messages
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, Instrumentation, ReinjectSystemPrompt
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from tracesieve.common.json_values import to_json_value, to_text
from tracesieve.replay.adapters.interception import get_trial_tools, intercept_turn
from tracesieve.replay.execution.agent_driver import Agent
from tracesieve.replay.execution.task import Task
from tracesieve.replay.execution.tools import Tools

# It searches the definitions of the agent's own tools, whose calls are intercepted.
TOOL_SEARCH_KIND = "tool_search"
NATIVE_TOOL_SETTING_SUFFIXES = ("_native_tools", "_builtin_tools")


def from_pydantic_ai(
    agent: AbstractAgent[Any, Any], *, deps: Callable[[Task], Any] | None = None, keep: Collection[str] = ()
) -> Agent:
    """Adapt a pydantic-ai agent. It uses its own system prompt instead of the recorded one.

    Output functions are served from the fixture like tools. A call that requires approval is approved.

    Args:
        agent: The agent to run.
        deps: Returns the agent's dependencies for a task.
        keep: The names of tools and output functions that really run instead of being served from the fixture.
    """
    _patch_output_functions()

    async def run_turn(task: Task, tools: Tools) -> Any:
        history, deferred_results = list(_convert_history(task)), None
        with intercept_turn(tools, keep):
            while True:
                result = await agent.run(
                    message_history=history,
                    deferred_tool_results=deferred_results,
                    deps=deps(task) if deps else None,
                    capabilities=[Instrumentation(), ReinjectSystemPrompt(), _ReplayCapability(tools, keep)],
                )
                if not isinstance(result.output, DeferredToolRequests):
                    return result.output
                history, deferred_results = result.all_messages(), _resolve_deferred_calls(result.output, tools)

    return run_turn


def _resolve_deferred_calls(requests: DeferredToolRequests, tools: Tools) -> DeferredToolResults:
    results = DeferredToolResults(approvals={call.tool_call_id: True for call in requests.approvals})
    for call in requests.calls:
        reply = tools.reply(call.tool_name, call.args_as_dict())
        results.calls[call.tool_call_id] = ModelRetry(to_text(reply.result)) if reply.error else reply.result
    return results


@cache
def _patch_output_functions() -> None:
    """Intercept the two functions that run user code as output. No hook names the function in a union or a choice."""
    execute_function, execute_action = _output.execute_output_function, _output.execute_choice_action

    async def intercept_function(function_schema: Any, **options: Any) -> Any:
        name = function_schema.name
        if not (tools := get_trial_tools(name)):
            return await execute_function(function_schema, **options)

        async def simulate_function(arguments: dict[str, Any], _: Any) -> Any:
            # The fields of a sole model parameter are the arguments that the model sent.
            return _simulate_output(
                tools, name, to_json_value(arguments.get(function_schema.single_arg_name, arguments))
            )

        simulated_schema: Any = SimpleNamespace(call=simulate_function)
        return await execute_function(simulated_schema, **options)

    async def intercept_action(action: Callable[[], Any]) -> Any:
        name = getattr(getattr(action, "func", action), "__name__", type(action).__name__)
        tools = get_trial_tools(name)
        return _simulate_output(tools, name, {}) if tools else await execute_action(action)

    _output.execute_output_function, _output.execute_choice_action = intercept_function, intercept_action


def _simulate_output(tools: Tools, name: str, arguments: Any) -> Any:
    reply = tools.reply(name, arguments if isinstance(arguments, dict) else {"input": arguments})
    if reply.error:
        raise ModelRetry(to_text(reply.result))
    return reply.result


@dataclass
class _ReplayCapability(AbstractCapability[Any]):
    """Intercepts the calls to all toolsets. It is the innermost capability, so the agent's own hooks still run."""

    tools: Tools
    real_tool_names: Collection[str]
    raw_arguments_by_call_id: dict[str | None, dict[str, Any]] = field(default_factory=dict)

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _ReplayToolset(toolset, self)

    async def before_tool_execute(self, ctx: RunContext[Any], *, call: Any, tool_def: Any, args: Any) -> Any:
        # Recorded responses have the arguments that the model sent, without the defaults that validation adds.
        self.raw_arguments_by_call_id[call.tool_call_id] = call.args_as_dict()
        return args

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Keep the provider from running a native tool. One with a local fallback is replaced by that fallback."""
        parameters = request_context.model_request_parameters
        fallback_ids = {tool.unless_native for tool in parameters.function_tools}
        allowed_kinds = {TOOL_SEARCH_KIND, *self.real_tool_names}
        blocked_names = [
            tool.kind
            for tool in parameters.native_tools
            if tool.kind not in allowed_kinds and tool.unique_id not in fallback_ids
        ]
        blocked_names += [
            name
            for name, value in (request_context.model_settings or {}).items()
            if value and name.endswith(NATIVE_TOOL_SETTING_SUFFIXES) and name not in allowed_kinds
        ]
        if blocked_names:
            self.tools.abort_with_fault(
                f"the provider would really run {blocked_names[0]}. Remove it, or allow it with keep=[...]"
            )
        native_tools = [tool for tool in parameters.native_tools if tool.kind in allowed_kinds]
        request_context.model_request_parameters = replace(parameters, native_tools=native_tools)
        return request_context


@dataclass
class _ReplayToolset(WrapperToolset[Any]):
    capability: _ReplayCapability

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if name in self.capability.real_tool_names:
            return await super().call_tool(name, tool_args, ctx, tool)
        arguments = self.capability.raw_arguments_by_call_id.get(ctx.tool_call_id, tool_args)
        reply = self.capability.tools.reply(name, arguments)
        if reply.error:
            raise ToolFailed(to_text(reply.result))
        return reply.result


def _convert_history(task: Task) -> Iterator[messages.ModelMessage]:
    """Convert the task's messages to pydantic-ai messages, omitting system messages."""
    tool_names_by_call_id: dict[str, str] = {}
    for message in task.messages:
        text = message["content"]
        if message["role"] == "user":
            yield messages.ModelRequest([messages.UserPromptPart(text)])
        elif message["role"] == "tool":
            call_id = message["tool_call_id"]
            tool_name = tool_names_by_call_id.get(call_id, "")
            yield messages.ModelRequest([messages.ToolReturnPart(tool_name, text, call_id)])
        elif message["role"] == "assistant":
            text_parts = [messages.TextPart(text)] if text else []
            call_parts = [
                messages.ToolCallPart(call["function"]["name"], json.loads(call["function"]["arguments"]), call["id"])
                for call in message.get("tool_calls", [])
            ]
            tool_names_by_call_id |= {part.tool_call_id: part.tool_name for part in call_parts}
            yield messages.ModelResponse([*text_parts, *call_parts])
