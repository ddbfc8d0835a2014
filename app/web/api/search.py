"""The endpoint that converts search text to a query without personal data."""

from dataclasses import dataclass

from fastapi import APIRouter, Request

from tracesieve.services.search import SearchRequest, pseudonymize_search
from tracesieve.web.dependencies import AppServices, has_admin_role

router = APIRouter(prefix="/api/v1", tags=["traces"])


@dataclass
class SearchResponse:
    q: str


@router.post("/search")
def build_search_query(body: SearchRequest, request: Request, services: AppServices) -> SearchResponse:
    """Replace the personal values in a search with their pseudonyms. Pass the returned `q` to the trace list.

    This links a person to their runs, so it requires the admin role if the server has tokens.
    """
    return SearchResponse(pseudonymize_search(services, body, is_admin=has_admin_role(request)))
