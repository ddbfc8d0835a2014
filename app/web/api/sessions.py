"""The endpoint for a session, which is the runs of one conversation."""

from fastapi import APIRouter, Response

from tracesieve.services.sessions import SessionPage, load_session
from tracesieve.web.dependencies import AppServices
from tracesieve.web.responses import MsgspecJSONResponse

router = APIRouter(prefix="/api/v1", tags=["traces"])


@router.get("/sessions/{session_id:path}", response_model=SessionPage)
def get_session(session_id: str, services: AppServices, cursor: str | None = None) -> Response:
    """Return one page of the session's turns, oldest first."""
    return MsgspecJSONResponse(load_session(services, session_id, cursor))
