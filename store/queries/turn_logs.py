"""Reads the stored log records of a coding agent's turn from a given time on."""

from collections.abc import Callable
from typing import NamedTuple

from tracesieve.schemas.span import Log
from tracesieve.store.connection.base import Database
from tracesieve.store.records import Record
from tracesieve.store.scrubbing import HINTS_ID_PREFIX
from tracesieve.store.serialization import TraceDeserializer, list_referenced_text_ids


class StoredLogs(NamedTuple):
    """Some log records of a trace.

    Attributes:
        logs: Each log record with its row.
        texts: The rows of the texts and hints that reading them needs.
        exclusive_texts: Those of `texts` that no other record of the trace refers to.
    """

    logs: list[tuple[Log, Record]]
    texts: list[Record]
    exclusive_texts: list[Record]


def read_logs_since(database: Database, trace_id: str, since_ns: int, is_selected: Callable[[Log], bool]) -> StoredLogs:
    """Return the log records of `trace_id` from `since_ns` on that satisfy `is_selected`. They are not scrubbed."""

    def read_records(condition: str, **parameters: object) -> list[Record]:
        return database.query_rows(
            Record,
            f"""SELECT trace_id, kind, id, body, received_ns FROM records PREWHERE trace_id = {{trace:String}}
            WHERE {condition} ORDER BY received_ns DESC LIMIT 1 BY kind, id""",
            trace=trace_id,
            **parameters,
        )

    rows = read_records("kind = 'log' AND JSONExtractUInt(body, 'time_ns') >= {since:UInt64}", since=since_ns)
    if not rows:
        return StoredLogs([], [], [])
    records = read_records("kind IN ('text', 'span', 'log')")
    texts = [record for record in records if record.kind == "text"]
    deserializer = TraceDeserializer(trace_id, {text.id: text.body for text in texts})
    logs = [(log, row) for row in rows if is_selected(log := deserializer.deserialize_logs([row.body])[0])]
    log_ids = {row.id for _, row in logs}
    text_ids = set(list_referenced_text_ids([], [row.body for _, row in logs]))
    exclusive_ids = text_ids.difference(
        list_referenced_text_ids(
            [record.body for record in records if record.kind == "span"],
            [record.body for record in records if record.kind == "log" and record.id not in log_ids],
        )
    )
    return StoredLogs(
        logs,
        [text for text in texts if text.id in text_ids or text.id.startswith(HINTS_ID_PREFIX)],
        [text for text in texts if text.id in exclusive_ids],
    )
