"""The topics page."""

from collections.abc import Callable
from typing import Literal

from fastapi import Request, Response

from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.services.topics import TopicReport, list_topics
from tracesieve.services.traces import get_facets
from tracesieve.web.dependencies import AppServices
from tracesieve.web.pages.routing import create_page_router, parse_query_params
from tracesieve.web.responses import render_page

router = create_page_router()

TopicColumn = Literal["runs", "flagged", "rate", "cost"]
_SORT_KEYS: dict[TopicColumn, Callable[[TopicReport], float]] = {
    "runs": lambda topic: topic.run_count,
    "flagged": lambda topic: topic.failure_count,
    "rate": lambda topic: topic.failure_rate.rate or 0,
    "cost": lambda topic: topic.cost or 0,
}


@router.get("/topics")
def show_topics(request: Request, services: AppServices, sort: TopicColumn = "runs", reverse: bool = False) -> Response:
    selection = parse_query_params(TraceSelection, request.query_params)
    topics = sorted(list_topics(services, selection), key=_SORT_KEYS[sort], reverse=not reverse)
    return render_page(
        request,
        "topics.html",
        topics=topics,
        selection=selection,
        filters=selection.model_dump(mode="json", exclude_none=True),
        facets=get_facets(services),
        sort=sort,
        reverse=reverse,
        has_embedding_models=bool(services.config.learning.embedding_models),
    )
