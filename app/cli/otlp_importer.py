"""Sends trace files to a server as OTLP requests, retrying as an exporter does."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from google.protobuf.json_format import Parse, ParseError
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from httpx import Response
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tracesieve.client import Client
from tracesieve.collector.importers.file_reader import SUPPORTED_FORMATS, read_requests
from tracesieve.collector.importers.results import FileProblem, FileRequest, UnknownFormatError
from tracesieve.common.backoff import parse_retry_after
from tracesieve.common.errors import UserError

SENDER_COUNT = 4
MAX_PENDING_REQUESTS = 2 * SENDER_COUNT
RETRYABLE_STATUS_CODES = (429, 502, 503, 504)
# These would apply to every request, so they abort the import.
FATAL_STATUS_CODES = (401, 403, 404, 405)
RETRY_TIMEOUT_SECONDS = 120
DEFAULT_RETRY_DELAY_SECONDS = 1
MAX_RETRY_DELAY_SECONDS = 30
CONTENT_TYPES = {"protobuf": "application/x-protobuf", "json": "application/json"}
PROTOBUF_SUFFIXES = (".pb", ".binpb")


@dataclass
class ImportReport:
    """The result of an import.

    Attributes:
        accepted_count: The number of requests that the server accepted in full.
        skipped_paths: Files that were found in a directory and are in no supported format.
        errors: One message for each file or request that failed.
    """

    accepted_count: int = 0
    skipped_paths: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def list_files(paths: Sequence[Path]) -> list[Path]:
    """Expand each directory in `paths` to the files under it, sorted, without hidden files and directories."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UserError(f"there is no file or directory {path}")
        if not path.is_dir():
            files.append(path)
            continue
        for descendant in sorted(path.rglob("*")):
            is_hidden = any(part.startswith(".") for part in descendant.relative_to(path).parts)
            if descendant.is_file() and not is_hidden:
                files.append(descendant)
    return files


def send_files(
    client: Client,
    files: Sequence[Path],
    explicit_paths: Sequence[Path],
    on_bytes_read: Callable[[int], None],
    default_service: str,
) -> ImportReport:
    """Send every request in `files`. An invalid file or request is reported and does not affect the others.

    Args:
        client: The client for the server.
        files: The files to read.
        explicit_paths: The paths on the command line. One of these in an unknown format is an error, not skipped.
        on_bytes_read: Called with the number of bytes read since its previous call.
        default_service: The service name for spans from an export that has none.

    Raises:
        UserError: The server is unreachable, denies access, or stays overloaded for `RETRY_TIMEOUT_SECONDS`.
    """
    report = ImportReport()
    pending_requests: deque[tuple[str, Future[str]]] = deque()

    def collect_oldest_result() -> None:
        location, future = pending_requests.popleft()
        if error_message := future.result():
            report.errors.append(f"{location}: {error_message}")
        else:
            report.accepted_count += 1

    with ThreadPoolExecutor(SENDER_COUNT) as pool:
        for path in files:
            for request in _read_file_requests(path, path in explicit_paths, report, on_bytes_read, default_service):
                # Logs are sent in order, because a coding agent's event may belong to the turn of the latest prompt.
                while request.signal == "logs" and pending_requests:
                    collect_oldest_result()
                future = pool.submit(_send_request, client, request)
                pending_requests.append((_format_location(path, request), future))
                if len(pending_requests) > MAX_PENDING_REQUESTS:
                    collect_oldest_result()
        while pending_requests:
            collect_oldest_result()
    return report


def _read_file_requests(
    path: Path, is_explicit: bool, report: ImportReport, on_bytes_read: Callable[[int], None], default_service: str
) -> Iterator[FileRequest]:
    """Yield the requests in `path`. A read error is added to `report` instead of being raised."""
    offset = 0
    try:
        with path.open("rb") as file:
            for item in read_requests(file, default_service):
                if isinstance(item, FileProblem):
                    report.errors.append(f"{_format_location(path, item)}: {item.message}")
                else:
                    yield item
                if not file.closed and file.seekable():
                    on_bytes_read(file.tell() - offset)
                    offset = file.tell()
        on_bytes_read(max(0, path.stat().st_size - offset))
    except UnknownFormatError:
        if is_explicit or path.suffix in PROTOBUF_SUFFIXES:
            report.errors.append(f"{path}: unknown format; the supported formats are {SUPPORTED_FORMATS}")
        else:
            report.skipped_paths.append(path)
    except OSError as error:
        report.errors.append(f"{path}: {error.strerror}")


def _format_location(path: Path, item: FileRequest | FileProblem) -> str:
    return f"{path}, {item.location}" if item.location else str(path)


def _send_request(client: Client, request: FileRequest) -> str:
    """Return the server's error message, or an empty string if it accepted the whole request."""
    response = _post_with_retries(client, request)
    if response.status_code in FATAL_STATUS_CODES:
        raise UserError(f"{client.url} does not accept OTLP from this client: {_get_error_message(response)}")
    if not response.is_success:
        return _get_error_message(response)
    export_response = ExportTraceServiceResponse() if request.signal == "traces" else ExportLogsServiceResponse()
    _parse_body(response, export_response)
    return export_response.partial_success.error_message


def _post_with_retries(client: Client, request: FileRequest) -> Response:
    deadline = time.monotonic() + RETRY_TIMEOUT_SECONDS
    headers = {"Content-Type": CONTENT_TYPES[request.encoding]}
    while True:
        response = client.send_request("POST", f"/v1/{request.signal}", content=request.body, headers=headers)
        if response.status_code not in RETRYABLE_STATUS_CODES:
            return response
        if time.monotonic() > deadline:
            raise UserError(
                f"the server still rejects requests after {RETRY_TIMEOUT_SECONDS} s of retries: "
                f"{_get_error_message(response)}"
            )
        delay_seconds = parse_retry_after(response.headers.get("Retry-After")) or DEFAULT_RETRY_DELAY_SECONDS
        time.sleep(min(delay_seconds, MAX_RETRY_DELAY_SECONDS))


def _get_error_message(response: Response) -> str:
    status = Status()
    _parse_body(response, status)
    return status.message or f"HTTP {response.status_code}"


def _parse_body(response: Response, message: Message) -> None:
    """Parse the response body into `message`. Any other body, such as a proxy's error page, leaves it empty."""
    try:
        if "json" in response.headers.get("Content-Type", ""):
            Parse(response.content, message, ignore_unknown_fields=True)
        else:
            message.ParseFromString(response.content)
    except (ParseError, DecodeError):
        message.Clear()
