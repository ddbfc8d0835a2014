"""Serves MCP over stateless streamable HTTP. The application's middleware has already authenticated the request."""

from functools import lru_cache
from typing import TYPE_CHECKING

from anyio import to_thread
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from tracesieve.services.container import Services
from tracesieve.web.middleware.permissions import MCP_PATH

if TYPE_CHECKING:
    from mcp.server import MCPServer

MAX_CACHED_SERVERS = 32


class McpEndpoint:
    """An ASGI application. Only a request with admin credentials is offered the tools that change anything."""

    def __init__(self, services: Services) -> None:
        self._services = services
        # Deriving the tools' schemas costs more than most calls.
        self._get_server = lru_cache(MAX_CACHED_SERVERS)(self._build_server)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state = Request(scope).state
        app = await to_thread.run_sync(self._build_app, state.user if state.role == "admin" else None)
        async with app.router.lifespan_context(app):
            await app(scope, receive, send)

    def _build_server(self, admin_name: str | None) -> "MCPServer":
        from tracesieve.web.mcp.tools import build_mcp_server  # The library is slow to import.

        return build_mcp_server(self._services, admin_name)

    def _build_app(self, admin_name: str | None) -> Starlette:
        """Build the application for one request, because its session manager can be started only once."""
        from mcp.server.transport_security import TransportSecuritySettings

        return self._get_server(admin_name).streamable_http_app(
            streamable_http_path=MCP_PATH,
            stateless_http=True,
            json_response=True,
            # `BrowserSecurityMiddleware` checks the host and the origin, by the `access` settings.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
