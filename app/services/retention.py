"""The background job that removes the content of runs older than the configured retention periods."""

import logging

from tracesieve.common.jobs import Job
from tracesieve.common.time_units import NS_PER_DAY, SECONDS_PER_MINUTE
from tracesieve.schemas.config.retention import RetentionConfig
from tracesieve.store import Store
from tracesieve.store.retention import RetentionCutoffs, delete_expired_records, expire_runs, reclaim_disk_space

logger = logging.getLogger(__name__)

# A turn's record is needed only while its events can still arrive.
AGENT_TURN_RETENTION_DAYS = 2


class RetentionJob(Job):
    """Expires one batch of runs per iteration. When a pass has no batch left, it reclaims disk space and sleeps."""

    def __init__(self, store: Store, config: RetentionConfig) -> None:
        self._database = store.database
        self._amendment_lock = store.runs.amendment_lock
        self._agent_turns = store.agent_turns
        self._clock_steps = store.clock_steps
        self._config = config
        self._cutoffs: RetentionCutoffs | None = None
        self._needs_disk_reclaim = True  # The previous process may have stopped in the middle of a pass.

    def run_iteration(self) -> float:
        # The cutoffs stay fixed during a pass. Otherwise the pass would never finish under steady traffic.
        if self._cutoffs is None:
            kept_days = self._config.kept_days
            other_days = self._config.other_days or kept_days
            self._cutoffs = RetentionCutoffs(self._compute_cutoff_ns(kept_days), self._compute_cutoff_ns(other_days))
        with self._amendment_lock:
            expired_count = expire_runs(self._database, self._cutoffs)
        if expired_count:
            logger.info("retention expired %d runs", expired_count)
        if expired_count or delete_expired_records(self._database):
            self._needs_disk_reclaim = True
            return 0
        self._agent_turns.delete_turns_before(self._compute_cutoff_ns(AGENT_TURN_RETENTION_DAYS))
        if self._needs_disk_reclaim:
            reclaim_disk_space(self._database)
            self._needs_disk_reclaim = False
        self._cutoffs = None
        return self._config.every_minutes * SECONDS_PER_MINUTE

    def _compute_cutoff_ns(self, retention_days: float | None) -> int:
        if not retention_days:
            return 0
        return self._clock_steps.compute_cutoff_ns(int(retention_days * NS_PER_DAY))
