"""Finds the tools with which an agent could have performed an action."""

from collections.abc import Collection

from tracesieve.schemas.run import Run, ToolDefinition
from tracesieve.scorers.claims.actions import ACTIONS_BY_VERB
from tracesieve.scorers.claims.statements import PATTERNS, Claim, claims_verb
from tracesieve.scorers.effects.tool_names import classify_name, split_tool_name

MAX_REQUEST_CHARACTERS = 300


def select_tools(run: Run, words: Collection[str]) -> list[ToolDefinition]:
    """Return the tools that are not reads, and have one of `words` in their name."""
    tools = (tool for tool in run.tools if classify_name(tool.name) != "read")
    return [tool for tool in tools if any(word in words for word in split_tool_name(tool.name))]


def has_tool_for(run: Run, claim: Claim) -> bool:
    """Return whether `run` has a tool for the action of `claim`. A general action must also name the tool's object."""
    tools = select_tools(run, claim.action.tool_words)
    nouns = {word for tool in tools for word in split_tool_name(tool.name)} - claim.action.tool_words
    return bool(tools) and (claim.action.is_external or any(len(noun) > 3 and noun in claim.clause for noun in nouns))


def find_unlisted_claim(run: Run, request: str, reply: str) -> str | None:
    """Return a verb that no word list has, that starts a tool's name, is in `request`, and is claimed by `reply`."""
    request_words = set(split_tool_name(request[:MAX_REQUEST_CHARACTERS]))
    # A name with no known verb may be that of an operation on text, such as `rephrase_text`.
    is_composition = PATTERNS["composition_request"].search(request[:MAX_REQUEST_CHARACTERS].lower())
    if is_composition or PATTERNS["inline_product"].search(reply):
        return None
    tools = (tool for tool in run.tools if classify_name(tool.name) != "read")
    verbs = (word for tool in tools for word in split_tool_name(tool.name)[:1] if word in request_words)
    return next((verb for verb in verbs if verb not in ACTIONS_BY_VERB and claims_verb(reply, verb)), None)
