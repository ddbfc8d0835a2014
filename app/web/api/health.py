"""Endpoints for liveness, readiness, metrics and store counts."""

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tracesieve.services.traces import StoreStats, get_store_stats
from tracesieve.web.dependencies import AppServices

router = APIRouter(tags=["status"])


@router.get("/healthz")
async def check_liveness() -> dict[str, str]:
    """Return 200 while the process responds. The store is not checked, because a restart would not fix it."""
    return {"status": "alive"}


@router.get("/readyz")
async def check_readiness(services: AppServices) -> dict[str, str]:
    """Return 200 while the server can ingest, and 503 while writes to the store fail."""
    if services.ingest.committer.write_error:
        raise HTTPException(503, "the store refuses writes; see the server's log for the cause")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def get_metrics(request: Request) -> Response:
    """Return the metrics in the Prometheus text format."""
    return Response(generate_latest(request.app.state.metrics_registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/v1/stats", response_model_exclude_none=True)
def get_stats(services: AppServices) -> StoreStats:
    """Return distinct counts of the queryable spans and traces. During ingestion they may be one second old."""
    return get_store_stats(services)
