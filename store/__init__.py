"""The storage layer. All SQL, migrations and document kinds are in this package."""

from collections.abc import Iterable

from tracesieve.store.connection.base import Database
from tracesieve.store.connection.embedded import EmbeddedDatabase
from tracesieve.store.connection.remote import RemoteDatabase
from tracesieve.store.documents import DocumentTable, DocumentWrite
from tracesieve.store.queries.counts import StoreCounter
from tracesieve.store.records import RecordTable
from tracesieve.store.repositories.agent_turns import AgentTurnRepository
from tracesieve.store.repositories.alerts import AlertRepository
from tracesieve.store.repositories.base import ErasableRepository
from tracesieve.store.repositories.checkpoints import CheckpointRepository
from tracesieve.store.repositories.clock_steps import ClockStepRepository
from tracesieve.store.repositories.config_statuses import ConfigStatusRepository
from tracesieve.store.repositories.erasures import ErasureRepository
from tracesieve.store.repositories.idempotency_keys import IdempotencyKeyRepository
from tracesieve.store.repositories.integrity import IntegrityRepository
from tracesieve.store.repositories.issues import IssueRepository
from tracesieve.store.repositories.judge_spend import JudgeSpendRepository
from tracesieve.store.repositories.learned_models import PredictorRepository, TopicRepository
from tracesieve.store.repositories.leases import LeaseRepository
from tracesieve.store.repositories.monitor_state import MonitorStateRepository
from tracesieve.store.repositories.pseudonym_keys import PseudonymKeyRepository
from tracesieve.store.repositories.redaction_counts import RedactionCountRepository
from tracesieve.store.repositories.review import ReviewRepository
from tracesieve.store.repositories.session_scores import SessionScoreRepository
from tracesieve.store.repositories.tokens import TokenRepository
from tracesieve.store.repositories.webhook_outbox import WebhookOutboxRepository
from tracesieve.store.runs import RunTable
from tracesieve.store.schema import apply_migrations

__all__ = ["Database", "DocumentWrite", "EmbeddedDatabase", "RemoteDatabase", "Store"]

_PROBE_KIND = "doctor"
_PROBE_KEY = "probe"


class Store:
    """An open store, migrated to this release's schema, with one attribute per table and repository."""

    def __init__(self, database: Database) -> None:
        apply_migrations(database)
        database.start_clock()
        self.database = database
        self.erasures = ErasureRepository(database)
        self.records = RecordTable(database, self.erasures)
        self.runs = RunTable(database)
        self.documents = DocumentTable(database)
        self.counter = StoreCounter(database)

        self.agent_turns = AgentTurnRepository(database)
        self.alerts = AlertRepository(database)
        self.checkpoints = CheckpointRepository(database)
        self.clock_steps = ClockStepRepository(database)
        self.config_statuses = ConfigStatusRepository(database)
        self.idempotency_keys = IdempotencyKeyRepository(database)
        self.integrity = IntegrityRepository(database)
        self.issues = IssueRepository(database)
        self.judge_spend = JudgeSpendRepository(database)
        self.leases = LeaseRepository(database)
        self.monitor_state = MonitorStateRepository(database)
        self.predictors = PredictorRepository(database)
        self.pseudonym_keys = PseudonymKeyRepository(database)
        self.redaction_counts = RedactionCountRepository(database)
        self.review = ReviewRepository(database)
        self.session_scores = SessionScoreRepository(database)
        self.tokens = TokenRepository(database)
        self.topics = TopicRepository(database)
        self.webhook_outbox = WebhookOutboxRepository(database)

        # Erasure calls exactly these. Add every repository whose documents can contain a trace id.
        self.erasable_repositories: tuple[ErasableRepository, ...] = (
            self.agent_turns,
            self.alerts,
            self.idempotency_keys,
            self.issues,
            self.monitor_state,
            self.predictors,
            self.review,
            self.session_scores,
            self.topics,
            self.webhook_outbox,
        )

    def commit_writes(self, writes: Iterable[DocumentWrite]) -> None:
        """Atomically apply writes that the repositories' `prepare_*` methods returned."""
        self.documents.write_documents(writes)

    def verify_write(self) -> bool:
        """Write a probe document, and return whether it reads back unchanged."""
        now_ns = self.database.get_time_ns()
        self.documents.put_document(_PROBE_KIND, _PROBE_KEY, now_ns)
        return self.documents.get_document(_PROBE_KIND, _PROBE_KEY, int) == now_ns
