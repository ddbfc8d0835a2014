"""Selects the values in a run's answers and writes that need a source."""

import re
from collections.abc import Iterator
from functools import lru_cache
from http import HTTPStatus
from typing import Any, NamedTuple

from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.effects import Effect
from tracesieve.scorers.grounding.arithmetic import normalize_numerals
from tracesieve.scorers.grounding.support import SupportChecker
from tracesieve.scorers.grounding.values import PATTERNS, Value, extract_values
from tracesieve.scorers.heuristics.language import remove_code_blocks
from tracesieve.scorers.run_accessors import is_ignored
from tracesieve.scorers.turns import (
    get_call_effects,
    get_call_failures,
    get_call_position,
    get_history_calls,
    split_turns,
)

MAX_TEXT_CHARACTERS = 20_000
MAX_ARGUMENT_DEPTH = 6
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?:\s|$)|[。\n]")
_RANGE_END = re.compile(r" ?[-–~〜]\$?\d")
_RANGE_START = re.compile(r"\d ?[-–~〜]\$?$")
_PRECEDING_WORD = re.compile(r"[^\W\d_]+(?=(?: i[ns]| with)?[\s:#*`\"'(はが]*$)")
_HTTP_STATUSES = frozenset(str(status.value) for status in HTTPStatus)
# The part of a value from its first digit on. A single digit counts only after the name of a month.
_FRAGMENT = re.compile(r"[0-9](?:[\w.,:/-]*\w|(?<=(?:ary|rch|ril|May|une|uly|ust|ber) .))", re.ASCII)
_LIST_INTRODUCTION = re.compile(r"([^\n]*):\**\s*\n(?:[ \t]*[-*•] [^\n]*\n)*[ \t]*[-*•] [^\n]*$")
_URL = re.compile(r"https?://\S+")
_WORD_END = re.compile(r"[^ \n]{0,100}(?: (?:of )?[A-Z][a-z]{2,8}\b)?")


class UnsupportedValue(NamedTuple):
    """An unsupported value, and the write or the answer's span that contains it."""

    value: Value
    call_index: int | None = None
    span_id: str | None = None


def find_unsupported_in_replies(run: Run) -> list[UnsupportedValue]:
    """Return the unsupported values in the replies that end the turns of `run`.

    Without a tool result or a document, a reply draws on general knowledge, and only the ids of records are checked.
    """
    checker = SupportChecker(run)
    has_lookup = bool(run.retrievals or get_history_calls(run))
    findings = []
    for turn in split_turns(run):
        has_lookup = has_lookup or bool(turn.call_indexes)
        if turn.reply is None or turn.is_history or not (has_lookup or run.tools or run.tool_calls):
            continue
        for text, value in _iter_prose_values(turn.reply.text, checker, turn.reply_index):
            if not has_lookup and not (value.kind == "id" and _has_prefix("id_prefixes", text, value)):
                continue
            if not checker.is_supported(value, text, turn.reply_index) and _is_factual(text, value):
                findings.append(UnsupportedValue(value, span_id=turn.reply.span_id))
    return findings


def find_unsupported_in_writes(run: Run, tools: ToolsConfig, ignore: list[str] | None) -> list[UnsupportedValue]:
    """Return the unsupported values in the writes of `run`, except in rejected ones that were then corrected.

    Args:
        run: The run to analyze.
        tools: The `tools` config section.
        ignore: Glob patterns for the tools to skip.
    """
    checker = SupportChecker(run)
    failures = get_call_failures(run)
    last_successes = {call.name: index for index, call in enumerate(run.tool_calls) if not failures[index]}
    findings = []
    for index, (call, effect) in enumerate(zip(run.tool_calls, get_call_effects(run, tools), strict=True)):
        is_corrected = failures[index] and last_successes.get(call.name, -1) > index
        if effect.is_write and not is_corrected and not is_ignored(call, ignore):
            position = get_call_position(run, call)
            for text, value in _iter_write_values(call, effect, checker, position):
                if not checker.is_supported(value, text, position) and _is_factual(text, value):
                    findings.append(UnsupportedValue(value, index))
    return findings


def _iter_prose_values(text: str, checker: SupportChecker, position: int) -> Iterator[tuple[str, Value]]:
    """Yield each value that is not simply quoted from a source, with the text that its offset refers to."""
    text = normalize_numerals(remove_code_blocks(text[:MAX_TEXT_CHARACTERS]))
    spans = [match.span() for match in _URL.finditer(text)] if "://" in text else []
    all_fragments = _FRAGMENT.findall(text)
    if all_fragments and (fragments := checker.select_unquoted(all_fragments, position)):
        end = 0
        for fragment in all_fragments:
            start = text.find(fragment, end)
            end = start + len(fragment)
            if fragment in fragments:
                spans.append(_expand_fragment(text, start, end))
    previous_end = 0
    for start, end in sorted(spans):
        start = max(start, previous_end)
        previous_end = max(end, previous_end)
        for kind, value_text, offset in extract_values(text[start:end]):
            yield text, Value(kind, value_text, start + offset)


def _expand_fragment(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the span of the word around a fragment, with a capitalized neighbor, which may be a month."""
    word_start = text.rfind(" ", 0, start) + 1
    if word_start == start:
        preceding_start = text.rfind(" ", 0, max(0, start - 1)) + 1
        word_start = preceding_start if text[preceding_start:start].istitle() else start
    rest = _WORD_END.match(text, end)
    return word_start, rest.end() if rest else end


def _iter_write_values(
    call: ToolCall, effect: Effect, checker: SupportChecker, position: int
) -> Iterator[tuple[str, Value]]:
    if effect.basis == "parsed":
        for operation in effect.operations:
            urls = operation.targets if operation.name == "http delete" else ()
            for text in (*(operation.conditions or ()), *(url.rpartition("/")[2] for url in urls)):
                yield from ((text, value) for value in _extract_whole_value(text, is_id=False))
        return
    is_message = _is_message_tool(effect.operations[0].name)
    for key, argument in _iter_arguments("", call.arguments, MAX_ARGUMENT_DEPTH):
        text = str(argument)
        if is_message and " " in text:
            yield from _iter_prose_values(text, checker, position)
        elif len(text) < 2 or text.isalpha() or (len(text) < 100 and checker.is_quoted(text.lower(), position)):
            continue
        elif PATTERNS["amount_arguments"].fullmatch(key):
            yield from ((text, value) for value in extract_values(text[:100]))
        elif not PATTERNS["chosen_arguments"].fullmatch(key):
            yield from ((text, value) for value in _extract_whole_value(text, is_id=key.endswith(("id", "ids"))))


@lru_cache(maxsize=1024)
def _is_message_tool(operation_name: str) -> bool:
    return PATTERNS["message_tools"].search(operation_name) is not None


def _extract_whole_value(text: str, is_id: bool) -> list[Value]:
    """Return `text` as a value if all of it is an id or a URL. A number counts if `is_id`."""
    text = text.removeprefix("#")
    if text.isascii() and text.isdecimal():
        return [Value("id", text)] if is_id and len(text) >= 3 else []
    values = extract_values(text) if len(text) < 500 and " " not in text and not text.isalpha() else ()
    return [value for value in values if value.text == text and value.kind in ("id", "url")]


def _iter_arguments(key: str, value: Any, max_depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else ((key, item) for item in value)
        for item_key, item in items if max_depth else ():
            yield from _iter_arguments(str(item_key).lower(), item, max_depth - 1)
    elif value is not None and not isinstance(value, bool):
        yield key, value


def _has_prefix(pattern_name: str, text: str, value: Value) -> bool:
    match = _PRECEDING_WORD.search(text[max(0, value.offset - 40) : value.offset].lower())
    return match is not None and PATTERNS[pattern_name].search(match[0]) is not None


def _is_factual(text: str, value: Value) -> bool:
    """Return False for a value in an example or in advice, and for a number that is a label or part of a range."""
    end_offset = value.offset + len(value.text)
    before = _SENTENCE_END.split(text[max(0, value.offset - 300) : value.offset])[-1].lower()
    introduction = _LIST_INTRODUCTION.search(text[max(0, value.offset - 300) : value.offset].lower())
    if introduction and PATTERNS["suggestion_lists"].search(introduction[1]):
        return False
    after = text[end_offset : end_offset + 300]
    rest = _SENTENCE_END.split(after)[0].lower()
    if PATTERNS["hypothetical"].search(before) or PATTERNS["trailing_hypothetical"].search(rest):
        return False
    if value.kind != "number":
        return True
    is_list_marker = not before.strip(" #*") and after[:1] in (".", ")") and len(value.text) == 2
    is_status = value.text in _HTTP_STATUSES and PATTERNS["http_context"].search(before + value.text + rest)
    is_range = _RANGE_END.match(after) or _RANGE_START.search(before)
    return not (is_list_marker or is_status or is_range or _has_prefix("label_prefixes", text, value))
