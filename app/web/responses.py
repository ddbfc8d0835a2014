"""Builds JSON, HTML and redirect responses."""

from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from tracesieve.common.json_encoding import encode_json
from tracesieve.presentation.environment import render_template
from tracesieve.services.integrity import list_known_problems
from tracesieve.web.dependencies import get_authenticated_user


class MsgspecJSONResponse(Response):
    """Serializes large dataclasses without revalidating them. Declare `response_model` on the route for OpenAPI."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return encode_json(content)


def render_page(request: Request, template_name: str, status_code: int = 200, /, **context: Any) -> HTMLResponse:
    """Render a template with `context` and with the request's `path`, `query_params`, `user` and banners."""
    services = request.app.state.services
    role = getattr(request.state, "role", None)
    html = render_template(
        template_name,
        path=request.url.path,
        query_params=dict(request.query_params),
        user=get_authenticated_user(request),
        # A config error can quote the config.
        config_problems=services.live_config.list_problem_messages() if role == "admin" else [],
        store_problems=list_known_problems(services.store) if role else [],
        **context,
    )
    return HTMLResponse(html, status_code)


def render_error_page(request: Request, status_code: int, message: str) -> HTMLResponse:
    return render_page(request, "error.html", status_code, status=status_code, message=message)


def build_redirect(location: str) -> RedirectResponse:
    """Return a 303 response, which the browser follows with a GET request."""
    return RedirectResponse(location, 303)


def build_download(content: str | bytes, filename: str, media_type: str) -> Response:
    """Return a response that the browser saves as `filename`."""
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename)}"}
    return Response(content, headers=headers, media_type=media_type)


def accepts_html(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")
