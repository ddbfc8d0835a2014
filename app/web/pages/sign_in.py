"""Signing in and out with a session cookie."""

import re
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Query, Request, Response

from tracesieve.common.errors import UserError
from tracesieve.common.time_units import SECONDS_PER_HOUR
from tracesieve.web.dependencies import AppServices
from tracesieve.web.middleware.authentication import SESSION_COOKIE
from tracesieve.web.middleware.permissions import SIGN_IN_PATH, has_permission
from tracesieve.web.responses import build_redirect, render_page

router = APIRouter(include_in_schema=False)

MAX_FORM_BYTES = 16_384
# Only a path on this server is accepted as the target after signing in, to prevent open redirects.
_LOCAL_PATH_PATTERN = re.compile(r"/(?!/)[^\\\x00-\x20]*")


@router.get(SIGN_IN_PATH)
def show_sign_in_form(
    request: Request, services: AppServices, next_path: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if not services.requires_authentication:
        return build_redirect("/")
    return _render_form(request, 200, next_path)


@router.post(SIGN_IN_PATH)
async def sign_in(request: Request, services: AppServices) -> Response:
    form = await _read_size_limited_form(request)
    secret, next_path = form.get("token", ""), form.get("next", "/")
    token = services.tokens.find_token(secret)
    if not token:
        return _render_form(request, 401, next_path, "That token is not known, or was revoked.")
    if not has_permission(token.role, "review"):
        return _render_form(request, 403, next_path, "That token can only send traces.")

    lifetime_seconds = int(services.config.access.session_hours * SECONDS_PER_HOUR)
    cookie = services.tokens.create_session_cookie(secret, lifetime_seconds)
    is_https = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    response = build_redirect(next_path if _LOCAL_PATH_PATTERN.fullmatch(next_path) else "/")
    response.set_cookie(SESSION_COOKIE, cookie, max_age=lifetime_seconds, secure=is_https, httponly=True)
    return response


@router.get(f"{SIGN_IN_PATH}/status")
async def get_sign_in_status() -> Response:
    """Let a page test its sign-in before it submits a form. The middleware answers 401 if it has ended."""
    return Response(status_code=204)


@router.post("/sign-out")
def sign_out(request: Request, services: AppServices) -> Response:
    services.tokens.end_session(request.cookies.get(SESSION_COOKIE, ""))
    response = build_redirect(SIGN_IN_PATH)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _render_form(request: Request, status_code: int, next_path: str, error_message: str | None = None) -> Response:
    return render_page(request, "sign_in.html", status_code, next_path=next_path, error_message=error_message)


async def _read_size_limited_form(request: Request) -> dict[str, str]:
    """Parse the form. The endpoint is public, so the size is checked while the body is read."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            raise UserError(f"the sign-in form is larger than {MAX_FORM_BYTES:,} bytes")
    return dict(parse_qsl(body.decode(errors="replace")))
