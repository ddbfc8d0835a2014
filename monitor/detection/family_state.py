"""The detection state of one family of one service. Its size is bounded, and it is saved as one document."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from msgspec import Struct, field

from tracesieve.common.time_units import NS_PER_HOUR
from tracesieve.monitor.detection.cohort import Cohort, is_order_ambiguous, pair_with_baselines
from tracesieve.monitor.detection.comparison import ComparisonTest
from tracesieve.monitor.detection.observations import Metric, Observation
from tracesieve.monitor.detection.sessions import SessionTracker
from tracesieve.schemas.alert import Alert

_MIN_COHORT_RUNS = 5
_MAX_COHORTS = 8
_MAX_TOOLS = 100
_MAX_RUNS_FOR_FULL_RESET = 1000
_PROMPT_WINDOW_RUNS = 100
_MAX_CONCURRENT_PROMPTS = 4
_PROMPT_HASH_PATTERN = re.compile(r"[0-9a-f]{8}")
_HOURS_PER_DAY = 24
_MAX_IDLE_HOURS = 7 * _HOURS_PER_DAY

# The service and the family name.
FamilyKey = tuple[str, str | None]


class Change(NamedTuple):
    """The difference between two cohorts. Families with the same change pool their evidence.

    `changed` names the components that differ, and `baseline` and `candidate` are their versions.
    """

    changed: tuple[str, ...]
    baseline: str
    candidate: str
    service_version: str | None


class VersionPair(Struct):
    """A baseline cohort, a candidate cohort, and their comparison for each metric.

    Two cohorts whose order is ambiguous have a second pair with `is_reversed` set, which compares only scorers.
    """

    baseline_id: int = field(name="baseline")
    candidate_id: int = field(name="candidate")
    change: Change
    is_reversed: bool = False
    comparisons: dict[Metric, ComparisonTest] = field(default_factory=dict)


class AlertState(Struct):
    """An alert, and the state needed to update and resolve it.

    Attributes:
        change: The version change that caused the alert, or None for drift.
        onset_offset: The offset in the cohort's series at which the change began.
        fired_offset: The length of that series when the alert fired.
        retired_run_count: The cohort's run count when its version stopped running.
        is_held: Whether the alert is not published yet, because late spans may still refute it.
    """

    alert: Alert
    metric: Metric
    cohort_id: int = field(name="cohort")
    change: Change | None
    onset_offset: int = field(name="since")
    fired_offset: int = field(name="fired_at")
    retired_run_count: int | None = field(default=None, name="retired_at")
    is_held: bool = False

    @property
    def is_open(self) -> bool:
        return self.alert.status == "open"


class FamilyState(Struct):
    """The cohorts, tests and alerts of one family.

    If `name` is None, it monitors the service's mix of families, and treats each family like a tool.
    `recent_prompts` has the index of the latest run of each recent prompt hash.
    """

    service: str
    name: str | None
    run_count: int = field(default=0, name="runs")
    last_cohort_id: int = field(default=0, name="cohorts_made")
    runs_by_hour: dict[int, int] = field(default_factory=dict)
    tools: list[Metric] = field(default_factory=list)
    cohorts: dict[int, Cohort] = field(default_factory=dict)
    version_pairs: list[VersionPair] = field(default_factory=list, name="successions")
    alert_states: list[AlertState] = field(default_factory=list, name="raised")
    sessions: SessionTracker = field(default_factory=SessionTracker)
    recent_prompts: dict[str, int] = field(default_factory=dict)

    @property
    def key(self) -> FamilyKey:
        return self.service, self.name

    @property
    def runs_per_day(self) -> float:
        if not self.runs_by_hour:
            return 0.0
        hour_count = max(self.runs_by_hour) - min(self.runs_by_hour) + 1
        return sum(self.runs_by_hour.values()) * _HOURS_PER_DAY / hour_count

    def add_observations(self, observations: Sequence[Observation]) -> dict[int, list[Observation]]:
        """Add `observations`, in order, to their cohorts and drift tests, and return them by cohort id."""
        members_by_cohort: dict[int, list[Observation]] = defaultdict(list)
        for observation in observations:
            if not observation.late:
                self.run_count += 1
            components = self._select_components(observation) if self.name is not None else {}
            # Each run is in two cohorts: that of its service version, and that of its component versions.
            for cohort in (self._assign_cohort(observation, None), self._assign_cohort(observation, components)):
                members_by_cohort[cohort.id].append(observation)
                if not observation.late:
                    cohort.last_run_index = self.run_count
                    cohort.record_start_time(observation.start_ns)
        self._record_traffic(observations)
        # The two cohorts usually get the same runs, so their values are computed once.
        values_cache: dict[tuple[int, ...], dict[Metric, bytes]] = {}
        for cohort_id, members in members_by_cohort.items():
            cache_key = tuple(map(id, members))
            if cache_key not in values_cache:
                values_cache[cache_key] = self._collect_metric_values(members)
            self.cohorts[cohort_id].append_values(values_cache[cache_key], sum(not member.late for member in members))
        self._evict_old_cohorts()
        self._update_version_pairs()
        return {cohort_id: members for cohort_id, members in members_by_cohort.items() if cohort_id in self.cohorts}

    def discard_partial_sessions(self) -> None:
        """Restart the drift tests, because earlier sessions were counted before they had ended.

        A family with few runs is reset entirely, since those sessions would be much of its baseline.
        """
        if self.run_count < _MAX_RUNS_FOR_FULL_RESET and not self.version_pairs and not self.alert_states:
            self.cohorts.clear()
        for cohort in self.cohorts.values():
            cohort.restart_drift_tests(cohort.series)
            cohort.drift_start_offset = cohort.run_count

    def is_evictable(self, now_ns: int) -> bool:
        """Return whether the family has been idle for `_MAX_IDLE_HOURS`, and has no open session or alert."""
        idle_hours = now_ns // NS_PER_HOUR - max(self.runs_by_hour, default=math.inf)
        return (
            idle_hours > _MAX_IDLE_HOURS
            and not self.sessions.open_sessions
            and not any(state.is_open for state in self.alert_states)
        )

    def _select_components(self, observation: Observation) -> dict[str, str]:
        """Return the component versions, without a prompt hash that varies from run to run, as with retrieved text."""
        prompt = observation.versions.get("prompt")
        if prompt is None or not _PROMPT_HASH_PATTERN.fullmatch(prompt):
            return observation.versions
        self.recent_prompts[prompt] = self.run_count
        if len(self.recent_prompts) > _MAX_CONCURRENT_PROMPTS:
            first_index = self.run_count - _PROMPT_WINDOW_RUNS
            self.recent_prompts = {name: index for name, index in self.recent_prompts.items() if index > first_index}
        if len(self.recent_prompts) <= _MAX_CONCURRENT_PROMPTS:
            return observation.versions
        return {name: version for name, version in observation.versions.items() if name != "prompt"}

    def find_cohort(self, version: str | None, components: dict[str, str] | None) -> Cohort | None:
        """Return the cohort of a run with these versions, if there is one.

        A run that lacks a component, such as one that called no model, joins the latest compatible cohort.
        """
        best_match = None
        for cohort in self.cohorts.values():
            if cohort.version != version or (cohort.components is None) != (components is None):
                continue
            if cohort.components == components:
                return cohort
            cohort_components = cohort.components or {}
            is_compatible = all(
                cohort_components.get(name, value) == value for name, value in (components or {}).items()
            )
            if is_compatible and (best_match is None or cohort.last_run_index > best_match.last_run_index):
                best_match = cohort
        return best_match

    def _assign_cohort(self, observation: Observation, components: dict[str, str] | None) -> Cohort:
        """Return the cohort for `observation`, creating it if necessary."""
        version = observation.version if self.name is not None else None
        if match := self.find_cohort(version, components):
            if match.components != components:
                match.components = {**(match.components or {}), **(components or {})}
            return match
        self.last_cohort_id += 1
        cohort = Cohort(
            id=self.last_cohort_id,
            version=version,
            components=None if components is None else dict(components),
            first_run_index=self.run_count,
            last_run_index=self.run_count,
            first_received_ns=observation.received_ns,
            first_start_times_ns=[observation.start_ns],
        )
        self.cohorts[cohort.id] = cohort
        return cohort

    def _collect_metric_values(self, observations: Sequence[Observation]) -> dict[Metric, bytes]:
        """Transpose `observations` into one byte string per metric, and register new tools."""
        rows = [observation.values for observation in observations]
        values_by_metric = {}
        for metric in dict.fromkeys(chain.from_iterable(rows)):
            if not metric.is_two_sided:
                values_by_metric[metric] = bytes([value for row in rows if (value := row.get(metric)) is not None])
            elif metric not in self.tools and len(self.tools) < _MAX_TOOLS:
                self.tools.append(metric)
        run_rows = [observation.values for observation in observations if not observation.late]
        for tool in self.tools:
            values_by_metric[tool] = bytes([tool in row for row in run_rows])
        return values_by_metric

    def _record_traffic(self, observations: Sequence[Observation]) -> None:
        current_hour = observations[-1].received_ns // NS_PER_HOUR
        new_run_count = sum(not observation.late for observation in observations)
        self.runs_by_hour[current_hour] = self.runs_by_hour.get(current_hour, 0) + new_run_count
        self.runs_by_hour = {
            hour: run_count for hour, run_count in self.runs_by_hour.items() if hour > current_hour - _HOURS_PER_DAY
        }

    def _evict_old_cohorts(self) -> None:
        if len(self.cohorts) <= _MAX_COHORTS:
            return
        # Each category has a separate limit, so that a version that is unique to each run evicts no real version.
        cohorts_by_category: dict[tuple[bool, bool], list[Cohort]] = defaultdict(list)
        for cohort in sorted(self.cohorts.values(), key=lambda cohort: cohort.last_run_index):
            cohorts_by_category[cohort.components is None, cohort.run_count >= _MIN_COHORT_RUNS].append(cohort)
        for cohorts in cohorts_by_category.values():
            for cohort in cohorts[:-_MAX_COHORTS]:
                del self.cohorts[cohort.id]
                if len(self.tools) >= _MAX_TOOLS and cohort.run_count >= _MIN_COHORT_RUNS:
                    self.tools = [tool for tool in self.tools if self._is_tool_called(tool)]

    def _is_tool_called(self, tool: Metric) -> bool:
        return any(tool in cohort.series and cohort.series[tool].hits for cohort in self.cohorts.values())

    def _update_version_pairs(self) -> None:
        # Service versions are compared with each other. Component versions are compared within one service version.
        comparable_groups: dict[tuple[str | None, ...], list[Cohort]] = defaultdict(list)
        for cohort in self.cohorts.values():
            if cohort.run_count >= _MIN_COHORT_RUNS:
                comparable_groups[() if cohort.components is None else (cohort.version,)].append(cohort)
        cohort_pairs = [pair for cohorts in comparable_groups.values() for pair in pair_with_baselines(cohorts)]
        directed_pairs = [(older, newer, False) for older, newer in cohort_pairs]
        directed_pairs += [(newer, older, True) for older, newer in cohort_pairs if is_order_ambiguous(older, newer)]
        existing_pairs = {(pair.baseline_id, pair.candidate_id): pair for pair in self.version_pairs}
        self.version_pairs = []
        for baseline, candidate, is_reversed in directed_pairs:
            version_pair = existing_pairs.get((baseline.id, candidate.id)) or _create_version_pair(baseline, candidate)
            version_pair.is_reversed = is_reversed
            self.version_pairs.append(version_pair)


def _create_version_pair(baseline: Cohort, candidate: Cohort) -> VersionPair:
    components = candidate.list_changed_components(baseline)
    change = Change(
        components, baseline.format_version(components), candidate.format_version(components), candidate.version
    )
    return VersionPair(baseline.id, candidate.id, change)
