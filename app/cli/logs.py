"""Configures the server's log as plain text or as JSON lines.

Both formats omit exception messages, because a library's exception may quote trace content.
"""

import json
import logging
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from tracesieve.common.jobs import describe_failure
from tracesieve.services.process_role import ProcessRole


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class _TextFormatter(logging.Formatter):
    def formatException(self, exc_info: Any) -> str:
        _, error, _ = exc_info
        return describe_failure(error) if error else ""


class _JsonFormatter(logging.Formatter):
    def __init__(self, role: ProcessRole) -> None:
        super().__init__()
        self._process_fields: dict[str, str | int] = {"role": role.name}
        if role.is_worker:
            self._process_fields["worker"] = role.worker_index

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **self._process_fields,
        }
        if record.exc_info and record.exc_info[0]:
            entry["error"] = record.exc_info[0].__name__
        return json.dumps(entry)


def configure_logging(log_format: LogFormat, role: ProcessRole) -> None:
    """Send the log to standard error. In the JSON format, every entry includes `role`."""
    handler = logging.StreamHandler()
    if log_format is LogFormat.JSON:
        handler.setFormatter(_JsonFormatter(role))
    else:
        handler.setFormatter(_TextFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    logging.getLogger("tracesieve").setLevel(logging.INFO)
    # These libraries' warnings duplicate ours, and include URLs that contain the query.
    for library in ("clickhouse_connect", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
