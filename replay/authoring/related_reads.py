"""Selects the reads of other runs that concern a fixture's task, so that a corrected agent has fewer gaps."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tracesieve.common.json_values import iter_leaves, to_text
from tracesieve.replay.authoring.turns import parse_call_result
from tracesieve.replay.matching.free_text import is_search_query
from tracesieve.replay.matching.terms import extract_literals, extract_terms
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.effects import find_script
from tracesieve.scorers.heuristics.call_outcomes import has_failed
from tracesieve.scorers.word_lists import load_word_lists

WritePredicate = Callable[[ToolCall], bool]
CUSTOMER_ENTITY_TYPES = ("USER_ID", "EMAIL_ADDRESS", "PHONE_NUMBER")
MAX_CUSTOMER_PSEUDONYMS = 3
MAX_ADDED_CHARACTERS = 20_000
MIN_ID_CHARACTERS = 4
NOT_FOUND_PHRASES = load_word_lists(__file__)["not_found_phrases"]
# An agent computes a date or chooses a page size, so the task need not mention it.
_INCIDENTAL_VALUE = re.compile(r"\d{4}-\d\d-\d\d\S*|\d{1,2}|True|False|None")


def extract_customer_pseudonyms(run: Run) -> list[str]:
    """Return the pseudonyms that identify the run's customer.

    These are the pseudonyms in the user's id and messages, and the first one in a call's arguments. If there are none,
    the first one in a tool result is used.
    """
    pseudonyms = _find_customer_pseudonyms([run.user_id or "", run.input or "", _join_user_messages(run)])
    pseudonyms += _find_customer_pseudonyms(to_text(call.arguments) for call in run.tool_calls)[:1]
    if not pseudonyms:
        pseudonyms = _find_customer_pseudonyms(call.result or "" for call in run.tool_calls)[:1]
    return list(dict.fromkeys(pseudonyms))[:MAX_CUSTOMER_PSEUDONYMS]


def compute_request_overlap(left: str, right: str) -> float:
    """Return the Jaccard similarity of the terms of two requests."""
    left_terms, right_terms = extract_terms(left), extract_terms(right)
    return len(left_terms & right_terms) / max(1, len(left_terms | right_terms))


def add_related_reads(
    run: Run, related_runs: Sequence[Run], is_write: WritePredicate, add_read: Callable[[ToolCall, Run], bool]
) -> None:
    """Pass to `add_read` the reads of `related_runs` whose subject the task mentions, up to `MAX_ADDED_CHARACTERS`.

    Args:
        run: The fixture's own run.
        related_runs: Other runs. Those with the most similar request are used first.
        is_write: Returns whether a call writes.
        add_read: Receives a read and its run, and returns whether the fixture lacked it.
    """
    request = _join_user_messages(run)
    task_texts = [run.user_id or "", request, *(message.text for message in run.messages if message.role == "tool")]
    task_texts += [f"{to_text(call.arguments)} {call.result}" for call in run.tool_calls]
    task_text = "\n".join(task_texts)
    known_terms = extract_terms(task_text) if related_runs else set()
    requests = [(related_run, _join_user_messages(related_run)) for related_run in related_runs]
    requests.sort(key=lambda item: -compute_request_overlap(request, item[1]))
    remaining_characters = MAX_ADDED_CHARACTERS
    for related_run, related_request in requests:
        # A record that this run's earlier read led to, such as an order in the customer's profile, is relevant too.
        reachable_terms = set(known_terms)
        for call in iter_unaffected_reads(related_run.tool_calls, is_write):
            # Any other error may have been a transient outage.
            if (has_failed(call) and not _is_not_found_error(call)) or len(call.result or "") > remaining_characters:
                continue
            if _extract_subject_terms(call, related_request) <= reachable_terms and add_read(call, related_run):
                remaining_characters -= len(call.result or "")
                if call.arguments:
                    reachable_terms |= extract_terms(call.result or "")


def iter_unaffected_reads(calls: Iterable[ToolCall], is_write: WritePredicate) -> Iterator[ToolCall]:
    """Yield the reads whose arguments and result share no id with an earlier successful write."""
    written_ids: set[str] = set()
    for call in calls:
        if is_write(call):
            if not has_failed(call):
                written_ids.update(_extract_ids(call.arguments))
        elif not written_ids or written_ids.isdisjoint(_extract_ids([call.arguments, parse_call_result(call)])):
            yield call


def _extract_subject_terms(call: ToolCall, request: str) -> set[str]:
    """Return the terms that say what a read is about. In a script or a query, they are ids and words of the request."""
    script = find_script(call.name, call.arguments)
    terms: set[str] = set()
    for name, value in call.arguments.items():
        text = " ".join(leaf for leaf in map(str, iter_leaves(value)) if not _INCIDENTAL_VALUE.fullmatch(leaf))
        if (script and script.argument == name) or is_search_query(call.name, name, value):
            ids = (literal for literal in extract_literals(text) if re.search(r"\d{3}", literal))
            terms |= (extract_terms(text) & extract_terms(request)) | extract_terms(" ".join(ids))
        else:
            terms |= extract_terms(text)
    return terms


def _join_user_messages(run: Run) -> str:
    return "\n".join(message.text for message in run.messages if message.role == "user")


def _extract_ids(value: Any) -> set[str]:
    """Return the scalars of a JSON value that could be identifiers."""
    return {text for text in map(str, iter_leaves(value)) if len(text) >= MIN_ID_CHARACTERS and " " not in text}


def _find_customer_pseudonyms(texts: Iterable[str]) -> list[str]:
    matches = (match for text in texts for match in PSEUDONYM_PATTERN.finditer(text))
    return [match[0] for match in matches if match["type"] in CUSTOMER_ENTITY_TYPES]


def _is_not_found_error(call: ToolCall) -> bool:
    result_text = to_text(parse_call_result(call)).lower()
    return any(phrase in result_text for phrase in NOT_FOUND_PHRASES)
