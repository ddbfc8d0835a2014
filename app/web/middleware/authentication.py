"""Authenticates and authorizes HTTP and gRPC requests before their bodies are read."""

import base64
import ipaddress
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import urlencode

import grpc
from google.rpc import code_pb2
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tracesieve.collector.otlp import Signal
from tracesieve.collector.otlp.errors import RequestRejectedError
from tracesieve.collector.otlp.protocol import SERVICE_NAMES
from tracesieve.collector.receivers import grpc as grpc_receiver
from tracesieve.collector.receivers import http as http_receiver
from tracesieve.schemas.config.access import ProxyConfig
from tracesieve.services.container import Services
from tracesieve.services.tokens import Permission, Token
from tracesieve.web.middleware.permissions import (
    OTLP_PATH_PATTERN,
    SIGN_IN_PATH,
    get_required_permission,
    has_permission,
)
from tracesieve.web.responses import accepts_html, build_redirect, render_error_page

SESSION_COOKIE = "tracesieve_session"
MAX_USER_NAME_LENGTH = 200
# Every process serves these paths, whatever its role.
_MONITORING_PATHS = ("/healthz", "/readyz", "/metrics")


class UnauthenticatedError(RequestRejectedError):
    http_status = 401
    grpc_code = code_pb2.UNAUTHENTICATED
    reason = "unauthenticated"


class ForbiddenError(RequestRejectedError):
    http_status = 403
    grpc_code = code_pb2.PERMISSION_DENIED
    reason = "forbidden"


class WrongProcessRoleError(RequestRejectedError):
    """The request belongs to a process with another role."""

    http_status = 404
    grpc_code = code_pb2.UNIMPLEMENTED
    reason = "wrong_process"


class AuthenticationMiddleware:
    """Rejects unauthorized HTTP requests, and sets `request.state.user` and `request.state.role` for handlers.

    If the server requires no authentication, the user is None and the role is `admin`.
    """

    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        permission = get_required_permission(request.method, scope["path"])
        rejection = self._check_process_role(scope["path"], permission)
        if self._services.requires_authentication:
            caller = self._identify_caller(request)
            request.state.user = caller.name if caller else None
            request.state.role = caller.role if caller else None
            if permission and not rejection:
                rejection = _check_permission(caller, permission)
        else:
            request.state.user = None
            request.state.role = "admin"

        if rejection:
            await self._reject_request(request, rejection)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _identify_caller(self, request: Request) -> Token | None:
        tokens = self._services.tokens
        # A proxy may send its own credentials, so an unknown secret falls through to the other methods.
        return (
            tokens.find_token(_extract_secret(request.headers))
            or _identify_proxy_user(self._services.config.access.proxy, request)
            or tokens.find_session_token(request.cookies.get(SESSION_COOKIE, ""))
        )

    def _check_process_role(self, path: str, permission: Permission | None) -> RequestRejectedError | None:
        """Return an error if this process does not serve `path`. Collectors and the web app both accept scores."""
        role = self._services.role
        if path in _MONITORING_PATHS or (permission == "ingest" and role.is_collector):
            return None
        if role.is_web_app and not OTLP_PATH_PATTERN.fullmatch(path):
            return None
        recipient = "a collector" if permission == "ingest" else "the web app"
        return WrongProcessRoleError(f"this process has the role {role.name}; send this request to {recipient}")

    def _reject_request(self, request: Request, rejection: RequestRejectedError) -> Response:
        """Return the error in the client's format: an OTLP status, JSON, a redirect to sign in, or a page."""
        path = request.scope["path"]
        if OTLP_PATH_PATTERN.fullmatch(path):
            self._services.ingest.record_rejection("logs" if path.endswith("logs") else "traces", rejection)
            response = http_receiver.build_error_response(request, rejection)
        elif not accepts_html(request) or isinstance(rejection, WrongProcessRoleError):
            response = JSONResponse({"detail": str(rejection)}, rejection.http_status)
        elif isinstance(rejection, UnauthenticatedError):
            return _build_sign_in_redirect(request)
        else:
            response = render_error_page(request, rejection.http_status, str(rejection))
        if isinstance(rejection, UnauthenticatedError):
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


class AuthenticationInterceptor(grpc.aio.ServerInterceptor):
    """Rejects gRPC calls that lack the `ingest` permission or that reach a process that is not a collector."""

    def __init__(self, services: Services) -> None:
        self._services = services

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any) -> Any:
        rejection = self._check_call(handler_call_details)
        if not rejection:
            return await continuation(handler_call_details)
        signal: Signal = "logs" if SERVICE_NAMES["logs"] in handler_call_details.method else "traces"
        self._services.ingest.record_rejection(signal, rejection)
        status_code = grpc_receiver.STATUS_CODES[rejection.grpc_code]

        async def abort_call(_: Any, context: Any) -> None:
            await context.abort(status_code, str(rejection))

        return grpc.stream_unary_rpc_method_handler(abort_call)

    def _check_call(self, call_details: Any) -> RequestRejectedError | None:
        role = self._services.role
        if not role.is_collector:
            return WrongProcessRoleError(f"this process has the role {role.name}; send spans to a collector")
        if not self._services.requires_authentication:
            return None
        secret = _extract_secret(dict(call_details.invocation_metadata))
        return _check_permission(self._services.tokens.find_token(secret), "ingest")


def _check_permission(caller: Token | None, permission: Permission) -> RequestRejectedError | None:
    if not caller:
        return UnauthenticatedError(
            f"this needs a valid token with the role {permission}, sent as `Authorization: Bearer TOKEN`. "
            "Commands read it from TRACESIEVE_TOKEN."
        )
    if not has_permission(caller.role, permission):
        return ForbiddenError(f"this needs the role {permission}, not {caller.role}")
    return None


def _build_sign_in_redirect(request: Request) -> Response:
    parameters = {}
    if request.method == "GET":
        path, query_string = request.scope["path"], request.scope["query_string"].decode("latin-1")
        parameters["next"] = f"{path}?{query_string}" if query_string else path
    return build_redirect(f"{SIGN_IN_PATH}?{urlencode(parameters)}")


def _extract_secret(headers: Mapping[str, str]) -> str:
    """Return the bearer token, the basic-auth password (Langfuse SDK) or the `x-api-key` header (LangSmith SDK)."""
    scheme, _, credentials = headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "bearer":
        return credentials
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).decode().partition(":")[2]
        except ValueError:
            return ""
    return headers.get("x-api-key", "")


def _identify_proxy_user(proxy: ProxyConfig | None, request: Request) -> Token | None:
    """Return the user that the proxy's header names, if the connection comes from a trusted proxy address."""
    if not proxy or not request.client:
        return None
    header_values = request.headers.getlist(proxy.header)
    if len(header_values) != 1:  # With two values, the proxy has appended its own to one that the client sent.
        return None
    peer_address = ipaddress.ip_address(request.client.host)
    peer_address = getattr(peer_address, "ipv4_mapped", None) or peer_address
    if not any(peer_address in network for network in proxy.addresses):
        return None
    # Starlette decodes headers as Latin-1, but proxies send user names as UTF-8.
    user_name = header_values[0].encode("latin-1").decode(errors="replace").strip()
    if not 0 < len(user_name) <= MAX_USER_NAME_LENGTH:
        return None
    is_admin = user_name.lower() in map(str.lower, proxy.admins)
    return Token(user_name, "admin" if is_admin else "review")
