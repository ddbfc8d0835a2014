"""Finds the rules that name a tool that no run has called or offered. Such a rule silently matches nothing."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from tracesieve.common.matching import matches_glob
from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.scorers.base import Scorer
from tracesieve.scorers.checks import BUILT_IN_CHECKS

# The options of built-in checks that hold tool names: as a list, as calls, or as the keys of a mapping.
_TOOL_OPTIONS = ("tools", "ignore", "required_for", "asked_by", "schemas")


class ToolReference(NamedTuple):
    """A tool name or glob `pattern` in the config. `rule` is its location, such as `no_refunds.tools`."""

    rule: str
    pattern: str


@dataclass(frozen=True)
class UnknownTool:
    """A reference that matches no known tool. `suggestion` is the known name that it most resembles."""

    rule: str
    pattern: str
    suggestion: str | None
    message: str


def list_tool_references(scorers: Iterable[Scorer], tools: ToolsConfig) -> Iterator[ToolReference]:
    """Yield every tool name or pattern in the options and filters of `scorers`, and in the `tools` config section."""
    yield from (ToolReference("tools.writes", pattern) for pattern in tools.writes)
    for scorer in scorers:
        for pattern in scorer.spec.filter.called if scorer.spec.filter else ():
            yield ToolReference(f"{scorer.name}.filter.called", pattern)
        options = (scorer.spec.model_extra or {}) if scorer.type in BUILT_IN_CHECKS else {}
        for key in _TOOL_OPTIONS:
            value = options.get(key) or []
            for item in [value] if isinstance(value, str) else value:
                yield ToolReference(f"{scorer.name}.{key}", str(item["name"] if isinstance(item, dict) else item))


def select_unmatched(references: Iterable[ToolReference], tool_names: Collection[str]) -> list[ToolReference]:
    """Return the `references` that match none of `tool_names`."""
    return [
        reference
        for reference in references
        if reference.pattern not in tool_names
        and not any(matches_glob(name, [reference.pattern]) for name in tool_names)
    ]


def describe_unknown_tool(reference: ToolReference, tool_names: Collection[str]) -> UnknownTool:
    """Describe the unmatched `reference`, with the likely spelling among `tool_names`."""
    names_by_key = {_normalize_name(name): name for name in sorted(tool_names)}
    key = _normalize_name(reference.pattern)
    # A framework may add a prefix, as in `mcp__crm__refund`.
    keys = get_close_matches(key, names_by_key, n=1, cutoff=0.75) or [
        name for name in names_by_key if key and key in name
    ]
    suggestion = names_by_key[keys[0]] if keys else None
    message = f"{reference.rule} names '{reference.pattern}', but no run has called or offered such a tool."
    return UnknownTool(*reference, suggestion, f"{message} Did you mean '{suggestion}'?" if suggestion else message)


def _normalize_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
