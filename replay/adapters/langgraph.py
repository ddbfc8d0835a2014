"""Runs a LangGraph graph as an agent under test.

Every LangChain tool call goes through `BaseTool.run` or `BaseTool.arun`. This module patches both methods, so it also
intercepts calls from subgraphs and custom nodes. Outside a trial, the methods behave as before.
"""

import inspect
from collections.abc import Callable, Collection
from copy import copy
from functools import cache, wraps
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.tools.base import _handle_validation_error
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import ValidationError
from pydantic.v1 import ValidationError as ValidationErrorV1

from tracesieve.common.errors import UserError
from tracesieve.common.json_values import to_text
from tracesieve.replay.adapters.interception import get_trial_tools, intercept_turn, reject_invalid_arguments
from tracesieve.replay.adapters.langgraph_routing import is_pure_tool, is_routing_tool
from tracesieve.replay.execution.agent_driver import Agent
from tracesieve.replay.execution.environment import Reply, build_error_reply
from tracesieve.replay.execution.task import Task
from tracesieve.replay.execution.tools import Tools

Graph = Pregel[Any, Any, Any, Any]
THREAD_CONFIG: RunnableConfig = {"configurable": {"thread_id": "replay"}}
MAX_RESUMES_PER_TURN = 1000


def from_langgraph(
    graph: Graph,
    *,
    state: Callable[[Task], dict[str, Any]] | None = None,
    context: Callable[[Task], Any] | None = None,
    resume: Callable[[Task, Any], Any] | None = None,
    keep: Collection[str] = (),
    own_tool_node: bool = False,
) -> Agent:
    """Adapt a compiled graph. It uses its own system prompt, with an empty checkpointer and store for each trial.

    A pause from `interrupt_before` or `interrupt_after` is resumed, as if a person had approved the step.

    Args:
        graph: A graph whose state has a `messages` key.
        state: Returns additional keys for the graph's input.
        context: Returns the graph's runtime context.
        resume: Receives the task and the value of an `interrupt()` call, and returns the value to resume with.
        keep: The names of tools that really run instead of being served from the fixture.
        own_tool_node: Confirms that a graph without a `ToolNode` invokes only LangChain tools.

    Raises:
        UserError: The graph has no `ToolNode`, and `own_tool_node` is false.
    """
    if not own_tool_node and not _has_tool_node(graph):
        raise UserError(
            "the graph has no ToolNode, so its tools may be plain functions, which cannot be intercepted. "
            "If its nodes only invoke LangChain tools, pass own_tool_node=True."
        )
    _patch_base_tool()
    graphs_by_trial: WeakKeyDictionary[Tools, Graph] = WeakKeyDictionary()
    # A checkpointer serializes the state, which a graph that never uses one may not support.
    can_pause = bool(graph.checkpointer or resume) or any(
        getattr(subgraph, "interrupt_before_nodes", None) or getattr(subgraph, "interrupt_after_nodes", None)
        for subgraph in _list_graphs(graph)
    )

    async def run_turn(task: Task, tools: Tools) -> Any:
        messages = convert_to_messages([message for message in task.messages if message["role"] != "system"])
        # A graph with a checkpointer keeps its state between turns, such as the agent that it handed off to.
        if graph.checkpointer and tools in graphs_by_trial:
            messages = messages[-1:]
        else:
            checkpointer = InMemorySaver() if can_pause else None
            graphs_by_trial[tools] = graph.copy({"checkpointer": checkpointer, "store": InMemoryStore(), "cache": None})
        isolated_graph = graphs_by_trial[tools]
        graph_input: Any = {"messages": messages, **(state(task) if state else {})}
        graph_context = context(task) if context else None
        with intercept_turn(tools, keep):
            for _ in range(MAX_RESUMES_PER_TURN):
                output = await isolated_graph.ainvoke(graph_input, THREAD_CONFIG, context=graph_context)
                if interrupts := output.get("__interrupt__"):
                    if not resume:
                        tools.abort_with_fault("the graph called interrupt(). Pass resume=... to from_langgraph")
                    graph_input = Command(resume={item.id: resume(task, item.value) for item in interrupts})
                elif can_pause and (await isolated_graph.aget_state(THREAD_CONFIG)).next:
                    graph_input = None
                else:
                    return _extract_answer(output)
        raise RecursionError(f"the graph paused more than {MAX_RESUMES_PER_TURN} times in one turn")

    return run_turn


def _extract_answer(output: dict[str, Any]) -> Any:
    (last_message,) = convert_to_messages(output["messages"][-1:])
    answer_text = str(last_message.text) if isinstance(last_message, AIMessage | ToolMessage) else ""
    return output.get("structured_response") or answer_text


def _list_graphs(graph: Graph) -> list[Any]:
    return [graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))]


def _has_tool_node(graph: Graph) -> bool:
    nodes = [node for subgraph in _list_graphs(graph) for node in getattr(subgraph, "nodes", {}).values()]
    return any(isinstance(node.bound, ToolNode) for node in nodes)


@cache
def _patch_base_tool() -> None:
    original_run, original_arun = BaseTool.run, BaseTool.arun

    @wraps(original_run)
    def intercept_run(tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        if output := _intercept_call(tool, tool_input, kwargs.get("tool_call_id")):
            return output[0]
        return original_run(tool, tool_input, *args, **kwargs)

    @wraps(original_arun)
    async def intercept_arun(tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        if output := _intercept_call(tool, tool_input, kwargs.get("tool_call_id")):
            return output[0]
        return await original_arun(tool, tool_input, *args, **kwargs)

    BaseTool.run, BaseTool.arun = intercept_run, intercept_arun  # type: ignore[method-assign, assignment]


def _intercept_call(tool: BaseTool, tool_input: Any, call_id: str | None) -> tuple[Any] | None:
    """Return the simulated output in a 1-tuple, or None if the tool must really run."""
    if not (tools := get_trial_tools(tool.name)):
        return None
    if isinstance(tool_input, dict):
        arguments = tool._filter_injected_args(tool_input)
    else:
        arguments = {next(iter(tool.args), "input"): tool_input}
    try:
        _validate_input(tool, tool_input, call_id)
    except (ValidationError, ValidationErrorV1, TypeError) as error:
        tools.record_call(tool.name, arguments, build_error_reply(f"invalid arguments for {tool.name}"))
        if isinstance(error, TypeError) or not tool.handle_validation_error:
            raise
        reply = Reply(_handle_validation_error(error, flag=tool.handle_validation_error), error=True)
    else:
        if is_routing_tool(tool):
            if not is_pure_tool(tool):
                tools.abort_with_fault(
                    f"{tool.name} routes the graph, but may have side effects, so it was not run. "
                    f"If it is safe to run, pass keep=[{tool.name!r}]"
                )
            tools.record_call(tool.name, arguments, Reply({"ok": True}))
            return None
        reply = reject_invalid_arguments(tools, tool.name, arguments, tool.args_schema) or tools.reply(
            tool.name, arguments
        )
    if call_id is None:
        return (reply.result,)
    status = "error" if reply.error else "success"
    return (ToolMessage(to_text(reply.result), name=tool.name, tool_call_id=call_id, status=status),)


def _validate_input(tool: BaseTool, tool_input: Any, call_id: str | None) -> None:
    """Raise the exception that the live tool would raise for invalid arguments."""
    args, kwargs = tool._to_args_and_kwargs(copy(tool_input), call_id)
    if tool.args_schema is None:
        inspect.signature(tool._run).bind_partial(*args, **kwargs)
