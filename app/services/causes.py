"""Explains issues, alerts and version differences."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from tracesieve.monitor.causes import explainer
from tracesieve.monitor.causes.changes import list_changes
from tracesieve.monitor.versions import order_versions
from tracesieve.schemas.alert import Alert
from tracesieve.schemas.causes import SharedTrait, VersionChange
from tracesieve.schemas.issue import Issue
from tracesieve.schemas.rate import Rate
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services.container import Services
from tracesieve.services.topics import get_topic_labels
from tracesieve.stats.contingency import compute_enrichment_p_value
from tracesieve.stats.intervals import compute_rate
from tracesieve.store.queries.issues import count_runs_by_version
from tracesieve.store.queries.overview import list_version_lifetimes

MAX_LISTED_VERSIONS = 12
_RISE_SIGNIFICANCE = 0.01


class VersionStep(NamedTuple):
    """Two versions of one family of a service."""

    service: str
    family: str
    baseline: str
    candidate: str


@dataclass(slots=True)
class IssueCause:
    """Why an issue may have started.

    Attributes:
        rates: The fraction of runs with the issue in each of the service's latest versions, oldest first.
        baseline: The version before `candidate`.
        candidate: The latest version in which the rate rose beyond chance, or else the first version with the issue.
            Both are None if neither has a predecessor.
        changes: What changed from `baseline` to `candidate`.
        shared: What the issue's runs have in common that passing runs do not.
    """

    rates: dict[str, Rate]
    shared: list[SharedTrait]
    baseline: str | None = None
    candidate: str | None = None
    changes: list[VersionChange] = field(default_factory=list)


def explain_issue(services: Services, issue: Issue, recent_runs: Sequence[TraceSummary]) -> IssueCause:
    """Return the cause of `issue`, given the summaries of its `recent_runs`."""
    with ThreadPoolExecutor(1) as executor:
        cause_future = executor.submit(_find_onset, services, issue)
        traits = explainer.list_issue_traits(services.store, issue.service, issue.id, recent_runs)
        return replace(cause_future.result(), shared=_label_topics(services, traits))


def _find_onset(services: Services, issue: Issue) -> IssueCause:
    """Return the cause of `issue` without its shared traits."""
    database = services.store.database
    counts = {row.version: row for row in count_runs_by_version(database, issue.service, issue.id)}
    rates = {
        version: compute_rate(counts[version].issue_run_count, counts[version].run_count)
        for version in order_versions(list_version_lifetimes(database))[issue.service]
        if version in counts
    }
    cause = IssueCause(dict(list(rates.items())[-MAX_LISTED_VERSIONS:]), shared=[])
    pairs = list(pairwise(rates))
    rises = [
        pair
        for pair in pairs
        if _compute_rise_p_value(rates[pair[0]], rates[pair[1]]) * len(pairs) <= _RISE_SIGNIFICANCE
    ]
    if onsets := rises or [pair for pair in pairs if pair[1] == issue.first_version]:
        cause.baseline, cause.candidate = onsets[-1]
        (cause.changes,) = list_version_changes(services, [VersionStep(issue.service, issue.family, *onsets[-1])])
    return cause


def list_onset_changes(services: Services, issues: Sequence[Issue]) -> dict[str, list[VersionChange]]:
    """Return what changed in the first version of each of `issues` that had an earlier version, by issue id."""
    steps = {
        issue.id: VersionStep(issue.service, issue.family, issue.previous_version, issue.first_version)
        for issue in issues
        if issue.previous_version and issue.first_version
    }
    return dict(zip(steps, list_version_changes(services, list(steps.values())), strict=True))


def list_version_changes(services: Services, steps: Sequence[VersionStep]) -> list[list[VersionChange]]:
    """Return what changed in each of `steps`."""
    pairs = [
        (
            TraceQuery(service=service, family=family, version=baseline),
            TraceQuery(service=service, family=family, version=candidate),
        )
        for service, family, baseline, candidate in steps
    ]
    return list_changes(services.store, services.run_loader, pairs)


def list_alert_traits(services: Services, alert: Alert) -> list[SharedTrait]:
    """Return what the runs that failed the alert's scorer have in common that the version's other runs do not."""
    return _label_topics(services, explainer.list_alert_traits(services.store, alert))


def _compute_rise_p_value(before: Rate, after: Rate) -> float:
    if after.count * before.total <= before.count * after.total:
        return 1.0
    return compute_enrichment_p_value(after.count, after.total, before.count, before.total)


def _label_topics(services: Services, traits: list[SharedTrait]) -> list[SharedTrait]:
    topic_ids = [trait.value for trait in traits if trait.kind == "topic"]
    labels = get_topic_labels(services, topic_ids) if topic_ids else {}
    for trait in traits:
        if trait.kind == "topic":
            trait.value = labels.get(trait.value, trait.value)
    return traits
