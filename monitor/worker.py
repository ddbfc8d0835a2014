"""The background job that passes scored runs to the detection engine, critical alerts, issues and review queue."""

import time
from dataclasses import replace

from tracesieve.collector.sampling import Sampler
from tracesieve.common.jobs import Job
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.monitor.alerts.critical import CriticalAlerts
from tracesieve.monitor.alerts.webhooks import prepare_deliveries
from tracesieve.monitor.backfill_coverage import find_hand_picked_scores
from tracesieve.monitor.detection.engine import DetectionEngine
from tracesieve.monitor.detection.family_state import FamilyState
from tracesieve.monitor.detection.lifecycle import can_reopen, mark_reopened, mark_resolved
from tracesieve.monitor.detection.observations import Metric, Observation, build_late_observation, build_run_observation
from tracesieve.monitor.issues.backfill import FindingBackfill
from tracesieve.monitor.issues.tracker import IssueTracker
from tracesieve.monitor.late_spans import Recount
from tracesieve.monitor.review.calibration import build_calibration_reports
from tracesieve.monitor.review.queue import ReviewQueue
from tracesieve.monitor.run_feed import RunFeed, RunPage
from tracesieve.schemas.config import Config
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import DocumentWrite, Store
from tracesieve.store.repositories.alerts import ResolutionRequest

MAX_RESOLVED_ALERTS = 500
_POLL_INTERVAL_SECONDS = 2.0
_MIN_SAVE_INTERVAL_SECONDS = 3.0
# By default 9 seconds, which covers another process's batch exporter: the SDKs send every 5.
_ALERT_HOLD_QUIET_PERIODS = 6
# A large state is saved less often. Nothing is lost: after a crash, the runs since the last save are read again.
_MAX_SAVED_BYTES_PER_SECOND = 100_000


class MonitorWorker(Job):
    """Saves its state, cursors, alerts and webhook deliveries in one atomic write, so a restart repeats nothing.

    It keeps trace ids in memory. Erasure therefore closes the worker first, and creates a new one afterwards.
    """

    def __init__(self, store: Store, config: Config, sampler: Sampler) -> None:
        self._store = store
        self._config = config
        self._sampler = sampler
        self._state: _WorkerState | None = None

    def run_iteration(self) -> float:
        state = self._state or _WorkerState(self._store, self._config, self._sampler)
        # If the iteration fails, the state stays discarded, and the work since the last save is repeated.
        self._state = None
        has_more = state.process_page()
        self._state = state
        return 0.0 if has_more else _POLL_INTERVAL_SECONDS

    def close(self) -> None:
        if self._state:
            self._state.save_changes()


class _WorkerState:
    """The worker's in-memory state, loaded from the last save."""

    def __init__(self, store: Store, config: Config, sampler: Sampler) -> None:
        self._store = store
        self._config = config
        self._sampler = sampler
        self._feed = RunFeed(store, config.settling)
        families = store.monitor_state.list_families(FamilyState)
        stored_alerts = store.alerts.list_alerts()
        for family in families:
            for alert_state in family.alert_states:
                # The alert document is authoritative: release 0.1.0 erased trace ids only from that copy.
                alert_state.alert = stored_alerts.get(alert_state.alert.id, alert_state.alert)
        hold_ns = int(_ALERT_HOLD_QUIET_PERIODS * config.settling.quiet_seconds * NS_PER_SECOND)
        self._engine = DetectionEngine(config.alerts, families, self._is_judge_calibrated, hold_ns)
        self._changes = self._engine.changes
        alerts = sorted(stored_alerts.values(), key=lambda alert: alert.resolved_ns)
        self._has_alerts = bool(alerts)
        self._resolved_alert_ids = [alert.id for alert in alerts if alert.status == "resolved"]
        self._critical_alerts = CriticalAlerts(config.alerts, alerts, self._changes)
        self._review_queue = ReviewQueue(config.review, store.review)
        self._issue_tracker = IssueTracker(store)
        self._backfill = FindingBackfill(store, config)
        self._applied_requests: dict[str, ResolutionRequest] = {}
        self._unsaved_since: float | None = None
        self._save_interval_seconds = _MIN_SAVE_INTERVAL_SECONDS

    def process_page(self) -> bool:
        """Process one page of runs, save if a save is due, and return whether more runs are waiting."""
        now_ns = self._store.database.get_time_ns()
        if not self._backfill.is_finished:
            self._backfill_findings(now_ns)
        for recount in self._feed.pop_due_recounts(self._engine.add_compared_versions):
            self._recount_verdicts(recount, now_ns)
        page = self._feed.read_page()
        self._process_runs(page, now_ns)
        self._engine.publish_held_alerts(self._feed.get_position_ns(), self._feed.list_stale_checks())
        self._critical_alerts.resolve_idle_alerts(now_ns)
        self._apply_resolution_requests(now_ns)
        is_urgent = bool(self._changes.events or self._issue_tracker.events or self._applied_requests)
        if self._unsaved_since is None and (is_urgent or page.changed_runs or self._engine.unsaved_families):
            self._unsaved_since = time.monotonic()
        if self._unsaved_since and (is_urgent or time.monotonic() - self._unsaved_since > self._save_interval_seconds):
            self.save_changes()
        return page.has_more or not self._backfill.is_finished

    def save_changes(self) -> None:
        if self._unsaved_since is None:
            return
        store, engine = self._store, self._engine
        family_writes = store.monitor_state.prepare_families(engine.unsaved_families, engine.dropped_families)
        state_bytes = sum(len(write.body or b"") for write in family_writes)
        self._save_interval_seconds = _MIN_SAVE_INTERVAL_SECONDS + state_bytes / _MAX_SAVED_BYTES_PER_SECOND
        store.commit_writes(
            [
                *family_writes,
                *self._prepare_alert_writes(),
                *prepare_deliveries(store, self._config.alerts, [*self._changes.events, *self._issue_tracker.events]),
                *store.alerts.prepare_request_deletions(self._applied_requests),
                *self._issue_tracker.pop_pending_writes(),
                *self._review_queue.pop_pending_writes(),
                *self._feed.pop_pending_writes(),
            ]
        )
        engine.unsaved_families.clear()
        engine.dropped_families.clear()
        self._changes.alerts.clear()
        self._changes.events.clear()
        self._issue_tracker.events.clear()
        self._applied_requests.clear()
        self._unsaved_since = None

    def _prepare_alert_writes(self) -> list[DocumentWrite]:
        """Save the changed alerts, and delete the oldest resolved alerts beyond `MAX_RESOLVED_ALERTS`."""
        for event in self._changes.events:
            self._has_alerts = True
            if event.id in self._resolved_alert_ids:
                self._resolved_alert_ids.remove(event.id)
            if event.status == "resolved":
                self._resolved_alert_ids.append(event.id)
        deletions = dict.fromkeys(self._resolved_alert_ids[:-MAX_RESOLVED_ALERTS])
        del self._resolved_alert_ids[:-MAX_RESOLVED_ALERTS]
        return self._store.alerts.prepare_alerts({**self._changes.alerts, **deletions})

    def _backfill_findings(self, now_ns: int) -> None:
        """Give one batch of old runs their issues, and move them to the issues' review items."""
        summaries = self._backfill.match_next_batch()
        if not summaries:
            return
        keys = self._feed.idempotency_keys
        keys.load_keys([summary.trace_id for summary in summaries])
        for summary in summaries:
            self._review_queue.update_findings(summary, keys, summary.scored_ns)
            for finding in summary.findings:
                self._issue_tracker.add_issue(finding.issue, now_ns)
        # The queue is saved first, so that after a crash these runs are still without findings and are read again.
        self._unsaved_since = time.monotonic()
        self.save_changes()
        self._backfill.save_findings(summaries)

    def _recount_verdicts(self, recount: Recount, now_ns: int) -> None:
        keys = self._feed.idempotency_keys
        keys.load_keys([run.trace_id for run in recount.runs if run.scoring.late_scorers])
        observations = []
        for run in recount.runs:
            # A late check without a key was never counted, because its backfill was hand-picked.
            scores = [
                score
                for score in run.scores
                if score.kind == "check"
                and score.scorer in recount.check_names
                and (not self._is_late_verdict(run, score) or keys.has_key(run.trace_id, _format_score_key(score)))
            ]
            observations.append(build_late_observation(run, *scores))
        self._engine.recount_verdicts((recount.service, recount.family), observations, now_ns)

    def _process_runs(self, page: RunPage, now_ns: int) -> None:
        observations = [build_run_observation(_remove_late_checks(summary)) for summary in page.new_runs]
        filtered_scorers = {spec.name or spec.type.rpartition(":")[2] for spec in self._config.scorers if spec.filter}
        hand_picked = find_hand_picked_scores(self._store, page.changed_runs, filtered_scorers)
        for summary in sorted(page.changed_runs, key=lambda summary: (summary.first_received_ns, summary.start_ns)):
            if not summary.expired:
                self._critical_alerts.process_run(summary, self._feed.idempotency_keys, now_ns)
                self._review_queue.process_run(summary, self._feed.idempotency_keys, now_ns)
                observations += self._collect_late_observations(summary, hand_picked)
        for summary in page.critical_runs:
            self._critical_alerts.process_run(summary, self._feed.idempotency_keys, now_ns)
        self._issue_tracker.process_runs([summary for summary in page.changed_runs if not summary.expired], now_ns)
        self._engine.process_observations(observations, now_ns)

    def _collect_late_observations(self, summary: TraceSummary, hand_picked: set[tuple[str, str]]) -> list[Observation]:
        """Return the uncounted verdicts that arrived after the run settled: from judges, outside or a backfill."""
        if summary.state != "complete":
            return []
        return [
            build_late_observation(summary, score)
            for score in summary.scores
            if self._is_late_verdict(summary, score)
            and (summary.trace_id, score.scorer) not in hand_picked
            and self._feed.idempotency_keys.add_key(summary.trace_id, _format_score_key(score))
        ]

    def _is_late_verdict(self, summary: TraceSummary, score: Score) -> bool:
        if score.kind == "check":
            return bool(summary.scoring.late_scorers) and score.versioned_name in summary.scoring.late_scorers
        is_sampled = score.kind == "outside" or self._sampler.is_in_uniform_subsample(summary)
        return is_sampled and score.verdict in ("pass", "fail")

    def _apply_resolution_requests(self, now_ns: int) -> None:
        if not self._has_alerts:
            return
        for alert_id, request in self._store.alerts.list_resolution_requests().items():
            self._apply_resolution_request(alert_id, request.resolution, now_ns)
            self._applied_requests[alert_id] = request

    def _apply_resolution_request(self, alert_id: str, resolution: str, now_ns: int) -> None:
        """Resolve the alert or, if `resolution` is empty, reopen it."""
        event_count = len(self._changes.events)
        if resolution:
            self._engine.resolve_alert(alert_id, resolution, now_ns)
            self._critical_alerts.resolve_alert(alert_id, resolution, now_ns)
        else:
            self._engine.reopen_alert(alert_id, now_ns)
        if len(self._changes.events) > event_count:
            return
        # No monitor holds a resolved critical alert, or one whose version it has evicted.
        alert = self._changes.alerts.get(alert_id) or self._store.alerts.list_alerts(alert_id).get(alert_id)
        if alert is None or not (alert.status == "open" if resolution else can_reopen(alert)):
            return
        if alert.kind == "critical":
            self._critical_alerts.reopen_alert(alert, now_ns)
            return
        if resolution:
            mark_resolved(alert, resolution, now_ns)
        else:
            mark_reopened(alert, now_ns)
        self._changes.record_change(alert, is_event=True)

    def _is_judge_calibrated(self, metric: Metric) -> bool:
        return any(
            report.calibrated and report.judge == metric.name and report.version == metric.version
            for report in build_calibration_reports(self._store, self._config.review)
        )


def _format_score_key(score: Score) -> str:
    return f"{score.kind}:{score.scorer}:{score.version}"


def _remove_late_checks(summary: TraceSummary) -> TraceSummary:
    """Omit the scores that are counted as late observations, in case the run is first read after its backfill."""
    if not (late_scorers := summary.scoring.late_scorers):
        return summary
    return replace(summary, scores=[score for score in summary.scores if score.versioned_name not in late_scorers])
