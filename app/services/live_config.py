"""The config that a server process is running with, which a reload replaces."""

import os
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tracesieve.collector.evaluation.trace_scorer import TraceScorer
from tracesieve.collector.sampling import Sampler
from tracesieve.common.worker_process import WorkerProcess
from tracesieve.redaction import Redactor
from tracesieve.schemas.config import Config
from tracesieve.schemas.config_status import ConfigStatus
from tracesieve.scorers import ScorerSet
from tracesieve.services.config_loader import ConfigSource
from tracesieve.services.process_role import ProcessRole
from tracesieve.services.worker_processes import build_evaluators
from tracesieve.store import Store


@dataclass(frozen=True, eq=False)
class ActiveConfig:
    """A config and the components that are built from it. They are replaced together."""

    config: Config
    scorers: ScorerSet
    sampler: Sampler
    trace_scorer: TraceScorer


def build_active_config(
    source: ConfigSource, store: Store, redactor: Redactor, scoring_workers: Sequence[WorkerProcess[Redactor]]
) -> ActiveConfig:
    """Build the components of `source`, or raise `UserError` if one of its scorers is invalid."""
    config = source.config
    scorers = source.build_scorers(redactor)
    sampler = Sampler(config.sampling)
    evaluators = build_evaluators(source, scoring_workers)
    trace_scorer = TraceScorer(store, scorers, sampler, config.attributes, config.learning, evaluators)
    return ActiveConfig(config, scorers, sampler, trace_scorer)


@dataclass(frozen=True)
class ConfigReport(ConfigStatus):
    """The status of the process that responds. `other_processes` lists those on its store that have a problem."""

    other_processes: list[ConfigStatus] = field(default_factory=list)


class LiveConfig:
    """Holds the active config and the reload status. Each attribute is replaced atomically, and never mutated.

    Args:
        active: The config that the process starts with.
        path: The file that it was read from, if that file is watched.
        role: This process's role.
    """

    def __init__(self, active: ActiveConfig, path: Path | None, role: ProcessRole) -> None:
        process = f"{role.name} process {os.getpid()} on {socket.gethostname()}"
        self.active = active
        self.status = ConfigStatus(process, str(path) if path else None, time.time_ns())
        self.other_statuses: list[ConfigStatus] = []

    def build_report(self) -> ConfigReport:
        return ConfigReport(**vars(self.status), other_processes=self.other_statuses)

    def list_problem_messages(self) -> list[str]:
        """Return the distinct problems of this process and of the others on its store."""
        statuses = [self.status, *self.other_statuses]
        messages = [message for status in statuses for message in (status.error_message, status.restart_message)]
        return list(dict.fromkeys(filter(None, messages)))
