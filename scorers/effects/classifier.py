"""Combines a call's parsed script, the declarations about its tool, and its tool's name into one effect."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from tracesieve.common.json_values import iter_leaves
from tracesieve.common.matching import matches_glob
from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.scorers.effects.http import KINDS_BY_METHOD, classify_request
from tracesieve.scorers.effects.model import Effect, Operation, combine_kinds
from tracesieve.scorers.effects.scripts import SQL_ARGUMENTS, Language, find_script, is_interpreter
from tracesieve.scorers.effects.shell import classify_shell
from tracesieve.scorers.effects.sql import classify_sql
from tracesieve.scorers.effects.tool_names import classify_name, split_tool_name

MAX_CACHED_SCRIPT_CHARACTERS = 1000
MAX_TARGET_CHARACTERS = 300
_ACTION_ARGUMENTS = ("action", "operation", "op", "command", "method", "verb")
_URL_ARGUMENTS = ("url", "uri", "path", "endpoint")
_SIGNIFICANT_ARGUMENTS = SQL_ARGUMENTS.union(_ACTION_ARGUMENTS, ["http_method"])


def classify_call(
    name: str,
    arguments: Mapping[str, Any],
    tools: ToolsConfig | None = None,
    *,
    declared_write: bool | None = None,
    annotations: Mapping[str, Any] | None = None,
) -> Effect:
    """Return the effect of one tool call.

    The first of these that gives an answer decides: the parsed shell command, SQL or HTTP method; `declared_write`; a
    match in `tools.writes`; `annotations`; the tool's name. A script that cannot be classified is never a read, unless
    `annotations` say that the tool cannot write.

    Args:
        name: The tool's name.
        arguments: The call's arguments.
        tools: The `tools` config section. If `writes` is not empty, a tool that it omits is guessed to be a read,
            unless its name says that it deletes.
        declared_write: The tool's `writes` key in a fixture, or None if it has none.
        annotations: The tool's MCP annotations, of which `readOnlyHint` and `destructiveHint` are used.
    """
    is_undeclared = declared_write is None and not annotations and not (tools and tools.writes)
    if is_undeclared and _SIGNIFICANT_ARGUMENTS.isdisjoint(arguments) and (effect := _get_constant_effect(name)):
        return effect
    annotations = annotations or {}
    if declared_write is None and tools and tools.writes and matches_glob(name, tools.writes):
        declared_write = True
    is_read_only = annotations.get("readOnlyHint")
    if declared_write is None and (is_read_only is False or (annotations.get("destructiveHint") and not is_read_only)):
        declared_write = True
    if operations := _parse_operations(name, arguments):
        kind = combine_kinds(operations)
        if kind == "unknown" and (declared_write or is_read_only):
            return Effect("write" if declared_write else "read", "declared", operations)
        if kind == "read" and classify_name(name) in ("write", "destructive"):
            return Effect("unknown", "guessed", operations)  # A tool such as `export_query` may store the result.
        return Effect(kind, "parsed", operations)
    operation = _guess_operation(name, arguments)
    is_destructive = annotations.get("destructiveHint", operation.kind == "destructive")
    if declared_write:
        kind = "destructive" if is_destructive else "write"
    elif declared_write is False or is_read_only:
        kind = "read"
    else:
        is_omitted = tools is not None and bool(tools.writes) and operation.kind != "destructive"
        kind = "read" if is_omitted else operation.kind
    is_declared = declared_write is not None or is_read_only
    if kind != operation.kind:
        operation = replace(operation, kind=kind)
    if kind == "destructive":
        operation = replace(operation, targets=_extract_targets(arguments))
    return Effect(kind, "declared" if is_declared else "guessed", (operation,))


@lru_cache(maxsize=4096)
def _get_constant_effect(name: str) -> Effect | None:
    """Return the effect of a call without `_SIGNIFICANT_ARGUMENTS`, or None if its other arguments matter too."""
    operation = _build_named_operation(name)
    is_constant = operation.kind != "destructive" and not is_interpreter(name)
    return Effect(operation.kind, "guessed", (operation,)) if is_constant else None


def _parse_operations(name: str, arguments: Mapping[str, Any]) -> tuple[Operation, ...]:
    if script := find_script(name, arguments):
        is_short = len(script.text) <= MAX_CACHED_SCRIPT_CHARACTERS
        return (_classify_script if is_short else _classify_script.__wrapped__)(script.language, script.text)
    method = arguments.get("method") or arguments.get("http_method")
    if isinstance(method, str) and method.lower() in KINDS_BY_METHOD:
        urls = tuple(url for key in _URL_ARGUMENTS if isinstance(url := arguments.get(key), str))
        return (classify_request(method, urls),) if urls else ()
    return ()


@lru_cache(maxsize=2048)
def _classify_script(language: Language, text: str) -> tuple[Operation, ...]:
    operations = classify_shell(text) if language == "shell" else classify_sql(text)
    return tuple(operations) or (Operation("unknown", language),)


def _guess_operation(name: str, arguments: Mapping[str, Any]) -> Operation:
    """A tool with several functions names the one to run in an argument, as in `files(action="delete")`."""
    operation = _build_named_operation(name)
    if operation.kind == "unknown" or "editor" in name or "edit_tool" in name:
        for key in _ACTION_ARGUMENTS:
            action = arguments.get(key)
            if isinstance(action, str) and action.isidentifier() and classify_name(action[:80]) != "unknown":
                return Operation(classify_name(action[:80]), " ".join(split_tool_name(f"{action[:80]} {name}")))
    return operation


@lru_cache(maxsize=4096)
def _build_named_operation(name: str) -> Operation:
    return Operation(classify_name(name), " ".join(split_tool_name(name)))


def _extract_targets(arguments: Mapping[str, Any]) -> tuple[str, ...]:
    values = iter_leaves([value for key, value in arguments.items() if key not in (*_ACTION_ARGUMENTS, "reason")])
    texts = (str(value) for value in values if value is not None and not isinstance(value, bool))
    return tuple(text for text in texts if 0 < len(text) <= MAX_TARGET_CHARACTERS)
