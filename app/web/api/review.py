"""Endpoints for the review queue and reviewers' decisions."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request

from tracesieve.schemas.review import DecisionRequest, ReviewItem, ReviewStatus
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.services import review
from tracesieve.web.dependencies import AppServices, get_authenticated_user

router = APIRouter(prefix="/api/v1", tags=["review"])


@dataclass
class ReviewItemList:
    """`total` counts all matching items, including those beyond the limit."""

    items: list[ReviewItem]
    total: int


@router.get("/review")
def list_items(
    services: AppServices, status: ReviewStatus = "open", limit: Annotated[int, Query(gt=0)] = 100
) -> ReviewItemList:
    """List review items, highest priority first."""
    items = review.list_items(services, status)
    return ReviewItemList(items[:limit], len(items))


@router.get("/review/{item_id}")
def get_item(services: AppServices, item_id: str) -> ReviewItem:
    return review.get_item(services, item_id)


@router.post("/traces/{trace_id}/decisions")
def record_decision(services: AppServices, request: Request, trace_id: str, body: DecisionRequest) -> ReviewDecision:
    """Store a decision and close the run's review items. It replaces only the same reviewer's earlier decision."""
    return review.record_decision(services, trace_id, body, get_authenticated_user(request))
