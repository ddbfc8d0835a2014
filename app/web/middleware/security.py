"""Defends against attacks through a browser: DNS rebinding, cross-site request forgery and injected markup."""

import ipaddress
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracesieve.services.container import Services

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
]
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_HEALTH_CHECK_PATHS = ("/readyz", "/healthz")
_HOST_HEADER_PATTERN = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+?)\.?)(?::[0-9]*)?")
_LOOPBACK_HOST_GLOBS = ("localhost", "*.localhost")
_PRIVATE_HOST_GLOBS = ("*.internal", "*.svc", "*.cluster.local")  # These cannot be registered in public DNS.


class BrowserSecurityMiddleware:
    """Adds security headers, and rejects untrusted host names and cross-site requests that change state.

    A server that requires authentication accepts any host name, because a DNS-rebinding page has no credentials.
    """

    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, path = Headers(scope=scope), scope["path"]
        is_from_exporter = path.startswith("/v1/") and "origin" not in headers
        if is_from_exporter or path in _HEALTH_CHECK_PATHS:
            await self._app(scope, receive, send)
            return
        # The Back button shows a `no-cache` page without asking the server, even after signing out.
        page_policy = b"no-store" if self._services.requires_authentication else b"private, no-cache"
        cache_header = (b"cache-control", b"no-cache" if path.startswith("/static/") else page_policy)

        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_SECURITY_HEADERS, cache_header]
            await send(message)

        rejection_reason = self._find_rejection_reason(scope, headers)
        responder = JSONResponse({"detail": rejection_reason}, 403) if rejection_reason else self._app
        await responder(scope, receive, send_with_security_headers)

    def _find_rejection_reason(self, scope: Scope, headers: Headers) -> str | None:
        host = headers.get("host", "localhost").lower()
        allowed_hosts = self._services.config.access.allowed_hosts
        if not self._services.requires_authentication and not is_trusted_host(host, scope["server"][0], allowed_hosts):
            return "this server does not accept this host name. Add it to `access.allowed_hosts`, or set tokens."
        if scope["method"] not in _SAFE_METHODS and _is_cross_site(headers, host):
            return "cross-site requests that change state are not allowed."
        return None


def is_trusted_host(host: str, local_address: str, allowed_hosts: Sequence[str]) -> bool:
    """Return False for a host name that a third party's DNS could resolve to this server.

    Args:
        host: The lower-case `Host` header, with an optional port.
        local_address: The IP address on which the server accepted the connection. If it is not a loopback address,
            single-label and cluster-internal names, such as those of containers, are trusted too.
        allowed_hosts: Further trusted names, as glob patterns.
    """
    match = _HOST_HEADER_PATTERN.fullmatch(host)
    if not match:
        return False
    host_name = match["ipv6"] or match["name"]
    if _parse_ip_address(host_name) or _matches_any_glob(host_name, (*_LOOPBACK_HOST_GLOBS, *allowed_hosts)):
        return True
    local_ip = _parse_ip_address(local_address)
    is_private_name = "." not in host_name or _matches_any_glob(host_name, _PRIVATE_HOST_GLOBS)
    return is_private_name and local_ip is not None and not local_ip.is_loopback


def _matches_any_glob(host_name: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(host_name, glob.lower()) for glob in globs)


def _parse_ip_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _is_cross_site(headers: Headers, host: str) -> bool:
    """Browsers always send `Origin`, and `Sec-Fetch-Site` over HTTPS or loopback. Other clients send neither."""
    if fetch_site := headers.get("sec-fetch-site"):
        return fetch_site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].lower().partition("://")[2] != host
