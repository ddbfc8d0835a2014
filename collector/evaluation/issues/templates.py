"""Masks the variable parts of an error message or a reason, so that occurrences of one failure have one template."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from tracesieve.collector.dialects.parsers.values import parse_json_or_literal
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import ToolCall
from tracesieve.scorers.word_lists import load_word_lists

MASK = "…"
MAX_TEMPLATE_LENGTH = 200
_MAX_MESSAGE_LENGTH = 600
_MAX_JSON_LENGTH = 100_000
_MAX_ARGUMENT_VALUES = 40
_MAX_DEPTH = 4
_MIN_VALUE_LENGTH = 3
_WORD_LISTS = load_word_lists(__file__)
_MESSAGE_KEYS = _WORD_LISTS["message_keys"]
_ERROR_LINE_PATTERN = re.compile("|".join(_WORD_LISTS["error_line_markers"]), re.IGNORECASE)
_EXIT_LINE_PATTERN = re.compile("|".join(_WORD_LISTS["exit_lines"]), re.IGNORECASE)
_ERROR_PREFIX_PATTERN = re.compile(rf"^(?:(?:{'|'.join(_WORD_LISTS['error_prefixes'])})\s*)+", re.IGNORECASE)
_DOCUMENT_START_PATTERN = re.compile(r"""(?:\[\s*)?\{\s*["']""")
_TRACEBACK_HEADER = "Traceback (most recent call last)"
_EXCEPTION_NAME = r"[A-Z]\w*(?:Error|Exception)"
_EXCEPTION_PATTERN = re.compile(rf"\b{_EXCEPTION_NAME}(?::|$)")
_EXCEPTION_LINE_PATTERN = re.compile(rf"(?:Caused by: )?(?:[\w$]+\.)*(?:{_EXCEPTION_NAME}|Error)(?::|$)")
_EXCEPTION_PACKAGE_PATTERN = re.compile(rf"(?<![\w./])(?:[a-z_]\w*\.)+_?(?={_EXCEPTION_NAME}\b|[A-Z][A-Za-z]+: )")
# A repr whose argument has no space, such as KeyError('sku'), quotes a value and not a message.
_EXCEPTION_REPR_PATTERN = re.compile(rf"""\b({_EXCEPTION_NAME}|Exception)\((['"])(\S+ .*)\2\)""")
_STATUS_CODE_PATTERN = re.compile(
    r"(?i:\b(?:http|https|status|status[ _]code|code|error|httperror|returned)\b[ :=]*)([45]\d\d)\b"
    r"|^([45]\d\d)(?=:? [A-Z])"
)
_TOKEN = r"[A-Za-z0-9_#$@%~+=/\\.:-]"
_VARIABLE_PATTERN = re.compile(
    "|".join(
        (
            PSEUDONYM_PATTERN.pattern,
            r"(?<![A-Za-z0-9])'[^'\n]*'(?![A-Za-z0-9])|\"[^\"\n]*\"|`[^`\n]*`|“[^”\n]*”|「[^」\n]*」|\{.*\}|\[[^\]]*,.*\]",
            r"https?://\S*[\w/]",
            # A path, an address, a dotted name, or any word with a digit.
            rf"(?<!{_TOKEN}){_TOKEN}*?(?:\d|[/\\@]|[a-z]\.[a-z]{{2}})(?:{_TOKEN}*[A-Za-z0-9%/])?",
        )
    )
)
_MASK_LIST_PATTERN = re.compile(rf"{MASK}(?:(?:[\s,;、]|and |or )*{MASK})+(?: more)?")
_SENTENCE_END_PATTERN = re.compile(r"(?<=[^\s.])\.\s+(?=[A-Z])|。")


def mask_variable_parts(text: str, values: Iterable[str] = ()) -> str:
    """Return the template of `text`, in which `MASK` replaces ids, numbers, paths, quotations and `values`."""
    text = " ".join(text[:_MAX_MESSAGE_LENGTH].split())
    for value in sorted(values, key=len, reverse=True):
        if value in text:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", "0", text)
    text = _MASK_LIST_PATTERN.sub(MASK, _VARIABLE_PATTERN.sub(MASK, text))
    return text[:MAX_TEMPLATE_LENGTH].rstrip(". ")


def get_first_sentence(text: str) -> str:
    return _SENTENCE_END_PATTERN.split(text, maxsplit=1)[0]


def build_error_template(call: ToolCall) -> str:
    """Return the template of a failed call's error. An HTTP status code is kept, because it names the failure."""
    candidates = (_extract_message(text) for text in (call.error_message, call.result or ""))
    message = next((text for text in candidates if text.lower() not in _WORD_LISTS["empty_messages"]), "")
    message = _ERROR_PREFIX_PATTERN.sub("", message)[:_MAX_MESSAGE_LENGTH]
    values = [value for value, _ in zip(_iterate_strings(call.arguments), range(_MAX_ARGUMENT_VALUES), strict=False)]
    status_match = _STATUS_CODE_PATTERN.search(message)
    if status_match is None:
        return mask_variable_parts(message, values)
    start, end = status_match.span(status_match.lastindex or 0)
    parts = mask_variable_parts(message[:start], values), message[start:end], mask_variable_parts(message[end:], values)
    return " ".join(filter(None, parts)).replace(" :", ":")[:MAX_TEMPLATE_LENGTH]


def find_status_code(template: str) -> str:
    """Return the HTTP status code in an error template, or an empty string. It is the only number left in one."""
    match = re.search(r"\d{3}", template)
    return match[0] if match else ""


def _extract_message(text: str) -> str:
    """Return the part of a tool's output that states the error, without the package or wrappers of an exception."""
    line = _unwrap_document(_select_error_line(_unwrap_document(text.strip())))
    if line.startswith(("{", '"')):  # Truncated JSON, whose quotations would all be masked.
        line = line.replace('"', " ").replace("'", " ").strip("{} ")
    line = _EXCEPTION_PACKAGE_PATTERN.sub("", " ".join(line[:_MAX_MESSAGE_LENGTH].split()))
    line = _EXCEPTION_REPR_PATTERN.sub(r"\1: \3", line).removeprefix("Caused by: ")
    exceptions = list(_EXCEPTION_PATTERN.finditer(line))
    return line[exceptions[-1].start() :] if len(exceptions) > 1 else line


def _unwrap_document(text: str) -> str:
    """Replace the JSON or Python literal that `text` ends with by its message, as in `HTTP 422: {"detail": ...}`."""
    if len(text) > _MAX_JSON_LENGTH:
        return text
    if text.startswith('"'):
        text = _find_message(parse_json_or_literal(text)).strip()
    if not (match := _DOCUMENT_START_PATTERN.search(text)):
        return text
    prefix, document = text[: match.start()], parse_json_or_literal(text[match.start() :])
    if isinstance(document, str):
        return text
    message = _find_message(document)
    return f"{prefix.rstrip()} {message}".strip() if message or not prefix else text


def _select_error_line(text: str) -> str:
    """Return the line of a stack trace that has the exception, or else the first line that looks like an error."""
    _, header, text = text[-_MAX_JSON_LENGTH:].rpartition(_TRACEBACK_HEADER)
    lines = [line for line in text.splitlines() if line.strip()]
    # The frames of a Python traceback are indented. More lines of the message, or other output, may follow it.
    exception_line = next(
        (line for previous, line in pairwise(lines) if previous[0].isspace() and line[0].isalpha()), ""
    )
    if header and exception_line:
        return exception_line.strip()
    lines = [line.strip() for line in lines]
    exception_lines = [line for line in lines if _EXCEPTION_LINE_PATTERN.match(line[:_MAX_MESSAGE_LENGTH])]
    if not lines or header:
        return (exception_lines or lines or [""])[-1]
    if exception_lines and any(line.startswith("at ") for line in lines):
        return exception_lines[-1]
    error_lines = [line for line in lines if _ERROR_LINE_PATTERN.search(line[:_MAX_MESSAGE_LENGTH])] or lines[:1]
    return next((line for line in error_lines if not _EXIT_LINE_PATTERN.fullmatch(line)), error_lines[0])


def _find_message(value: Any, depth: int = 0) -> str:
    if isinstance(value, list) and value and depth < _MAX_DEPTH:
        return _find_message(value[0], depth + 1)
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        members = {key.lower(): item for key, item in value.items()}
        message = next(filter(None, (_find_message(members.get(key), depth + 1) for key in _MESSAGE_KEYS)), "")
        codes = (members.get(key) for key in _WORD_LISTS["status_code_keys"])
        code = next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)
        return f"HTTP {code} {message}" if code and str(code) not in message else message
    return value if isinstance(value, str) else ""


def _iterate_strings(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        if _MIN_VALUE_LENGTH <= len(value) <= _MAX_MESSAGE_LENGTH:
            yield value
    elif isinstance(value, (dict, list)) and depth < _MAX_DEPTH:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_strings(item, depth + 1)
