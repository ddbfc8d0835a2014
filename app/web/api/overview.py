"""Endpoints for traffic, failure rates, latency and cost, over time and between two versions."""

from typing import Annotated

from fastapi import APIRouter, Query

from tracesieve.services.overview import Overview, OverviewQuery, build_overview
from tracesieve.services.version_comparison import VersionComparison, add_changes, compare_versions
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1", tags=["overview"])


@router.get("/overview")
def get_overview(query: Annotated[OverviewQuery, Query()], services: AppServices) -> Overview:
    """Aggregate the selected runs. Rates are weighted by the sampling probabilities; counts and sums are not."""
    return build_overview(services, query)


@router.get("/compare")
def get_comparison(
    services: AppServices, service: str, baseline: str, candidate: str, scorer: str | None = None
) -> VersionComparison:
    """Compare two versions of a service in each family. It is descriptive: only alerts test for significance."""
    return add_changes(services, compare_versions(services, service, baseline, candidate, scorer))
