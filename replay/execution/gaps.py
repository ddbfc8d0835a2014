"""Decides whether a gap can explain a write that the fixture does not expect."""

from collections.abc import Sequence

from tracesieve.common.json_values import iter_leaves, to_text
from tracesieve.replay.execution.tool_catalog import ToolCatalog
from tracesieve.replay.execution.tools import Tools
from tracesieve.schemas.fixture import Write

# A shorter value, such as a count or a country code, occurs in most results by chance.
MIN_VALUE_CHARACTERS = 4


def is_explained_by_gap(write_index: int, expected_writes: Sequence[Write], tools: Tools, catalog: ToolCatalog) -> bool:
    """Return whether an earlier gap may have kept from the agent something that it needed for the right write.

    It did not if the agent had already made reads that mention every value of this write and the expected ones that
    the fixture's reads mention.

    Args:
        write_index: The index of the unexpected write in `tools.calls`.
        expected_writes: The patterns of `expect.writes`.
        tools: The trial's calls and gaps.
        catalog: The fixture's responses.
    """
    if not tools.gap_indexes or write_index < tools.gap_indexes[0]:
        return False
    arguments = [tools.calls[write_index].arguments, *(write.arguments for write in expected_writes)]
    readable_text = "\n".join(
        f"{to_text(response.arguments)} {to_text(response.result)}"
        for tool in catalog.world.tools
        for response in tool.responses
        if not response.after and not catalog.is_write(tool.name, response.pattern or response.arguments)
    )
    needed_values = {
        value
        for value in map(to_text, iter_leaves(arguments))
        if len(value) >= MIN_VALUE_CHARACTERS and value in readable_text
    }
    read_text = "\n".join(
        f"{to_text(call.arguments)} {call.result}"
        for index, call in enumerate(tools.calls[:write_index])
        if index not in tools.gap_indexes
    )
    return not needed_values or any(value not in read_text for value in needed_values)
