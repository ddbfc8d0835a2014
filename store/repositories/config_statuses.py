"""The config problems of the processes that share a store, so that any process can report those of all."""

from dataclasses import dataclass

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.config_status import ConfigStatus
from tracesieve.store.repositories.base import Repository

CONFIG_STATUS_KIND = "config_status"
STATUS_TTL_SECONDS = 30


@dataclass
class _ExpiringStatus:
    status: ConfigStatus
    until_ns: int


class ConfigStatusRepository(Repository):
    def list_statuses(self) -> list[ConfigStatus]:
        """Return the statuses that were saved within `STATUS_TTL_SECONDS`, which omits those of crashed processes."""
        now_ns = self._database.get_time_ns()
        entries = self._documents.list_documents(CONFIG_STATUS_KIND, _ExpiringStatus).values()
        return [entry.status for entry in entries if entry.until_ns > now_ns]

    def save_status(self, status: ConfigStatus) -> None:
        until_ns = self._database.get_time_ns() + STATUS_TTL_SECONDS * NS_PER_SECOND
        self._documents.put_document(CONFIG_STATUS_KIND, status.process, _ExpiringStatus(status, until_ns))

    def delete_status(self, process: str) -> None:
        self._documents.put_document(CONFIG_STATUS_KIND, process, None)
