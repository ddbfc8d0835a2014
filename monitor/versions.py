"""Orders the versions of a service by age."""

from collections import defaultdict
from collections.abc import Iterable

from tracesieve.monitor.detection.cohort import parse_version_number
from tracesieve.store.queries.overview import VersionLifetime


def order_versions(lifetimes: Iterable[VersionLifetime]) -> dict[str, list[str]]:
    """Return each service's named versions, oldest first: by number if all are numeric, or else by their first runs."""
    versions_by_service: dict[str, list[str]] = defaultdict(list)
    for lifetime in sorted(lifetimes, key=lambda lifetime: lifetime.first_ns):
        if lifetime.version:
            versions_by_service[lifetime.service].append(lifetime.version)
    for versions in versions_by_service.values():
        if all(map(parse_version_number, versions)):
            versions.sort(key=parse_version_number)
    return versions_by_service
