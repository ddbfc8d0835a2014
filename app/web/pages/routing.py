"""The router class and the request parsing that the pages share."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from tracesieve.common.errors import UserError
from tracesieve.web.dependencies import get_authenticated_user
from tracesieve.web.errors import get_status_code
from tracesieve.web.responses import render_error_page

REVIEWER_COOKIE = "tracesieve_reviewer"
MAX_FORM_FIELD_BYTES = 15_000_000

ModelT = TypeVar("ModelT", bound=BaseModel)
PageNumber = Annotated[int, Query(alias="part", ge=1)]
"""The one-based page of a long list, which the query parameter `part` selects."""


class _PageRoute(APIRoute):
    """Renders client errors as HTML pages instead of JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_request = super().get_route_handler()

        async def handle_with_error_pages(request: Request) -> Response:
            try:
                return await handle_request(request)
            except HTTPException as error:
                return render_error_page(request, error.status_code, error.detail)
            except UserError as error:
                return render_error_page(request, get_status_code(error), str(error))
            except (RequestValidationError, ValidationError) as error:
                first_error = error.errors()[0]
                return render_error_page(request, 400, f"{first_error['loc'][-1]}: {first_error['msg']}")

        return handle_with_error_pages


def create_page_router() -> APIRouter:
    """Return a router whose routes render errors as pages and are omitted from the OpenAPI document."""
    return APIRouter(route_class=_PageRoute, include_in_schema=False)


def get_reviewer_name(request: Request) -> str:
    """Return the signed-in user or, without authentication, the name that was last entered in this browser."""
    return get_authenticated_user(request) or unquote(request.cookies.get(REVIEWER_COOKIE, ""))


def parse_query_params(model: type[ModelT], query_params: Mapping[str, Any]) -> ModelT:
    """Validate `query_params` as `model`, ignoring empty and unknown parameters.

    Forms submit empty values for unset fields, and shared links acquire unrelated parameters.
    """
    return model.model_validate({name: query_params[name] for name in model.model_fields if query_params.get(name)})


async def _read_form_fields(request: Request) -> dict[str, str]:
    async with request.form(max_files=0, max_part_size=MAX_FORM_FIELD_BYTES) as form:
        return {name: str(value).replace("\r\n", "\n") for name, value in form.items()}


FormFields = Annotated[dict[str, str], Depends(_read_form_fields)]
