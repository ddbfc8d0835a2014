"""Persists the redactor's counts, so that any process can report the totals of all processes."""

import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.jobs import Job
from tracesieve.redaction import Redactor
from tracesieve.services.container import Services
from tracesieve.store import Store

WRITE_INTERVAL_SECONDS = 5.0


@dataclass
class RedactionReport:
    """`counts` is the number of replaced values of each entity type."""

    enabled: bool
    counts: dict[str, int]


def build_redaction_report(services: Services) -> RedactionReport:
    return RedactionReport(services.config.redaction.enabled, services.store.redaction_counts.get_totals())


class RedactionCountWriter(Job):
    """Writes this process's cumulative counts, not increments, so that a repeated write is idempotent."""

    def __init__(self, store: Store, redactor: Redactor) -> None:
        self._store = store
        self._redactor = redactor
        self._process_id = secrets.token_hex(8)
        self._counts: Counter[str] = Counter()
        self._saved_total = 0

    def run_iteration(self) -> float:
        self._counts.update(self._redactor.take_counts())
        if self._counts.total() > self._saved_total:
            self._store.redaction_counts.save_counts(self._process_id, dict(self._counts))
            self._saved_total = self._counts.total()
        return WRITE_INTERVAL_SECONDS

    def close(self) -> None:
        with suppress(StoreUnavailableError):
            self.run_iteration()
