"""Compares the tool names in the config with those in the stored runs."""

from collections.abc import Iterable

from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.schemas.config import Config
from tracesieve.scorers import Scorer
from tracesieve.scorers.tool_references import (
    UnknownTool,
    describe_unknown_tool,
    list_tool_references,
    select_unmatched,
)
from tracesieve.store import Store
from tracesieve.store.queries.tool_names import list_called_tools, list_latest_run_ids

# The tools on offer are read from the latest run of this many agents and versions.
MAX_SAMPLED_RUNS = 12

__all__ = ["UnknownTool", "find_unknown_tools"]


def find_unknown_tools(store: Store, config: Config, scorers: Iterable[Scorer]) -> list[UnknownTool]:
    """Return the rules that name a tool that was never called or offered. There are none until some tool has been."""
    references = list(list_tool_references(scorers, config.tools))
    tool_names = set(list_called_tools(store)) if references else set()
    if not select_unmatched(references, tool_names):
        return []
    for stored_run in RunLoader(store, config.attributes).load_runs(list_latest_run_ids(store, MAX_SAMPLED_RUNS)):
        tool_names.update(tool.name for tool in stored_run.run.tools)
    unmatched_references = select_unmatched(references, tool_names) if tool_names else []
    return [describe_unknown_tool(reference, tool_names) for reference in unmatched_references]
