"""Defers the runs of a service that sends late spans, and schedules a recount if a counted verdict changes.

Patching single values would compare a corrected baseline with new runs that are not corrected yet, which causes false
alarms. The delay lets every run of the service be counted once, with its late spans.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from tracesieve.common.time_units import NS_PER_HOUR, NS_PER_MINUTE, NS_PER_SECOND
from tracesieve.monitor.detection.family_state import FamilyKey
from tracesieve.monitor.detection.series import MAX_SERIES_LENGTH
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store.connection.base import Database
from tracesieve.store.queries.late_spans import list_counted_runs, list_settled_runs
from tracesieve.store.repositories.monitor_state import Deferral, RunFeedCursors

_MIN_DELAY_NS = 10 * NS_PER_SECOND
_MAX_DELAY_NS = 10 * NS_PER_MINUTE
_DEFERRAL_TTL_NS = 24 * NS_PER_HOUR
_MAX_DEFERRED_SERVICES = 100

# Given a family and some of its versions, returns those and the versions that they are compared with.
VersionExpander = Callable[[FamilyKey, set[str | None]], set[str | None]]


class Recount(NamedTuple):
    """The counted runs of some versions of one family, and the checks whose verdicts on them have changed."""

    service: str
    family: str
    check_names: set[str]
    runs: list[TraceSummary]


class DeferredRuns:
    """Maintains `cursors.deferrals`. It runs no query for a service without late spans.

    Args:
        database: Provides the runs.
        cursors: The feed's cursors, which the caller saves.
        quiet_ns: The time from a late span's arrival until its run is scored again.
    """

    def __init__(self, database: Database, cursors: RunFeedCursors, quiet_ns: int) -> None:
        self._database = database
        self._cursors = cursors
        self._deferrals = cursors.deferrals
        self._quiet_ns = quiet_ns

    def extend_delay(self, run: TraceSummary, since_ns: int) -> None:
        """Make the service's delay cover twice the lag of `run`. Runs settled from `since_ns` on are uncounted."""
        late_span_ns = run.scoring.late_span_ns
        if deferral := self._get_or_create_deferral(run.service, since_ns):
            delay_ns = min(_MAX_DELAY_NS, 2 * (late_span_ns - run.settled_ns + self._quiet_ns))
            deferral.delay_ns = max(deferral.delay_ns, delay_ns)
            # Short lags do not renew a delay that one outlier caused.
            if 4 * max(delay_ns, _MIN_DELAY_NS) >= deferral.delay_ns:
                deferral.expires_ns = max(deferral.expires_ns, late_span_ns + _DEFERRAL_TTL_NS)

    def is_released(self, run: TraceSummary) -> bool:
        """Return whether `run`, which has late spans, has been counted as a settled run."""
        deferral = self._deferrals.get(run.service)
        return deferral is not None and 0 < run.settled_ns < deferral.cursor_ns

    def schedule_recount(self, run: TraceSummary, since_ns: int) -> None:
        """Schedule a recount of the corrected checks of `run`. `since_ns` is as for `extend_delay`."""
        if not run.scoring.corrected_checks:
            return
        if deferral := self._get_or_create_deferral(run.service, since_ns):
            if not deferral.stale_checks:
                deferral.stale_since_ns = run.scored_ns
            deferral.stale_checks |= {(run.family, run.version, name) for name in run.scoring.corrected_checks}

    def list_stale_checks(self) -> set[tuple[str, str]]:
        """Return the service and name of each check that awaits a recount."""
        return {(service, name) for service, item in self._deferrals.items() for _, _, name in item.stale_checks}

    def defer_runs(self, settled_runs: Sequence[TraceSummary]) -> list[TraceSummary]:
        """Defer the newly settled runs of services with late spans, and return the other runs."""
        for run in settled_runs if self._deferrals else ():
            if deferral := self._deferrals.get(run.service):
                deferral.newest_ns = max(deferral.newest_ns, run.settled_ns)
        return [run for run in settled_runs if run.service not in self._deferrals]

    def pop_due_recounts(self, position_ns: int, expand_versions: VersionExpander) -> Iterator[Recount]:
        """Yield the recounts whose delay has elapsed at `position_ns`, the time up to which the feed has read."""
        for service, deferral in self._deferrals.items():
            if not deferral.stale_checks or position_ns < deferral.stale_since_ns + deferral.delay_ns:
                continue
            versions_by_family: dict[str, set[str | None]] = defaultdict(set)
            names_by_family: dict[str, set[str]] = defaultdict(set)
            for family, version, name in deferral.stale_checks:
                versions_by_family[family].add(version)
                names_by_family[family].add(name)
            deferral.stale_checks = set()
            bounds_ns = deferral.cursor_ns, self._cursors.rootless_ns
            for family, versions in versions_by_family.items():
                runs_by_version = {
                    version: list_counted_runs(
                        self._database, (service, family, version), *bounds_ns, MAX_SERIES_LENGTH
                    )
                    for version in expand_versions((service, family), versions)
                }
                runs = _select_regroupable_runs(runs_by_version, versions)
                yield Recount(service, family, names_by_family[family], runs)

    def release_runs(self, position_ns: int, limit: int) -> tuple[list[TraceSummary], bool]:
        """Return about `limit` runs whose delay has elapsed at `position_ns`, and whether more may be due."""
        runs: list[TraceSummary] = []
        for service, deferral in list(self._deferrals.items()):
            if deferral.stale_checks:
                continue  # Corrected runs must not be compared with stale values.
            is_expired = position_ns > deferral.expires_ns
            before_ns = position_ns if is_expired else position_ns - deferral.delay_ns
            if deferral.cursor_ns <= deferral.newest_ns and deferral.cursor_ns < before_ns:
                page = list_settled_runs(self._database, service, deferral.cursor_ns, before_ns, limit)
                deferral.cursor_ns = page.cursor_ns
                runs += page.summaries
            if is_expired and deferral.cursor_ns > deferral.newest_ns:
                del self._deferrals[service]
            if len(runs) >= limit:
                return runs, True
        return runs, False

    def _get_or_create_deferral(self, service: str, since_ns: int) -> Deferral | None:
        if service not in self._deferrals and len(self._deferrals) < _MAX_DEFERRED_SERVICES:
            self._deferrals[service] = Deferral(since_ns, _MIN_DELAY_NS)
        return self._deferrals.get(service)


def _select_regroupable_runs(
    runs_by_version: dict[str | None, list[TraceSummary]], stale_versions: set[str | None]
) -> list[TraceSummary]:
    """Select from lists of runs, newest first. An expired run has lost its session id, so it cannot be regrouped."""
    has_sessions = any(run.session_id for run in chain.from_iterable(runs_by_version.values()))
    selected_runs: list[TraceSummary] = []
    for version, runs in runs_by_version.items():
        if not has_sessions or not any(run.expired for run in runs):
            selected_runs += runs
        elif version in stale_versions:
            selected_runs += takewhile(lambda run: not run.expired, runs)
    return selected_runs
