"""Endpoints that describe the configured scorers and run them on stored traces."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.config.scorers import ScorerSpec
from tracesieve.services import backfill, dry_runs, scorers
from tracesieve.web.api.fields import TraceId
from tracesieve.web.dependencies import AppServices, RequestedRun

router = APIRouter(prefix="/api/v1", tags=["scorers"])

MAX_TRACES_PER_REQUEST = 500
TraceIds = Annotated[list[TraceId], Field(max_length=MAX_TRACES_PER_REQUEST)]


@dataclass
class ScorerStatusList:
    scorers: list[scorers.ScorerStatus]


class DryRunRequest(StrictModel):
    scorer: ScorerSpec
    """As in the config. Its `type` is a built-in type, or the name of a configured scorer whose keys it overrides."""
    trace_ids: TraceIds


@dataclass
class DryRunResponse:
    results: list[dry_runs.DryRunResult]


class BackfillRequest(StrictModel):
    trace_ids: TraceIds


@router.get("/scorers")
def list_scorers(services: AppServices) -> scorers.ScorerList:
    """List the configured scorers, with today's judge spend."""
    return scorers.list_scorers(services)


@router.get("/traces/{trace_id}/scorers")
def list_scorer_statuses(stored_run: RequestedRun, services: AppServices) -> ScorerStatusList:
    """Explain why each scorer did or did not run on this trace."""
    return ScorerStatusList(scorers.list_scorer_statuses(services, stored_run))


@router.post("/scorers/try")
def try_scorer(body: DryRunRequest, services: AppServices) -> DryRunResponse:
    """Run one scorer on stored traces without storing its scores. Judge calls count against the daily budget."""
    return DryRunResponse(dry_runs.dry_run_scorer(services, body.scorer, body.trace_ids))


@router.post("/scorers/backfill")
def backfill_scores(body: BackfillRequest, services: AppServices) -> backfill.BackfillResult:
    """Rerun the configured checks, and queue the sampled runs whose judge verdict is missing or an error."""
    return backfill.backfill_scores(services, body.trace_ids)
