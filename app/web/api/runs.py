"""Endpoints that read runs and record review decisions in bulk."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.review import DecisionRequest
from tracesieve.schemas.scored_run import RunPage, ScoredRun
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services import review, runs, traces
from tracesieve.services.traces import TRACE_ID_PATTERN
from tracesieve.web.dependencies import AppServices, RequestedRun, get_authenticated_user
from tracesieve.web.responses import MsgspecJSONResponse

router = APIRouter(prefix="/api/v1", tags=["traces"])

MAX_DECISIONS_PER_BATCH = 500


class TraceDecisionRequest(DecisionRequest):
    trace_id: str = Field(pattern=TRACE_ID_PATTERN)


class DecisionBatch(StrictModel):
    decisions: list[TraceDecisionRequest] = Field(max_length=MAX_DECISIONS_PER_BATCH)


@dataclass
class StoredDecisions:
    decisions: list[ReviewDecision]


@router.get("/runs", response_model=RunPage)
def list_runs(query: Annotated[TraceQuery, Query()], services: AppServices) -> Response:
    """List whole runs with their scores, without spans. It takes the trace list's filters; a page has up to 200."""
    return MsgspecJSONResponse(runs.list_runs(services, query))


@router.get("/runs/{trace_id}", response_model=ScoredRun)
def get_run(stored_run: RequestedRun) -> Response:
    """Return one run with its scores, without spans."""
    return MsgspecJSONResponse(traces.build_scored_run(stored_run))


@router.post("/decisions", tags=["review"])
def record_decisions(services: AppServices, request: Request, body: DecisionBatch) -> StoredDecisions:
    """Store review decisions in order. If any is invalid or its trace is unknown, none is stored."""
    requests = [(decision.trace_id, decision) for decision in body.decisions]
    return StoredDecisions(review.record_decisions(services, requests, get_authenticated_user(request)))
