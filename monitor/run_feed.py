"""Reads scored runs from the store, so that the monitors count each run once even if it is scored again."""

from collections.abc import Iterator
from dataclasses import dataclass

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.monitor.idempotency import IdempotencyKeys
from tracesieve.monitor.late_spans import DeferredRuns, Recount, VersionExpander
from tracesieve.schemas.config.ingest import SettlingConfig
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import DocumentWrite, Store
from tracesieve.store.queries.verdicts import list_changed_runs, list_critical_runs, list_rootless_runs

PAGE_SIZE = 2000
# A run without a root span may just be slow, so it counts only after this many more idle timeouts.
_ROOT_WAIT_TIMEOUTS = 6
_COUNTED_KEY = "counted"


@dataclass(slots=True)
class RunPage:
    """One page of the feed.

    Attributes:
        new_runs: The runs that have never been counted.
        changed_runs: Every run that was scored, for the first time or again.
        critical_runs: Runs that may fail a critical scorer, and that a later page will contain. An alert on them must
            not wait for a shared store's watermark.
        has_more: Whether more runs are waiting.
    """

    new_runs: list[TraceSummary]
    changed_runs: list[TraceSummary]
    critical_runs: list[TraceSummary]
    has_more: bool


class RunFeed:
    """Follows the `runs` table from the saved cursors. It does not query an idle embedded store."""

    def __init__(self, store: Store, settling: SettlingConfig) -> None:
        self.idempotency_keys = IdempotencyKeys(store.idempotency_keys)
        self._store = store
        self._timeout_ns = int(settling.timeout_seconds * NS_PER_SECOND)
        self._cursors = store.monitor_state.get_cursors()
        self._deferred_runs = DeferredRuns(store.database, self._cursors, int(settling.quiet_seconds * NS_PER_SECOND))
        self._runs_revision: int | None = None
        self._last_write_ns = 0  # When a change to the `runs` table was last noticed.

    def read_page(self) -> RunPage:
        """Read the next page, and load the keys of its runs into `idempotency_keys`."""
        since_ns = self._cursors.changed_ns
        watermark_ns = self._store.database.get_watermark_ns()
        changed_runs = self._read_changed_runs()
        rootless_runs = self._read_rootless_runs()
        settled_runs = [run for run in changed_runs if run.settled_ns >= max(1, since_ns)]
        database = self._store.database
        critical_runs = list_critical_runs(database, watermark_ns, PAGE_SIZE) if database.is_shared else []
        unseen_ids = {run.trace_id for run in settled_runs if not self._may_have_keys(run)}
        keys = self.idempotency_keys
        seen_runs = [run for run in changed_runs + rootless_runs if run.trace_id not in unseen_ids] + critical_runs
        for run in changed_runs:
            if run.scoring.late_span_ns:
                self._deferred_runs.extend_delay(run, since_ns)
        keys.load_keys([run.trace_id for run in seen_runs])
        self._schedule_recounts(changed_runs, since_ns)
        due_runs = self._deferred_runs.defer_runs(settled_runs)
        released_runs, has_more_released = self._deferred_runs.release_runs(self.get_position_ns(), PAGE_SIZE)
        if released_seen_runs := [run for run in released_runs if self._may_have_keys(run)]:
            keys.load_keys([run.trace_id for run in seen_runs + released_seen_runs])
        for run in released_seen_runs:
            # It was counted without its root span, and a recount omits it while it is deferred.
            if keys.has_key(run.trace_id, _COUNTED_KEY):
                self._deferred_runs.schedule_recount(run, self._cursors.changed_ns)
        new_runs = [run for run in due_runs + released_runs if not keys.has_key(run.trace_id, _COUNTED_KEY)]
        new_runs += [run for run in rootless_runs if keys.add_key(run.trace_id, _COUNTED_KEY)]
        has_more = bool(changed_runs) and self._cursors.changed_ns < watermark_ns
        return RunPage(new_runs, changed_runs, critical_runs, has_more or has_more_released)

    def pop_due_recounts(self, expand_versions: VersionExpander) -> Iterator[Recount]:
        """Yield the counted runs to count again, because late spans changed verdicts. Call it before `read_page`."""
        return self._deferred_runs.pop_due_recounts(self.get_position_ns(), expand_versions)

    def list_stale_checks(self) -> set[tuple[str, str]]:
        """Return the service and name of each check that awaits a recount."""
        return self._deferred_runs.list_stale_checks()

    def pop_pending_writes(self) -> list[DocumentWrite]:
        """Return the writes that save the new idempotency keys and the cursors."""
        return self.idempotency_keys.pop_pending_writes() + self._store.monitor_state.prepare_cursors(self._cursors)

    def _schedule_recounts(self, changed_runs: list[TraceSummary], since_ns: int) -> None:
        keys = self.idempotency_keys
        for run in changed_runs:
            if not run.scoring.correction_count:
                continue
            is_counted_as_settled = bool(run.scoring.late_span_ns) and self._deferred_runs.is_released(run)
            is_counted = is_counted_as_settled or keys.has_key(run.trace_id, _COUNTED_KEY)
            if is_counted and keys.add_key(run.trace_id, f"corrected:{run.scoring.correction_count}"):
                self._deferred_runs.schedule_recount(run, since_ns)

    def get_position_ns(self) -> int:
        """Return the time up to which all scored runs have been read."""
        is_caught_up = self._cursors.changed_ns > self._last_write_ns > 0
        return self._store.database.get_watermark_ns() if is_caught_up else self._cursors.changed_ns

    def _may_have_keys(self, run: TraceSummary) -> bool:
        """A newly settled run has been read before only if it timed out first, or for a critical score."""
        if run.settled_ns - run.first_received_ns >= self._timeout_ns:
            return True
        return any(score.severity == "critical" and score.verdict in ("fail", "error") for score in run.scores)

    def _read_changed_runs(self) -> list[TraceSummary]:
        database, cursors = self._store.database, self._cursors
        revision = database.get_revision("runs")
        if revision is None or revision != self._runs_revision:
            self._runs_revision = revision
            self._last_write_ns = database.get_time_ns()
        if cursors.changed_ns > self._last_write_ns:
            return []
        page = list_changed_runs(database, cursors.changed_ns, PAGE_SIZE)
        cursors.changed_ns = page.cursor_ns
        rootless_times_ns = [run.scored_ns for run in page.summaries if not run.settled_ns]
        cursors.newest_rootless_ns = max([cursors.newest_rootless_ns, *rootless_times_ns])
        return page.summaries

    def _read_rootless_runs(self) -> list[TraceSummary]:
        database, cursors = self._store.database, self._cursors
        before_ns = self.get_position_ns() - _ROOT_WAIT_TIMEOUTS * self._timeout_ns
        has_pending_runs = cursors.newest_rootless_ns >= cursors.rootless_ns
        if not has_pending_runs or before_ns < cursors.rootless_ns + self._timeout_ns:
            return []
        page = list_rootless_runs(database, cursors.rootless_ns, before_ns, PAGE_SIZE)
        cursors.rootless_ns = page.cursor_ns
        return page.summaries
