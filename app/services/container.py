"""The container of a server's long-lived components, which request handlers and background jobs share."""

from dataclasses import dataclass

from tracesieve.collector.evaluation.completion_detector import CompletionDetector
from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.collector.ingest import IngestPipeline
from tracesieve.collector.sampling import Sampler
from tracesieve.redaction import Redactor
from tracesieve.schemas.config import Config
from tracesieve.scorers import ScorerSet
from tracesieve.services.job_coordinator import JobCoordinator
from tracesieve.services.live_config import LiveConfig
from tracesieve.services.process_role import ProcessRole
from tracesieve.services.tokens import TokenService
from tracesieve.services.worker_processes import WorkerProcesses
from tracesieve.store import Store
from tracesieve.store.change_feed import WorkerPartition


@dataclass(frozen=True)
class Services:
    """The components of one server process. `server.bootstrap.open_services` constructs them."""

    live_config: LiveConfig
    role: ProcessRole
    partition: WorkerPartition
    store: Store
    redactor: Redactor
    workers: WorkerProcesses
    ingest: IngestPipeline
    run_loader: RunLoader
    completion_detector: CompletionDetector
    tokens: TokenService
    job_coordinator: JobCoordinator

    @property
    def config(self) -> Config:
        """The running config. A reload replaces it, along with `scorers` and `sampler`, so do not cache them."""
        return self.live_config.active.config

    @property
    def scorers(self) -> ScorerSet:
        return self.live_config.active.scorers

    @property
    def sampler(self) -> Sampler:
        return self.live_config.active.sampler

    @property
    def requires_authentication(self) -> bool:
        """Whether a token or a trusted proxy is configured. If not, every caller has the admin role."""
        return self.tokens.has_tokens or bool(self.config.access.proxy)

    @property
    def judge_names(self) -> list[str]:
        return [judge.name for judge in self.scorers.judges]
