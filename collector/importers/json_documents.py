"""Splits a text file into JSON documents. It may have one a line, or any number that each span many lines."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from tracesieve.collector.dialects.parsers.values import normalize_json_value
from tracesieve.collector.importers.results import FileProblem, UnknownFormatError
from tracesieve.common.json_values import is_valid_json

MAX_DOCUMENT_LENGTH = 1 << 30
# A file has one document a line if one of its first lines is a whole document. The lines before it may be damaged.
SAMPLE_LINE_COUNT = 8
# Invalid bytes are decoded to this character, which valid text in no Unicode encoding can contain.
_INVALID_BYTES_MARKER = "\udcff"
_ERROR_HANDLER_NAME = "tracesieve.mark_invalid_bytes"
_DOCUMENT_START_PATTERN = re.compile(r"\s*(?:\[\s*)?\{")
_NON_SPACE_PATTERN = re.compile(r"\S")
_SURROGATE_ESCAPE_PATTERN = re.compile(r"\\u[dD][89a-fA-F]")
_decoder = json.JSONDecoder(strict=False)
codecs.register_error(_ERROR_HANDLER_NAME, lambda error: (_INVALID_BYTES_MARKER, getattr(error, "end", 0)))


class JsonDocument(NamedTuple):
    """Text that should be one or more JSON values, and the number of the line on which it starts."""

    text: str
    line_number: int


def read_documents(file: IO[bytes], encoding: str) -> Iterator[JsonDocument | FileProblem]:
    """Yield the documents in `file`, and a problem in place of each that is not valid in `encoding`.

    Raises:
        UnknownFormatError: The file does not resemble JSON.
    """
    text_file = io.TextIOWrapper(file, encoding, errors=_ERROR_HANDLER_NAME)
    lines = iter(lambda: text_file.readline(MAX_DOCUMENT_LENGTH), "")
    sample_lines = list(islice(lines, SAMPLE_LINE_COUNT))
    if _is_json_lines(sample_lines):
        documents: Iterator[JsonDocument] = (
            JsonDocument(line, line_number) for line_number, line in enumerate(chain(sample_lines, lines), 1)
        )
    elif _DOCUMENT_START_PATTERN.match("".join(sample_lines)):
        documents = iter([JsonDocument("".join(sample_lines) + text_file.read(MAX_DOCUMENT_LENGTH), 1)])
    else:
        raise UnknownFormatError
    for document in documents:
        if (offset := document.text.find(_INVALID_BYTES_MARKER)) >= 0:
            name = encoding.upper().removesuffix("-SIG")
            message = f"not valid {name}, so this JSON document was not imported; convert the file to UTF-8"
            yield FileProblem(message, f"line {document.line_number + document.text.count(chr(10), 0, offset)}")
        elif not document.text.isspace():
            yield document


def _is_json_lines(sample_lines: list[str]) -> bool:
    """A line of a larger document can be a complete object too, but then a closing bracket or a comma follows it."""
    lines = [line for line in sample_lines if not line.isspace()]
    if any(line.strip()[0] in ",]}" for line in lines[1:]):
        return False
    return any(line.startswith(("{", "[{")) and is_valid_json(line, is_strict=False) for line in lines)


def decode_values(document: JsonDocument) -> Iterator[Any | FileProblem]:
    """Yield the consecutive JSON values in `document`, and a problem if the remainder is not JSON."""
    text, offset = document.text, 0
    needs_normalization = _SURROGATE_ESCAPE_PATTERN.search(text) is not None
    while match := _NON_SPACE_PATTERN.search(text, offset):
        try:
            value, offset = _decoder.raw_decode(text, match.start())
            yield normalize_json_value(value) if needs_normalization else value
        except json.JSONDecodeError as error:
            line_number = document.line_number + text.rstrip().count("\n", 0, error.pos)
            yield FileProblem(f"not JSON, or cut short: {error.msg.removesuffix(' at')}", f"line {line_number}")
            return
        except (ValueError, RecursionError):
            yield FileProblem("the JSON is nested too deeply, or has too long a number", f"line {document.line_number}")
            return
