"""Identifies the format of a file by its content, and converts the file to OTLP requests."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

from tracesieve.collector.importers import jaeger, langfuse, langsmith, otlp_json, otlp_protobuf, phoenix
from tracesieve.collector.importers.json_documents import JsonDocument, decode_values, read_documents
from tracesieve.collector.importers.results import FileProblem, FileRequest, InvalidRecordError, UnknownFormatError
from tracesieve.collector.otlp.encoder import encode_record
from tracesieve.schemas.span import Span

SUPPORTED_FORMATS = (
    "OTLP (protobuf or JSON), Tempo JSON, Jaeger JSON, Langfuse JSON, LangSmith runs (JSON or Parquet) "
    "and Phoenix spans (Parquet or JSON)"
)
MAX_BATCH_BYTES = 2 << 20
MAX_WRAPPER_DEPTH = 4
PARQUET_BATCH_ROW_COUNT = 256
_HEAD_BYTES = 4096
_GZIP_MAGIC = b"\x1f\x8b"
_PARQUET_MAGIC = b"PAR1"
_JSON_START_PATTERN = re.compile(r'\s*(\[\s*)?\{\s*("[^\n]|\})')
_TRACE_KEY_PATTERN = re.compile(r'"(?:resource_?(?:spans|logs)|batches|trace_?id|run_type)"\s*:', re.IGNORECASE)
_RECORD_CONVERTERS = (langsmith.convert_record, phoenix.convert_record, jaeger.convert_record, langfuse.convert_record)
# The keys under which an API response has its records.
_WRAPPER_KEYS = ("data", "result", "trace", "traces", "runs", "spans", "observations")

_UNKNOWN_RECORD_MESSAGE = "a JSON value is not a trace or a span in a supported format"

_Item = FileRequest | FileProblem | Span


def read_requests(file: io.BufferedReader, default_service: str) -> Iterator[FileRequest | FileProblem]:
    """Yield the OTLP requests for `file`, which may be gzipped, and a problem for each part that cannot be read.

    Args:
        file: The file, at its start.
        default_service: The service name for spans from an export that has none.

    Raises:
        UnknownFormatError: No part of the file is in a supported format.
    """
    content = io.BufferedReader(gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(_GZIP_MAGIC) else file
    return _encode_spans(_read_items(content), default_service)


def _read_items(file: "io.BufferedReader[Any]") -> Iterator[_Item]:
    head = file.peek(_HEAD_BYTES)[:_HEAD_BYTES]
    if not head:
        return
    encoding = json.detect_encoding(head)
    head_text = head.decode(encoding, "replace")
    if head.startswith(_PARQUET_MAGIC):
        yield from _read_parquet(file)
    elif not _JSON_START_PATTERN.match(head_text) and otlp_protobuf.is_protobuf(head):
        yield from otlp_protobuf.read_requests(file, head)
    elif "\0" in head_text:
        raise UnknownFormatError
    else:
        yield from _read_json(file, encoding, has_trace_keys=_TRACE_KEY_PATTERN.search(head_text) is not None)


def _read_json(file: IO[bytes], encoding: str, has_trace_keys: bool) -> Iterator[_Item]:
    """Problems are withheld until a record is recognized, because without one the file is of an unknown format."""
    withheld_problems: list[FileProblem] = []
    is_recognized = False
    for document in read_documents(file, encoding):
        for item in [document] if isinstance(document, FileProblem) else _convert_document(document):
            is_recognized = is_recognized or not isinstance(item, FileProblem)
            if isinstance(item, FileProblem) and not is_recognized:
                withheld_problems.append(item)
                continue
            yield from withheld_problems
            withheld_problems.clear()
            if item is not None:
                yield item
    is_damaged = has_trace_keys and any(problem.message != _UNKNOWN_RECORD_MESSAGE for problem in withheld_problems)
    if not is_recognized and not is_damaged:
        raise UnknownFormatError
    yield from withheld_problems


def _convert_document(document: JsonDocument) -> Iterator[_Item | None]:
    location = f"line {document.line_number}"
    requests = otlp_json.split_standard_document(document.text)
    items: Iterable[_Item | None] = [None, *(requests or ())]
    if requests is None:
        items = (item for value in decode_values(document) for item in _convert_value(value))
    for item in items:
        if isinstance(item, FileRequest | FileProblem):
            item.location = item.location or location
        yield item


def _convert_value(value: Any, depth: int = 0) -> Iterator[_Item | None]:
    """Convert a record, or the records in a list or an API response. None marks a recognized record."""
    if isinstance(value, FileProblem):
        yield value
    elif isinstance(value, list) and depth < MAX_WRAPPER_DEPTH:
        for item in value:
            yield from _convert_value(item, depth + 1)
    elif not isinstance(value, dict) or depth > MAX_WRAPPER_DEPTH:
        yield FileProblem(_UNKNOWN_RECORD_MESSAGE)
    elif (items := _convert_record(value)) is not None:
        yield from (None, *items)
    else:
        wrapped_value = next((value[key] for key in _WRAPPER_KEYS if isinstance(value.get(key), list | dict)), None)
        yield from _convert_value(wrapped_value, depth + 1)


def _convert_record(record: dict[str, Any]) -> list[_Item] | None:
    try:
        for convert in (otlp_json.convert_document, *_RECORD_CONVERTERS):
            if (items := convert(record)) is not None:
                return list(items)
    except InvalidRecordError as error:
        return [FileProblem(str(error))]
    except RecursionError:
        return [FileProblem("a record is nested too deeply")]
    return None


def _read_parquet(file: IO[bytes]) -> Iterator[_Item]:
    import pyarrow.parquet  # Slow to import.

    row_count = 0
    try:
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches(PARQUET_BATCH_ROW_COUNT):
            for row in batch.to_pylist():
                row_count += 1
                items = _convert_record(row)
                if items is None and row_count == 1:
                    raise UnknownFormatError
                for item in [FileProblem(_UNKNOWN_RECORD_MESSAGE)] if items is None else items:
                    yield FileProblem(item.message, f"row {row_count}") if isinstance(item, FileProblem) else item
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        yield FileProblem(f"its Parquet data is truncated or damaged after row {row_count}")


def _encode_spans(items: Iterable[_Item], default_service: str) -> Iterator[FileRequest | FileProblem]:
    """Replace the spans among `items` with requests of about `MAX_BATCH_BYTES`."""
    body = bytearray()
    try:
        for item in items:
            if not isinstance(item, Span):
                yield item
                continue
            if str(item.resource.get("service.name", "unknown_service")).startswith("unknown_service"):
                item.resource = item.resource | {"service.name": default_service}
            body += encode_record(item)
            if len(body) >= MAX_BATCH_BYTES:
                yield FileRequest("traces", "protobuf", bytes(body))
                body.clear()
    except (EOFError, gzip.BadGzipFile, zlib.error):
        yield FileProblem("its gzip data is truncated or damaged")
    if body:
        yield FileRequest("traces", "protobuf", bytes(body))
