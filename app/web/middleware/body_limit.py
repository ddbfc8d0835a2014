"""Limits the size of request bodies."""

from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracesieve.web.middleware.permissions import ADMIN_PREFIX, OTLP_PATH_PATTERN

MAX_BODY_MIB = 16
MAX_BODY_BYTES = MAX_BODY_MIB << 20


class BodyLimitMiddleware:
    """Applies Starlette's body limit, and replaces its 413 response with one that states the limit.

    OTLP requests are exempt because the receiver has its own limits. Admin requests are exempt because a backup can
    have any size.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._limited_app = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
        self._error_response = JSONResponse({"detail": f"the request is over the limit of {MAX_BODY_MIB} MiB"}, 413)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if OTLP_PATH_PATTERN.fullmatch(scope["path"]) or scope["path"].startswith(ADMIN_PREFIX):
            await self._app(scope, receive, send)
            return
        is_rejected = False

        async def send_or_replace(message: Message) -> None:
            nonlocal is_rejected
            if message.get("status") == self._error_response.status_code:
                is_rejected = True
                await self._error_response(scope, receive, send)
            elif not is_rejected:
                await send(message)

        await self._limited_app(scope, receive, send_or_replace)
