"""The backup file, which is gzip-compressed JSON Lines.

It has a `BackupHeader`, then any number of `BackupPage` lines that are each followed by their rows, then a
`BackupFooter` whose row counts show that the file is complete.
"""

import gzip
import hashlib
import itertools
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import msgspec

from tracesieve.common.errors import UserError
from tracesieve.store.repositories.erasures import TOMBSTONE_KIND
from tracesieve.store.schema import MIGRATIONS

MAX_PAGE_BYTES = 4 << 20
MAX_HEADER_BYTES = 10_000
TABLES = ("documents", "runs", "records")


class BackupHeader(msgspec.Struct, tag="tracesieve backup", omit_defaults=True):
    """The first line.

    Attributes:
        key_id: The id of the pseudonym key that the store was written with.
        scored_until_ns: Every trace received before this has its summary in the backup.
        problems: The damage that the store was known to have.
        is_erasures_only: Whether the backup contains nothing but tombstones.
    """

    schema_version: int
    key_id: str
    scored_until_ns: int
    problems: list[str] = []
    is_erasures_only: bool = False


class BackupPage(msgspec.Struct, tag="page"):
    table: str
    row_count: int = msgspec.field(name="rows")


class BackupFooter(msgspec.Struct, tag="end"):
    row_counts: dict[str, int] = msgspec.field(name="rows")


BackupSection = BackupHeader | BackupPage | BackupFooter


class BackupChunk(NamedTuple):
    """A section with about `MAX_PAGE_BYTES` of its rows. The chunks of one page share the same `section` object."""

    section: BackupSection
    json_lines: list[bytes]


@dataclass
class BackupSummary:
    """What a restore needs to know before it writes. `fingerprint` is a hash of the file."""

    header: BackupHeader
    fingerprint: str
    row_counts: dict[str, int] = field(default_factory=dict)
    tombstones: set[str] = field(default_factory=set)
    unscored_trace_ids: set[str] = field(default_factory=set)


class _ScannedRow(msgspec.Struct):
    """The columns of any table that validation reads."""

    trace_id: str = ""
    kind: str = ""
    received_ns: int = 0


def encode_section(section: BackupSection, json_lines: bytes = b"") -> bytes:
    return gzip.compress(msgspec.json.encode(section) + b"\n" + json_lines, compresslevel=3)


def validate_backup(file: IO[bytes]) -> BackupSummary:
    """Read the whole backup.

    Raises:
        UserError: The file is not a backup, is corrupt or truncated, or has a newer schema version.
    """
    try:
        return _scan_backup(file)
    except (EOFError, gzip.BadGzipFile, zlib.error, msgspec.DecodeError):
        raise UserError("this is not a whole tracesieve backup: it is another kind of file, or damaged") from None


def read_chunks(file: IO[bytes]) -> Iterator[BackupChunk]:
    """Yield the backup's content from its start. The pages of release 0.1.0 can be of any size, so they are split."""
    file.seek(0)
    decoder: msgspec.json.Decoder[BackupSection] = msgspec.json.Decoder(BackupSection)
    with gzip.open(file) as lines:
        yield BackupChunk(msgspec.json.decode(lines.readline(MAX_HEADER_BYTES), type=BackupHeader), [])
        for line in lines:
            section = decoder.decode(line)
            json_lines: list[bytes] = []
            byte_count = 0
            for row in itertools.islice(lines, max(0, section.row_count) if isinstance(section, BackupPage) else 0):
                if byte_count >= MAX_PAGE_BYTES:
                    yield BackupChunk(section, json_lines)
                    json_lines, byte_count = [], 0
                json_lines.append(row)
                byte_count += len(row)
            yield BackupChunk(section, json_lines)


def _scan_backup(file: IO[bytes]) -> BackupSummary:
    file.seek(0)
    file_hash = hashlib.sha256()
    while block := file.read(MAX_PAGE_BYTES):
        file_hash.update(block)
    chunks = read_chunks(file)
    section = header = next(chunks).section
    assert isinstance(header, BackupHeader)
    if header.schema_version > len(MIGRATIONS):
        raise UserError(
            f"the backup was made by a newer tracesieve: it has schema version {header.schema_version}, and this "
            f"release supports up to {len(MIGRATIONS)}. Upgrade this one."
        )
    summary = BackupSummary(header, file_hash.hexdigest())
    row_counts: Counter[str] = Counter()
    for section, json_lines in chunks:
        if isinstance(section, BackupPage):
            row_counts[section.table] += len(json_lines)
            _scan_rows(summary, section.table, json_lines)
    if not isinstance(section, BackupFooter) or row_counts != Counter(section.row_counts):
        raise UserError("the backup is incomplete: it was cut short while it was written or copied")
    summary.row_counts = section.row_counts
    return summary


def _scan_rows(summary: BackupSummary, table: str, json_lines: list[bytes]) -> None:
    if table not in TABLES:
        raise UserError(f"the backup contains an unknown table; expected one of {', '.join(TABLES)}")
    decoder = msgspec.json.Decoder(_ScannedRow)
    for line in json_lines:
        row = decoder.decode(line)
        if table == "records" and row.received_ns >= summary.header.scored_until_ns:
            summary.unscored_trace_ids.add(row.trace_id)
        elif table == "documents" and row.kind == TOMBSTONE_KIND:
            summary.tombstones.update(msgspec.json.decode(msgspec.json.decode(line).get("body", ""), type=list[str]))
