"""Alerts for critical checks that fail or cannot run. Later runs in that family and version add to the first alert."""

from collections.abc import Iterable
from dataclasses import replace

import xxhash

from tracesieve.common.time_units import NS_PER_HOUR
from tracesieve.monitor.detection.cohort import UNVERSIONED
from tracesieve.monitor.detection.engine import OVERFLOW_NAME, AlertChanges
from tracesieve.monitor.detection.lifecycle import MAX_EXAMPLES, mark_reopened, mark_resolved
from tracesieve.monitor.detection.series import append_history_point
from tracesieve.monitor.idempotency import IdempotencyKeys
from tracesieve.schemas.alert import Alert, EvidencePoint
from tracesieve.schemas.config.alerts import AlertsConfig
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary

_MAX_OPEN_ALERTS = 200
_ERROR_TITLE_PREFIX = "Could not run the critical check"


class CriticalAlerts:
    """The open critical alerts.

    Args:
        config: The alert settings.
        alerts: All stored alerts, from which the open critical ones are resumed.
        changes: Receives every change to an alert.
    """

    def __init__(self, config: AlertsConfig, alerts: Iterable[Alert], changes: AlertChanges) -> None:
        self._quiet_hours = config.critical_quiet_hours
        self._changes = changes
        self._open_alerts = {
            _get_alert_key(alert): alert for alert in alerts if alert.kind == "critical" and alert.status == "open"
        }

    def process_run(self, summary: TraceSummary, keys: IdempotencyKeys, now_ns: int) -> None:
        """Count the critical failures and errors of a scored run. `keys` makes this idempotent."""
        for score in summary.scores:
            if score.severity != "critical" or score.kind == "judge":
                continue
            is_error = score.verdict == "error" and score.kind == "check"
            key = f"critical_error:{score.scorer}" if is_error else f"critical:{score.scorer}"
            if (is_error or score.verdict == "fail") and keys.add_key(summary.trace_id, key):
                self._record_failure(summary, score, now_ns)

    def resolve_alert(self, alert_id: str, resolution: str, now_ns: int) -> None:
        """Resolve the open critical alert with this id, if there is one."""
        for key, alert in list(self._open_alerts.items()):
            if alert.id == alert_id:
                del self._open_alerts[key]
                mark_resolved(alert, resolution, now_ns)
                self._changes.record_change(alert, is_event=True)

    def reopen_alert(self, alert: Alert, now_ns: int) -> None:
        """Undo the resolution of a critical `alert`, unless a later one on the same failure is open."""
        if self._open_alerts.setdefault(_get_alert_key(alert), alert) is alert:
            mark_reopened(alert, now_ns)
            self._changes.record_change(alert, is_event=True)

    def resolve_idle_alerts(self, now_ns: int) -> None:
        """Resolve the alerts that have had no failure for `alerts.critical_quiet_hours`."""
        for alert in list(self._open_alerts.values()):
            if now_ns - alert.updated_ns > self._quiet_hours * NS_PER_HOUR:
                self.resolve_alert(alert.id, f"No further failure in {self._quiet_hours:g} hours.", now_ns)

    def _record_failure(self, summary: TraceSummary, score: Score, now_ns: int) -> None:
        if len(self._open_alerts) >= _MAX_OPEN_ALERTS and _build_alert_key(summary, score) not in self._open_alerts:
            summary = replace(summary, service=OVERFLOW_NAME, family=OVERFLOW_NAME, version=OVERFLOW_NAME)
        key = _build_alert_key(summary, score)
        if key not in self._open_alerts:
            self._open_alerts[key] = _create_alert(summary, score, now_ns)
        alert = self._open_alerts[key]
        alert.failures += 1
        alert.updated_ns = now_ns
        alert.examples = [*alert.examples, summary.trace_id][:MAX_EXAMPLES]
        append_history_point(alert.history, EvidencePoint(alert.failures, summary.start_ns, 0.0, alert.failures))
        self._changes.record_change(alert, is_event=alert.failures == 1)


def is_error_alert(alert: Alert) -> bool:
    """Return whether `alert` reports that a critical check could not run, as opposed to that it failed."""
    return alert.title.startswith(_ERROR_TITLE_PREFIX)


def _get_alert_key(alert: Alert) -> tuple[str, str, str | None, str, bool]:
    return alert.service, alert.family, alert.candidate, alert.scorer, is_error_alert(alert)


def _build_alert_key(summary: TraceSummary, score: Score) -> tuple[str, str, str | None, str, bool]:
    return summary.service, summary.family, summary.version or UNVERSIONED, score.scorer, score.verdict == "error"


def _create_alert(summary: TraceSummary, score: Score, now_ns: int) -> Alert:
    version = summary.version or UNVERSIONED
    scope = f"in {summary.service} / {summary.family}, version {version}"
    if score.verdict == "error":
        title = f"{_ERROR_TITLE_PREFIX} {score.scorer} {scope}"
        advice = "The examples are unchecked and may violate it. Their scores give the cause."
    else:
        title = f"The critical check {score.scorer} failed {scope}"
        advice = "Look at the examples now."
    return Alert(
        id=xxhash.xxh3_64_hexdigest(f"{summary.trace_id}:{score.scorer}:{score.verdict}".encode()),
        kind="critical",
        subject=score.kind,
        scorer=score.scorer,
        service=summary.service,
        family=summary.family,
        candidate=version,
        stage=score.stage,
        title=title,
        advice=advice,
        fired_ns=now_ns,
    )
