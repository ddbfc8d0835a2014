"""The endpoints for topics, which are clusters of users' opening requests."""

from typing import Annotated

from fastapi import APIRouter, Query

from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.services import topics
from tracesieve.services.topics import TopicMatchRequest, TopicReport
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1", tags=["topics"])


@router.get("/topics")
def list_topics(selection: Annotated[TraceSelection, Query()], services: AppServices) -> dict[str, list[TopicReport]]:
    """Return the `topics` of the selected runs, largest first. `/traces?topic=ID` lists the runs of one."""
    return {"topics": topics.list_topics(services, selection)}


@router.post("/topics/match")
def match_topics(body: TopicMatchRequest, services: AppServices) -> dict[str, list[str | None]]:
    """Return in `topics` the id of each text's topic, or null if it is unlike every topic."""
    return {"topics": topics.find_topics(services, body.service, body.texts)}
