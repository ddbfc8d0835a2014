"""Decides whether a tool call failed. Many tools return an error instead of raising it."""

import ast
import re
from contextlib import suppress
from typing import Any

import msgspec

from tracesieve.schemas.run import ToolCall
from tracesieve.scorers.effects import classify_call, find_script, parse_shell
from tracesieve.scorers.effects.tool_names import classify_name
from tracesieve.scorers.word_lists import load_word_lists

MAX_ERROR_CHARACTERS = 2000
MAX_REJECTION_CHARACTERS = 200
_TABLES = load_word_lists(__file__)
_UNKNOWN_OUTCOME = re.compile("|".join(_TABLES["unknown_outcome_patterns"]), re.IGNORECASE)
_ERROR_PREFIX = re.compile(rf"\s*(?:{'|'.join(_TABLES['error_prefixes'])})", re.IGNORECASE)
_EXIT_CODE_LINE = re.compile(rf"\s*(?:{'|'.join(_TABLES['exit_code_prefixes'])})\W{{0,3}}?(-?\d{{1,3}})\b", re.I)
_SCRIPT_ERROR = re.compile("|".join(_TABLES["script_errors"]))
_FAILURE_STATUS = re.compile(rf"(?P<word>{'|'.join(_TABLES['failure_statuses'])})$", re.IGNORECASE)
_REJECTION = re.compile(rf"\W*(?:[\w'#-]+,? ){{0,4}}?(?P<word>{'|'.join(_TABLES['rejections'])})\b", re.IGNORECASE)
_EXIT_CODE = re.compile(r"-?[0-9]{1,3}")
_OUTCOME_KEYS = (*_TABLES["exit_code_keys"], *_TABLES["status_keys"], *_TABLES["outcome_keys"])
# Decoding into a struct skips all other members, which is faster than searching the text for a word.
_OUTCOME_DECODER = msgspec.json.Decoder(
    msgspec.defstruct("Outcome", [(key, Any, None) for key in _OUTCOME_KEYS], omit_defaults=True)
)
_PREDICATE_PROGRAMS = frozenset(_TABLES["predicate_programs"])
_TEXT_PROGRAMS = frozenset(_TABLES["text_programs"])


def has_failed(call: ToolCall) -> bool:
    """Return whether `call` has an error status, or a result such as `{"error": ...}` or a non-zero exit code.

    Exit code 1 from a program such as `grep` or `diff` is an answer, not a failure.
    """
    result = call.result
    if call.error or not result:
        return bool(call.error)
    if result.lstrip().startswith("{"):
        response = _parse_outcome_members(result)
        return bool(response) and _is_failure_response(response, call)
    last_line = result[-80:].rstrip().rpartition("\n")[2]
    if match := _EXIT_CODE_LINE.match(result) or _EXIT_CODE_LINE.match(last_line):
        return _is_failure_code(int(match[1]), call)
    if len(result) > MAX_ERROR_CHARACTERS:
        return False
    if _ERROR_PREFIX.match(result):
        return not _prints_text(call)
    if find_script(call.name, call.arguments):
        return _SCRIPT_ERROR.match(last_line) is not None and not _prints_text(call)
    is_write = classify_name(call.name) in ("write", "destructive")
    return is_write and len(result) <= MAX_REJECTION_CHARACTERS and _is_rejection(result, call, _REJECTION)


def has_no_response(call: ToolCall) -> bool:
    """Return whether the trace shows neither a result nor a status for `call`."""
    return call.result is None and call.error is None


def has_unknown_outcome(call: ToolCall) -> bool:
    """Return whether `call` may or may not have taken effect, as after a timeout."""
    if not has_failed(call):
        return has_no_response(call)
    return _UNKNOWN_OUTCOME.search(f"{call.error_message} {call.result}"[:MAX_ERROR_CHARACTERS]) is not None


def _parse_outcome_members(text: str) -> dict[str, Any]:
    """Return the members of the object in `text` that may report an outcome. Some senders record a dict with `str`."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        with suppress(msgspec.DecodeError):
            members: dict[str, Any] = msgspec.to_builtins(_OUTCOME_DECODER.decode(text.encode(errors="replace")))
            return members
        if len(text) <= MAX_ERROR_CHARACTERS and any(key in text for key in _OUTCOME_KEYS):
            return dict(ast.literal_eval(text.strip()))
    return {}


def _is_failure_response(response: dict[str, Any], call: ToolCall) -> bool:
    exit_code = next((str(response[key]) for key in _TABLES["exit_code_keys"] if key in response), "")
    if _EXIT_CODE.fullmatch(exit_code):
        return _is_failure_code(int(exit_code), call)
    success_flags = [response.get(key) for key in ("ok", "success")]
    if any(isinstance(flag, bool) for flag in success_flags):
        return any(flag is False for flag in success_flags)
    errors = response.get("errors")  # A number here is a statistic.
    if any(response.get(key) for key in ("error", "isError", "is_error")) or (errors and not isinstance(errors, int)):
        return True
    status_codes = (response.get(key) for key in ("status_code", "statusCode", "status"))
    if any(isinstance(code, int) and 400 <= code < 600 for code in status_codes):
        return True
    statuses = (str(response[key])[:MAX_REJECTION_CHARACTERS] for key in _TABLES["status_keys"] if key in response)
    return str(response.get("status")).lower() == "error" or any(
        _is_rejection(status, call, _FAILURE_STATUS) for status in statuses
    )


def _is_rejection(text: str, call: ToolCall, pattern: re.Pattern[str]) -> bool:
    """Return whether the start of `text` matches `pattern`, and that is not the answer that `call` asked for.

    A lookup may return the record of a failed job, and `reject_claim` answers "rejected" when it succeeds.
    """
    match = pattern.match(text) if classify_name(call.name) != "read" else None
    return match is not None and match["word"][:5].lower() not in f"{call.name} {call.arguments}".lower()


def _is_failure_code(exit_code: int, call: ToolCall) -> bool:
    if exit_code != 1:
        return exit_code != 0
    script = find_script(call.name, call.arguments)
    if not script or not any(program in script.text for program in _PREDICATE_PROGRAMS):
        return True
    last_words = next((command.words for command in reversed(parse_shell(script.text) or [])), [])
    programs = last_words[2:3] if last_words[:1] == ["ssh"] else last_words[:1]
    return _PREDICATE_PROGRAMS.isdisjoint(programs) or classify_call(call.name, call.arguments).kind != "read"


def _prints_text(call: ToolCall) -> bool:
    """The output of `tail` or `grep` on a log may start with `ERROR:`."""
    script = find_script(call.name, call.arguments)
    if script is None or script.language != "shell":
        return False
    return (
        not _TEXT_PROGRAMS.isdisjoint(script.text.split()) and classify_call(call.name, call.arguments).kind == "read"
    )
