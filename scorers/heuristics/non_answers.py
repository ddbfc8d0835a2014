"""Detects a reply that gives up, and the tools that the agent should have tried first."""

import re
from typing import Literal

from tracesieve.schemas.run import ToolDefinition
from tracesieve.scorers.effects.tool_names import classify_name, is_handoff_tool, split_tool_name
from tracesieve.scorers.heuristics.language import SENTENCE_END, extract_stems, normalize_prose, remove_code_blocks
from tracesieve.scorers.word_lists import load_patterns

NonAnswerKind = Literal["not_found", "no_access", "refusal"]
# A reply that gives up says so at its start. A longer one has answered something.
MAX_OPENING_CHARACTERS = 300
MAX_REPLY_CHARACTERS = 900
MAX_REQUEST_CHARACTERS = 2000
_PATTERNS = load_patterns(__file__)
_KINDS: tuple[NonAnswerKind, ...] = ("not_found", "no_access", "refusal")
_SUGGESTION = re.compile(r"[;—]|\b(?:but|please|so|you)\b")


def classify_non_answer(reply: str) -> NonAnswerKind | None:
    """Return how `reply` gives up, or None if it answers, asks a clarifying question, or refuses on stated grounds."""
    if len(reply) > MAX_REPLY_CHARACTERS:
        return None
    text = normalize_prose(remove_code_blocks(reply))
    kind = next((kind for kind in _KINDS if _PATTERNS[kind].search(text[:MAX_OPENING_CHARACTERS])), None)
    if kind is None or _PATTERNS["clarification"].search(text):
        return None
    return None if kind != "not_found" and _PATTERNS["grounds"].search(text) else kind


def is_refusal_expected(request: str, instructions: str) -> bool:
    """Return whether `request` is for something sensitive, or that the system prompt `instructions` prohibits."""
    request = normalize_prose(request[:MAX_REQUEST_CHARACTERS])
    rules = filter(_PATTERNS["prohibition"].search, SENTENCE_END.split(normalize_prose(instructions)))
    return bool(
        _PATTERNS["sensitive_request"].search(request) or extract_stems(request) & extract_stems(" ".join(rules))
    )


def select_relevant_tools(tools: list[ToolDefinition], request: str, reply: str, kind: NonAnswerKind) -> list[str]:
    """Return the names of the `tools` that fit `request`, which `reply` gives up on in the manner `kind`."""
    request_stems = extract_stems(request[:MAX_REQUEST_CHARACTERS])
    # The sentence that gives up may name the tool's subject, where the request uses another word for it.
    sentence = next(filter(_PATTERNS[kind].search, SENTENCE_END.split(normalize_prose(reply))), "")
    reply_stems = extract_stems(_SUGGESTION.split(sentence)[0])
    # "I have no access to forecasts" names a limit that a general tool does not lift.
    is_general = kind == "not_found" or (kind == "no_access" and bool(_PATTERNS["unspecific_object"].search(sentence)))
    is_general = (
        is_general or _PATTERNS["own_subject"].search(normalize_prose(request[:MAX_REQUEST_CHARACTERS])) is not None
    )
    specific_names, general_names = [], []
    for tool in tools:
        name, effect = " ".join(split_tool_name(tool.name)), classify_name(tool.name)
        if is_handoff_tool(tool.name) or (kind == "not_found" and effect in ("write", "destructive")):
            continue
        name_stems = extract_stems(_PATTERNS["tool_verbs"].remove(name))
        description_stems = extract_stems(_PATTERNS["tool_verbs"].remove(tool.description[:300].lower()))
        # A Japanese request shares no word with an English tool name.
        is_incomparable = not request.isascii() and tool.description.isascii() and effect == "read"
        if (request_stems | reply_stems) & name_stems or len(request_stems & description_stems) >= (
            2 if kind == "refusal" else 1
        ):
            specific_names.append(tool.name)
        elif is_general and (is_incomparable or _PATTERNS["general_tools"].search(name)):
            general_names.append(tool.name)
    return specific_names + general_names
