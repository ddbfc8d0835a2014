"""The detection engine, which routes observations to the monitors of each family and collects alert changes."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from tracesieve.common.batches import split_into_batches
from tracesieve.common.time_units import NS_PER_HOUR, NS_PER_SECOND
from tracesieve.monitor.detection import lifecycle, recount
from tracesieve.monitor.detection.alert_text import set_recommendation
from tracesieve.monitor.detection.detector import Detection, detect_drift, detect_regressions
from tracesieve.monitor.detection.family_state import AlertState, FamilyKey, FamilyState
from tracesieve.monitor.detection.observations import Metric, Observation
from tracesieve.schemas.alert import Alert
from tracesieve.schemas.config.alerts import AlertsConfig

# Services and families beyond the limits share this name.
OVERFLOW_NAME = "(other)"
_MAX_SERVICES = 100
_MAX_FAMILIES_PER_SERVICE = 50
_RUNS_PER_EVALUATION = 20
_MAX_EXAMPLE_RUNS = 200


@dataclass(slots=True)
class AlertChanges:
    """Changes to alerts that have not been saved yet.

    Attributes:
        alerts: The current state of every changed alert, by id.
        events: A snapshot of each alert at the time when it fired or resolved.
    """

    alerts: dict[str, Alert] = field(default_factory=dict)
    events: list[Alert] = field(default_factory=list)

    def record_change(self, alert: Alert, *, is_event: bool = False) -> None:
        self.alerts[alert.id] = alert
        if is_event:
            self.events.append(deepcopy(alert))


class DetectionEngine:
    """The monitors of all services.

    `changes`, `unsaved_families` and `dropped_families` grow until the caller saves and clears them.

    Args:
        config: The alert settings.
        families: The saved state to resume from.
        is_calibrated: Returns whether the judge of a metric is calibrated. It is called when such an alert fires.
        hold_ns: How long an alert on a check waits for late spans before it is published.
    """

    def __init__(
        self,
        config: AlertsConfig,
        families: Iterable[FamilyState] = (),
        is_calibrated: Callable[[Metric], bool] = lambda metric: False,
        hold_ns: int = 0,
    ) -> None:
        self.config = config
        self.changes = AlertChanges()
        self.unsaved_families: dict[FamilyKey, FamilyState] = {}
        self.dropped_families: set[FamilyKey] = set()
        self._is_calibrated = is_calibrated
        self._hold_ns = hold_ns
        self._last_eviction_hour = 0
        self._families_by_service: dict[str, dict[str | None, FamilyState]] = defaultdict(dict)
        for family in families:
            self._families_by_service[family.service][family.name] = family
        self._families_with_sessions = {
            family.key: family for family in self._list_families() if family.sessions.open_sessions
        }
        # Pairs of cohort id and observation. Each run is in two cohorts.
        self._recent_runs: dict[FamilyKey, deque[tuple[int, Observation]]] = defaultdict(
            lambda: deque(maxlen=2 * _MAX_EXAMPLE_RUNS)
        )

    def process_observations(self, observations: Iterable[Observation], now_ns: int) -> None:
        """Update the monitors. Call this periodically even without observations, so that idle sessions end."""
        self._evict_idle_families(now_ns)
        now_seconds = now_ns // NS_PER_SECOND
        ready_by_family: dict[FamilyKey, list[Observation]] = defaultdict(list)
        for observation in sorted(observations, key=lambda run: (run.received_ns, run.start_ns)):
            family = self._get_or_create_family(observation.service, observation.family)
            self.unsaved_families[family.key] = family
            if observation.session_id is not None:
                self._families_with_sessions[family.key] = family
            turn = family.sessions.add_turn(observation, now_seconds)
            if turn.counts_immediately:
                ready_by_family[family.key].append(observation)
            if turn.is_first_turn and not observation.late:
                mix_observation = replace(observation, values={Metric("mix", family.name or ""): 1})
                ready_by_family[family.service, None].append(mix_observation)
        for key, family in list(self._families_with_sessions.items()):
            if family.sessions.detect_timeout_increase():
                family.discard_partial_sessions()
            if finished_sessions := family.sessions.pop_finished_sessions(now_seconds):
                ready_by_family[key] += finished_sessions
            if not family.sessions.open_sessions:
                del self._families_with_sessions[key]
        for key, ready_observations in ready_by_family.items():
            family = self._get_or_create_family(*key)
            for batch in split_into_batches(ready_observations, _RUNS_PER_EVALUATION):
                self._evaluate_batch(family, batch, now_ns)

    def add_compared_versions(self, key: FamilyKey, versions: set[str | None]) -> set[str | None]:
        """Return `versions` and their baselines and candidates, so that a recount treats both sides alike."""
        family = self._families_by_service.get(key[0], {}).get(key[1])
        if family is None:
            return set()
        pairs = [
            {family.cohorts[pair.baseline_id].version, family.cohorts[pair.candidate_id].version}
            for pair in family.version_pairs
        ]
        return versions.union(*(pair for pair in pairs if pair & versions))

    def recount_verdicts(self, key: FamilyKey, observations: Sequence[Observation], now_ns: int) -> None:
        """Replace the counted values of the metrics in `observations`, and withdraw the alerts that they refute.

        Args:
            key: The family. Nothing happens if it has no monitors of its own.
            observations: The counted runs of some of its versions, with their current verdicts.
            now_ns: The current time.
        """
        family = self._families_by_service.get(key[0], {}).get(key[1])
        if family is None:
            return
        oldest_first = sorted(observations, key=lambda run: (run.received_ns, run.start_ns))
        members_by_cohort = recount.replace_verdicts(family, oldest_first, _RUNS_PER_EVALUATION)
        metrics = {metric for observation in observations for metric in observation.values}
        for state in list(family.alert_states):
            if state.is_open and state.metric in metrics and state.cohort_id in family.cohorts:
                lifecycle.refresh_alert(family, state, now_ns)
                is_refuted = recount.is_refuted(family, state)
                if is_refuted:
                    lifecycle.mark_resolved(state.alert, recount.WITHDRAWAL_RESOLUTION, now_ns)
                    family.alert_states.remove(state)  # A real regression of this version can still fire.
                self._record_change(family, state, is_event=is_refuted)
        self._recent_runs.pop(key, None)  # Their values are stale.
        self._update_alerts(family, members_by_cohort, now_ns)

    def publish_held_alerts(self, position_ns: int, stale_checks: Container[tuple[str, str]]) -> None:
        """Publish the held alerts that late spans have had `hold_ns` to refute.

        Args:
            position_ns: The time up to which all scored runs have been processed.
            stale_checks: The service and name of each check that awaits a recount. Its alerts stay held.
        """
        for family in self._list_families():
            for state in family.alert_states:
                is_due = state.is_held and position_ns >= state.alert.fired_ns + self._hold_ns
                if is_due and (family.service, state.metric.name) not in stale_checks:
                    state.is_held = False
                    self._record_change(family, state, is_event=True)

    def resolve_alert(self, alert_id: str, resolution: str, now_ns: int) -> None:
        """Resolve the open alert with this id, if there is one. `resolution` is the reason that users see."""
        for family in self._list_families():
            for state in family.alert_states:
                if state.alert.id == alert_id and state.is_open:
                    lifecycle.resolve_alert_state(family, state, resolution, now_ns)
                    self._record_change(family, state, is_event=True)

    def reopen_alert(self, alert_id: str, now_ns: int) -> None:
        """Undo a person's resolution of the alert with this id, if a monitor has it."""
        for family in self._list_families():
            for state in family.alert_states:
                if state.alert.id == alert_id and lifecycle.can_reopen(state.alert):
                    lifecycle.mark_reopened(state.alert, now_ns)
                    self._record_change(family, state, is_event=True)

    def _list_families(self) -> list[FamilyState]:
        return [family for families in self._families_by_service.values() for family in families.values()]

    def _evict_idle_families(self, now_ns: int) -> None:
        """Once an hour, evict idle families if a limit is reached, so that new names get their own monitors."""
        current_hour = now_ns // NS_PER_HOUR
        if current_hour == self._last_eviction_hour:
            return
        self._last_eviction_hour = current_hour
        is_at_service_limit = len(self._families_by_service) >= _MAX_SERVICES
        for service, families in list(self._families_by_service.items()):
            if not is_at_service_limit and len(families) <= _MAX_FAMILIES_PER_SERVICE:
                continue
            for family in [family for family in families.values() if family.is_evictable(now_ns)]:
                del families[family.name]
                self._recent_runs.pop(family.key, None)
                self.unsaved_families.pop(family.key, None)
                self.dropped_families.add(family.key)
            if not families:
                del self._families_by_service[service]

    def _get_or_create_family(self, service: str, name: str | None) -> FamilyState:
        """Map names beyond the limits to `OVERFLOW_NAME`, so that the state is bounded for any input."""
        if service not in self._families_by_service and len(self._families_by_service) >= _MAX_SERVICES:
            service = OVERFLOW_NAME
        families = self._families_by_service[service]
        if name is not None and name not in families and len(families) > _MAX_FAMILIES_PER_SERVICE:
            name = OVERFLOW_NAME
        if name not in families:
            families[name] = FamilyState(service, name)
        return families[name]

    def _evaluate_batch(self, family: FamilyState, observations: Sequence[Observation], now_ns: int) -> None:
        self._update_alerts(family, family.add_observations(observations), now_ns)

    def _update_alerts(self, family: FamilyState, members_by_cohort: dict[int, list[Observation]], now_ns: int) -> None:
        self.unsaved_families[family.key] = family
        recent_runs = self._recent_runs[family.key]
        for cohort_id, members in members_by_cohort.items():
            recent_runs.extend((cohort_id, member) for member in members[-_MAX_EXAMPLE_RUNS:])
        service_families = [
            sibling for sibling in self._families_by_service[family.service].values() if sibling.name is not None
        ]
        for detection in detect_regressions(self.config, service_families, family, set(members_by_cohort)):
            self._fire_alert(detection, now_ns)
        for cohort_id in members_by_cohort:
            for detection in detect_drift(self.config, service_families, family, family.cohorts[cohort_id]):
                self._fire_alert(detection, now_ns)
        for state in family.alert_states:
            if not state.is_open:
                continue
            if state.cohort_id in members_by_cohort:
                lifecycle.refresh_alert(family, state, now_ns)
                self._add_examples(family, state)
                self._record_change(family, state)
            held_alert = deepcopy(state.alert) if state.is_held else None
            if lifecycle.try_auto_resolve(family, state, now_ns):
                if held_alert:  # Imported runs can show a regression and its end at once.
                    state.is_held = False
                    self.changes.record_change(held_alert, is_event=True)
                self._record_change(family, state, is_event=True)
        family.alert_states = [state for state in family.alert_states if lifecycle.should_retain(family, state)]

    def _fire_alert(self, detection: Detection, now_ns: int) -> None:
        if lifecycle.is_duplicate(detection):
            return
        state = lifecycle.fire_alert(detection, now_ns)
        if detection.metric.subject == "judge":
            state.alert.judge_calibrated = self._is_calibrated(detection.metric)
        set_recommendation(state.alert, detection.metric)
        self._add_examples(detection.family, state)
        state.is_held = bool(self._hold_ns) and detection.metric.subject == "check"
        self._record_change(detection.family, state, is_event=True)

    def _add_examples(self, family: FamilyState, state: AlertState) -> None:
        newest_first = reversed(self._recent_runs[family.key])
        lifecycle.add_examples(state, (run for cohort_id, run in newest_first if cohort_id == state.cohort_id))

    def _record_change(self, family: FamilyState, state: AlertState, *, is_event: bool = False) -> None:
        self.unsaved_families[family.key] = family
        if not state.is_held:
            self.changes.record_change(state.alert, is_event=is_event)
