"""Runs an agent of the OpenAI Agents SDK as an agent under test.

The runner gets every tool from `AgentBase.get_all_tools`. This module patches that method, so it also intercepts the
tools of hand-off targets, nested agents and MCP servers. Outside a trial, the method behaves as before.
"""

from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from copy import copy
from dataclasses import replace
from functools import cache, wraps
from typing import Any
from weakref import WeakKeyDictionary

import agents
from agents.tool import maybe_invoke_function_tool_failure_error_function
from opentelemetry import trace

from tracesieve.common.json_values import parse_json_text, to_text
from tracesieve.replay.adapters.interception import get_trial_tools, intercept_turn, reject_invalid_arguments
from tracesieve.replay.execution.agent_driver import Agent
from tracesieve.replay.execution.environment import Reply, build_error_reply
from tracesieve.replay.execution.task import Task
from tracesieve.replay.execution.tools import Tools

DEFAULT_MAX_TURNS = 10
# The models of the agents that ran in the current turn, including nested ones.
_USED_MODELS: ContextVar[list[Any]] = ContextVar("used_models")


def from_openai_agents(
    agent: agents.Agent[Any],
    *,
    context: Callable[[Task], Any] | None = None,
    run_config: agents.RunConfig | None = None,
    max_turns: int = DEFAULT_MAX_TURNS,
    keep: Collection[str] = (),
) -> Agent:
    """Adapt an agent. It uses its own instructions, and after a hand-off the target agent takes the later turns.

    A call that needs approval is approved. The SDK's tracing is disabled, so that no trial is uploaded.

    Args:
        agent: The agent that receives the first message.
        context: Returns the run's context object for a task.
        run_config: The SDK's settings for the run.
        max_turns: The maximum number of model calls for one user message.
        keep: The names of tools that really run instead of being served from the fixture.
    """
    _patch_tool_listing()
    config = replace(run_config or agents.RunConfig(), tracing_disabled=True)
    active_agents_by_trial: WeakKeyDictionary[Tools, agents.Agent[Any]] = WeakKeyDictionary()

    async def run_turn(task: Task, tools: Tools) -> Any:
        active_agent = active_agents_by_trial.get(tools, agent)
        options: dict[str, Any] = {"hooks": _HandoffRecorder(tools), "run_config": config, "max_turns": max_turns}
        used_models: list[Any] = []
        _USED_MODELS.set(used_models)
        with intercept_turn(tools, keep), trace.get_tracer(__name__).start_as_current_span("invoke_agent") as span:
            history = list(_convert_history(task))
            result = await agents.Runner.run(
                active_agent, history, context=context(task) if context else None, **options
            )
            while result.interruptions:
                run_state = result.to_state()
                for interruption in result.interruptions:
                    run_state.approve(interruption)
                result = await agents.Runner.run(active_agent, run_state, **options)
            span.set_attributes(_build_usage_attributes(result, [config.model] if config.model else used_models))
        active_agents_by_trial[tools] = result.last_agent
        return result.final_output

    return run_turn


class _HandoffRecorder(agents.RunHooks[Any]):
    def __init__(self, tools: Tools) -> None:
        self._tools = tools

    async def on_handoff(self, context: Any, from_agent: agents.Agent[Any], to_agent: agents.Agent[Any]) -> None:
        custom_names = (
            handoff.tool_name
            for handoff in from_agent.handoffs
            if isinstance(handoff, agents.Handoff) and handoff.agent_name == to_agent.name
        )
        name = next(custom_names, None) or agents.Handoff.default_tool_name(to_agent)
        self._tools.record_call(name, {}, Reply({"assistant": to_agent.name}))


@cache
def _patch_tool_listing() -> None:
    original_get_all_tools = agents.AgentBase.get_all_tools

    @wraps(original_get_all_tools)
    async def get_simulated_tools(agent: Any, run_context: Any) -> list[agents.Tool]:
        _USED_MODELS.get([]).append(getattr(agent, "model", None))
        return [_simulate_tool(tool) for tool in await original_get_all_tools(agent, run_context)]

    agents.AgentBase.get_all_tools = get_simulated_tools  # type: ignore[method-assign, assignment]


def _simulate_tool(tool: agents.Tool) -> agents.Tool:
    """Return a copy of `tool` that is served from the fixture. A nested agent runs, and its own tools are simulated."""
    tools = get_trial_tools(tool.name)
    if not tools or isinstance(tool, agents.ToolSearchTool) or getattr(tool, "_is_agent_tool", False):
        return tool
    if not isinstance(tool, agents.FunctionTool):
        tools.abort_with_fault(f"{tool.name} would really run. Remove it, or allow it with keep=[...]")

    async def invoke_tool(context: Any, arguments_json: str) -> Any:
        parsed_arguments = parse_json_text(arguments_json or "{}")
        arguments = parsed_arguments if isinstance(parsed_arguments, dict) else {"input": arguments_json}
        try:
            is_validated = _validate_signature(tool, arguments_json)
        except agents.ModelBehaviorError as error:
            tools.record_call(tool.name, arguments, build_error_reply(f"invalid arguments for {tool.name}"))
            message = await maybe_invoke_function_tool_failure_error_function(
                function_tool=tool, context=context, error=error
            )
            if message is None:
                raise
            return message
        schema = None if is_validated else tool.params_json_schema
        reply = reject_invalid_arguments(tools, tool.name, arguments, schema) or tools.reply(tool.name, arguments)
        return to_text(reply.result)

    simulated_tool = copy(tool)
    simulated_tool.on_invoke_tool = invoke_tool
    return simulated_tool


def _validate_signature(tool: agents.FunctionTool, arguments_json: str) -> bool:
    """Run the argument validation of a `function_tool`, and return False for a tool that has none.

    Raises:
        ModelBehaviorError: The arguments are invalid.
    """
    prepare_arguments = getattr(tool.on_invoke_tool, "prepare_arguments", None)
    if not prepare_arguments or (prepared := prepare_arguments(arguments_json, tool.name)) is None:
        return False
    # `prepare_arguments` suppresses the error. `owner` is the parser that it called.
    prepared.owner(arguments_json, tool.name)
    return True


def _build_usage_attributes(result: agents.RunResult, models: list[Any]) -> dict[str, Any]:
    """Describe the turn's token counts. They can be priced only if all agents used one model."""
    usage = result.context_wrapper.usage
    if not usage.total_tokens:
        return {}
    attributes: dict[str, Any] = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.input_tokens_details.cached_tokens,
    }
    model_names = {model if isinstance(model, str) else getattr(model, "model", None) for model in models}
    if len(model_names) == 1 and (model_name := model_names.pop()):
        attributes["gen_ai.request.model"] = model_name
    return attributes


def _convert_history(task: Task) -> Iterator[Any]:
    """Convert the task's messages to input items of the Responses API, omitting system messages."""
    for message in task.messages:
        if message["role"] == "tool":
            yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        elif message["role"] == "user" or (message["role"] == "assistant" and message["content"]):
            yield {"role": message["role"], "content": message["content"]}
        for call in message.get("tool_calls", []):
            yield {"type": "function_call", "call_id": call["id"], **call["function"]}
