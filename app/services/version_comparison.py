"""Compares two versions of a service in each task family."""

from collections import defaultdict
from dataclasses import dataclass, field

from tracesieve.monitor.versions import order_versions
from tracesieve.schemas.alert import Alert
from tracesieve.schemas.causes import VersionChange
from tracesieve.schemas.rate import Rate
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import MAX_TIMESTAMP_NS, TraceQuery, TraceSelection
from tracesieve.services.causes import VersionStep, list_version_changes
from tracesieve.services.container import Services
from tracesieve.services.overview import RunStatistics, build_group_statistics, compute_scorer_rates
from tracesieve.services.traces import list_traces
from tracesieve.store.queries.overview import list_verdict_groups, list_version_lifetimes, sum_runs

MAX_EXAMPLE_COUNT = 5
MAX_DIFFED_FAMILIES = 5


@dataclass(slots=True)
class VersionStatistics:
    """The statistics of one version in one family. `figures.failures` counts flagged runs."""

    figures: RunStatistics = field(default_factory=RunStatistics)
    scorers: dict[str, Rate] = field(default_factory=dict)


@dataclass(slots=True)
class FamilyComparison:
    family: str
    baseline: VersionStatistics
    candidate: VersionStatistics

    @property
    def has_runs_in_both_versions(self) -> bool:
        return bool(self.baseline.figures.runs and self.candidate.figures.runs)


@dataclass(slots=True)
class VersionComparison:
    """`examples` holds the candidate's latest runs that have a failed score.

    `changes` holds the differences in prompt, model, parameters and tools, once `add_changes` has set it.
    """

    service: str
    baseline: str
    candidate: str
    families: list[FamilyComparison]
    examples: list[TraceSummary]
    changes: list[VersionChange] = field(default_factory=list)


@dataclass(slots=True)
class VersionSelection:
    """The versions to compare, with the alternatives: the services that have two versions, and this one's versions."""

    service: str
    baseline: str
    candidate: str
    available_services: list[str]
    available_versions: list[str]


def compare_versions(
    services: Services, service: str, baseline: str, candidate: str, scorer: str | None = None
) -> VersionComparison:
    """Compare all stored runs of two versions.

    Args:
        services: The server's components.
        service: The name of the traced service.
        baseline: The version to compare against.
        candidate: The version under evaluation.
        scorer: If given, the examples are limited to this scorer's failures.
    """
    baseline_statistics, candidate_statistics = _compute_statistics_by_family(services, service, [baseline, candidate])
    families = [
        FamilyComparison(
            family,
            baseline_statistics.get(family, VersionStatistics()),
            candidate_statistics.get(family, VersionStatistics()),
        )
        for family in sorted({*baseline_statistics, *candidate_statistics})
    ]
    query = TraceQuery(
        service=service, version=candidate, scorer=scorer, verdict="fail", agent=True, limit=MAX_EXAMPLE_COUNT
    )
    return VersionComparison(service, baseline, candidate, families, list_traces(services, query).traces)


def add_changes(services: Services, comparison: VersionComparison) -> VersionComparison:
    """Set the distinct changes of the `MAX_DIFFED_FAMILIES` busiest families, and return `comparison`."""
    families = [family for family in comparison.families if family.has_runs_in_both_versions]
    families.sort(key=lambda family: -family.candidate.figures.runs)
    steps = [
        VersionStep(comparison.service, family.family, comparison.baseline, comparison.candidate)
        for family in families[:MAX_DIFFED_FAMILIES]
    ]
    for changes in list_version_changes(services, steps):
        comparison.changes += [change for change in changes if change not in comparison.changes]
    return comparison


def compare_alert_versions(services: Services, alert: Alert) -> VersionComparison | None:
    """Compare an alert's baseline and candidate.

    Returns None if they are not two versions of the service, for example if the model or prompt changed instead.
    """
    if not (alert.baseline and alert.candidate) or alert.baseline == alert.candidate:
        return None
    comparison = compare_versions(services, alert.service, alert.baseline, alert.candidate)
    if any(family.has_runs_in_both_versions for family in comparison.families):
        return comparison
    return None


def select_versions(services: Services, service: str, baseline: str, candidate: str) -> VersionSelection | None:
    """Replace empty or unknown arguments with defaults: the latest release, and the version before it.

    Returns None if no service has two versions.
    """
    lifetimes = list_version_lifetimes(services.store.database)
    versions_by_service = order_versions(lifetimes)
    available_services = sorted(name for name, versions in versions_by_service.items() if len(versions) > 1)
    if not available_services:
        return None
    if service not in available_services:
        service = [item.service for item in lifetimes if item.version and item.service in available_services][-1]
    versions = versions_by_service[service]
    if candidate not in versions:
        candidate = versions[-1]
    if baseline not in versions:
        baseline = versions[versions.index(candidate) - 1]
    return VersionSelection(service, baseline, candidate, available_services, versions)


def _compute_statistics_by_family(
    services: Services, service: str, versions: list[str]
) -> list[dict[str, VersionStatistics]]:
    """Return the statistics of each of `versions`. One scan for all costs as much as a scan for one."""
    database = services.store.database
    selection = TraceSelection(service=service)
    verdict_groups = defaultdict(list)
    for verdict_group in list_verdict_groups(database, selection):
        verdict_groups[verdict_group.version, verdict_group.family].append(verdict_group)
    rows = sum_runs(database, selection, bucket_ns=MAX_TIMESTAMP_NS)
    return [
        {
            group.family: VersionStatistics(
                group.figures, compute_scorer_rates(verdict_groups[version, group.family], services.judge_names)
            )
            for group in build_group_statistics(row for row in rows if row.version == version)
        }
        for version in versions
    ]
