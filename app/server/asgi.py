"""Assembles the ASGI application of the HTTP port: the OTLP receiver, the API, MCP, the pages and the middleware."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware import Middleware
from starlette.routing import Route
from starlette.types import ASGIApp

from tracesieve.collector.receivers import http as otlp_receiver
from tracesieve.common.distribution import get_version
from tracesieve.presentation.environment import STATIC_DIRECTORY
from tracesieve.services.container import Services
from tracesieve.services.metrics import build_metrics_registry
from tracesieve.web.api import API_ROUTERS
from tracesieve.web.errors import HANDLED_ERROR_TYPES, build_error_response, handle_bad_request, handle_unknown_path
from tracesieve.web.mcp.endpoint import McpEndpoint
from tracesieve.web.middleware.authentication import AuthenticationMiddleware
from tracesieve.web.middleware.body_limit import BodyLimitMiddleware
from tracesieve.web.middleware.error_logging import ErrorLoggingMiddleware
from tracesieve.web.middleware.permissions import MCP_PATH
from tracesieve.web.middleware.security import BrowserSecurityMiddleware
from tracesieve.web.pages import PAGE_ROUTERS


def build_app(services: Services) -> ASGIApp:
    """Build the application.

    A request passes through the middleware in this order: error logging, body limit, browser security,
    authentication.
    """
    app = FastAPI(
        title="tracesieve",
        version=get_version(),
        docs_url=None,  # FastAPI's documentation pages load their scripts from a CDN.
        redoc_url=None,
        middleware=[Middleware(BrowserSecurityMiddleware, services), Middleware(AuthenticationMiddleware, services)],
    )
    app.state.services = services
    app.state.metrics_registry = build_metrics_registry(services)
    app.router.routes.extend(otlp_receiver.build_routes(services.ingest))
    for router in API_ROUTERS:
        app.include_router(router)
    if services.role.is_web_app:
        app.router.routes.append(Route(MCP_PATH, McpEndpoint(services), methods=["POST"]))
        _add_pages(app)
    for error_type in HANDLED_ERROR_TYPES:
        app.add_exception_handler(error_type, build_error_response)
    app.add_exception_handler(400, handle_bad_request)
    # These two wrap FastAPI itself, because its outermost layer re-raises exceptions after it has responded.
    return ErrorLoggingMiddleware(BodyLimitMiddleware(app))


def _add_pages(app: FastAPI) -> None:
    for router in PAGE_ROUTERS:
        app.include_router(router)
    # An editable install consists of symbolic links.
    app.mount("/static", StaticFiles(directory=STATIC_DIRECTORY, follow_symlink=True))
    app.add_exception_handler(404, handle_unknown_path)
