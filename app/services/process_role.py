"""The responsibilities of one process when several processes share a ClickHouse server."""

from dataclasses import dataclass
from enum import StrEnum

from tracesieve.common.errors import UserError


class ProcessRoleName(StrEnum):
    ALL = "all"
    COLLECTOR = "collector"
    WORKER = "worker"
    WEB = "web"


@dataclass(frozen=True)
class ProcessRole:
    """A role, and the process's position among the scoring workers, which partition the traces by id."""

    name: ProcessRoleName = ProcessRoleName.ALL
    worker_index: int = 0
    worker_count: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.worker_index < self.worker_count:
            raise UserError(
                f"--worker is zero-based, so it must be less than --workers ({self.worker_count}), "
                f"but it is {self.worker_index}"
            )

    @property
    def is_collector(self) -> bool:
        return self.name in (ProcessRoleName.ALL, ProcessRoleName.COLLECTOR)

    @property
    def is_worker(self) -> bool:
        return self.name in (ProcessRoleName.ALL, ProcessRoleName.WORKER)

    @property
    def is_web_app(self) -> bool:
        return self.name in (ProcessRoleName.ALL, ProcessRoleName.WEB)

    @property
    def is_leader(self) -> bool:
        """True in exactly one process, which runs the jobs that must have a single instance."""
        return self.is_worker and self.worker_index == 0


STANDALONE_ROLE = ProcessRole()
