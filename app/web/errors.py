"""Maps exceptions to HTTP responses."""

import logging

from fastapi import Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from tracesieve.collector.otlp.errors import RETRY_AFTER_SECONDS
from tracesieve.common.errors import OUT_OF_MEMORY_MESSAGE, StoreUnavailableError, UserError
from tracesieve.services.errors import ErasureFailedError, NotFoundError, PermissionDeniedError
from tracesieve.web.responses import accepts_html, render_error_page

logger = logging.getLogger(__name__)

HANDLED_ERROR_TYPES = (UserError, RequestValidationError, StoreUnavailableError, MemoryError, Exception)
MAX_REPORTED_VALIDATION_ERRORS = 5


def get_status_code(error: UserError) -> int:
    match error:
        case NotFoundError():
            return 404
        case PermissionDeniedError():
            return 403
        case ErasureFailedError():
            return 503
        case _:
            return 400


def build_error_response(_: Request, error: Exception) -> JSONResponse:
    """Return the JSON response for an exception. It never includes the request's content."""
    match error:
        case UserError():
            return JSONResponse({"detail": str(error)}, get_status_code(error))
        case RequestValidationError():  # FastAPI's default response would echo the unredacted input.
            return JSONResponse({"detail": _describe_validation_errors(error)}, 422)
        case StoreUnavailableError():
            logger.error("the store failed: %s", error)
            return JSONResponse({"detail": "the store is unavailable"}, 503, {"Retry-After": str(RETRY_AFTER_SECONDS)})
        case MemoryError():
            return JSONResponse({"detail": OUT_OF_MEMORY_MESSAGE}, 503, {"Retry-After": str(RETRY_AFTER_SECONDS)})
        case _:
            return JSONResponse({"detail": "internal error; see the server's log"}, 500)


async def handle_bad_request(request: Request, error: Exception) -> Response:
    """FastAPI turns any failure to read a body into a 400. Running out of memory must stay retryable."""
    assert isinstance(error, HTTPException)
    if isinstance(error.__cause__, MemoryError):
        return build_error_response(request, error.__cause__)
    return await http_exception_handler(request, error)


async def handle_unknown_path(request: Request, error: Exception) -> Response:
    """Respond to a 404 with an error page for a browser, and with JSON for API paths and other clients."""
    assert isinstance(error, HTTPException)
    if accepts_html(request) and not request.url.path.startswith(("/api/", "/v1/")):
        return render_error_page(request, 404, "There is no page at this address.")
    return await http_exception_handler(request, error)


def _describe_validation_errors(error: RequestValidationError) -> str:
    descriptions = []
    for detail in error.errors()[:MAX_REPORTED_VALIDATION_ERRORS]:
        field_path = ".".join(map(str, detail["loc"][1:])) or "body"
        descriptions.append(f"{field_path}: {detail['msg']}")
    return "; ".join(descriptions)
