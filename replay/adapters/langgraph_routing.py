"""Recognizes LangGraph hand-off tools, and decides from their bytecode whether running one is free of side effects.

A hand-off routes by returning `Command(goto=...)`, so the graph behaves as in production only if its body runs.
"""

import builtins
import dis
import inspect
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command, Send

# The hand-off factories of these packages only build messages and a `Command`.
TRUSTED_PACKAGES = ("langgraph_swarm", "langgraph_supervisor")
PURE_CALLABLES = (Command, Send, all, any, bool, dict, enumerate, int, isinstance, len, list, next, reversed, str)
# Members of messages, the graph's state and strings. `store` and `context` are absent, because they can do I/O.
PURE_ATTRIBUTES = frozenset(
    {"PARENT", "content", "format", "get", "id", "join", "lower", "messages", "name", "state", "strip"}
    | {"text", "tool_call_id", "tool_calls", "type"}
)
IMPURE_OPERATIONS = frozenset(
    {"IMPORT_NAME", "STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "STORE_SUBSCR", "DELETE_SUBSCR"}
)
ATTRIBUTE_OPERATIONS = frozenset({"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"})


def is_routing_tool(tool: BaseTool) -> bool:
    """Return whether `tool` passes `goto` to a call, or is annotated as a hand-off to a node."""
    if "__handoff_destination" in (tool.metadata or {}):
        return True
    return any(_has_goto_keyword(function, visited=set()) for function in _get_implementations(tool))


def is_pure_tool(tool: BaseTool) -> bool:
    """Return whether the code of `tool` can reach nothing but its arguments, constants and message classes."""
    functions = _get_implementations(tool)
    return bool(functions) and all(
        function.__module__.partition(".")[0] in TRUSTED_PACKAGES or _is_pure_value(function, visited=set())
        for function in functions
    )


def _get_implementations(tool: BaseTool) -> list[Callable[..., Any]]:
    if hasattr(tool, "func"):
        return [function for function in (tool.func, getattr(tool, "coroutine", None)) if function]
    return [method for name in ("_run", "_arun") if (method := getattr(type(tool), name)) != getattr(BaseTool, name)]


def _has_goto_keyword(function: Any, visited: set[int]) -> bool:
    """Also search the helper functions of the same module that `function` refers to."""
    function = inspect.unwrap(getattr(function, "__func__", getattr(function, "func", function)))
    if not isinstance(function, FunctionType) or id(function) in visited:
        return False
    visited.add(id(function))
    constants = [constant for code in _iter_code_objects(function.__code__) for constant in code.co_consts]
    if any(isinstance(constant, tuple) and "goto" in constant for constant in constants):
        return True
    return any(
        isinstance(value, FunctionType)
        and value.__module__ == function.__module__
        and _has_goto_keyword(value, visited)
        for value in _iter_referenced_values(function)
    )


def _is_pure_value(value: Any, visited: set[int]) -> bool:
    if id(value) in visited or value is None or type(value) in (str, int, float, bool):
        return True
    visited.add(id(value))
    if type(value) in (tuple, list, set, frozenset, dict):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return all(_is_pure_value(item, visited) for item in items)
    if isinstance(value, FunctionType):
        instructions = (step for code in _iter_code_objects(value.__code__) for step in dis.get_instructions(code))
        return all(map(_is_pure_instruction, instructions)) and all(
            _is_pure_value(referenced, visited) for referenced in _iter_referenced_values(value)
        )
    is_message_class = isinstance(value, type) and issubclass(value, BaseMessage)
    return is_message_class or any(value is pure_callable for pure_callable in PURE_CALLABLES)


def _is_pure_instruction(instruction: dis.Instruction) -> bool:
    if instruction.opname in ATTRIBUTE_OPERATIONS:
        return instruction.argval in PURE_ATTRIBUTES
    return instruction.opname not in IMPURE_OPERATIONS


def _iter_referenced_values(function: FunctionType) -> Iterator[Any]:
    """Yield the default arguments, closure variables and globals that `function` can read."""
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    for code in _iter_code_objects(function.__code__):
        for instruction in dis.get_instructions(code):
            if instruction.opname == "LOAD_GLOBAL":
                yield function.__globals__.get(instruction.argval, getattr(builtins, instruction.argval, None))


def _iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code_objects(constant)
