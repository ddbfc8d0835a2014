"""Logs unhandled exceptions without their messages, which may quote the request."""

import logging

from starlette.types import ASGIApp, Receive, Scope, Send

from tracesieve.common.jobs import describe_failure

logger = logging.getLogger(__name__)


class ErrorLoggingMiddleware:
    """Catches the exception that FastAPI re-raises after its 500 response, so that uvicorn logs no traceback."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Exception as error:
            logger.error("a request failed: %s", describe_failure(error))
