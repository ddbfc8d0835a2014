"""The permission that each request requires.

By default, a read requires the `review` role and any other request requires `admin`.
"""

import re

from tracesieve.collector.receivers.http import PATH_PREFIXES
from tracesieve.services.tokens import Permission

OTLP_PATH_PATTERN = re.compile(f"(?:{'|'.join(PATH_PREFIXES)})/v1/(?:traces|logs|metrics)")
ADMIN_PREFIX = "/api/v1/admin"
MCP_PATH = "/mcp"
SIGN_IN_PATH = "/sign-in"
_EXTERNAL_SCORES_PATH = "/api/v1/scores"
_PUBLIC_PATH_PATTERN = re.compile(rf"/healthz|/readyz|{SIGN_IN_PATH}|/sign-out|/static/.*")
_REVIEWER_POST_PATH_PATTERN = re.compile(
    r"""/api/v1/(?:search | decisions | topics/match
    | fixtures/(?:drafts?|check|fold|coverage) | traces/[^/]+/decisions | alerts/[^/]+/(?:resolve|reopen))
    | /traces/(?:search | [^/]+/(?:decision|fixture)) | /alerts/[^/]+/(?:resolve|reopen)
    | (?:/api/v1)?/issues/[^/]+/(?:status|fixtures)""",
    re.VERBOSE,
)


def get_required_permission(method: str, path: str) -> Permission | None:
    """Return the permission that the request requires, or None if the path is public."""
    if OTLP_PATH_PATTERN.fullmatch(path) or (method, path) == ("POST", _EXTERNAL_SCORES_PATH):
        return "ingest"
    if _PUBLIC_PATH_PATTERN.fullmatch(path):
        return None
    if path.startswith(ADMIN_PREFIX):
        return "admin"
    if path == MCP_PATH:  # The endpoint offers its write tools only to an admin.
        return "review"
    if method in ("GET", "HEAD") or (method == "POST" and _REVIEWER_POST_PATH_PATTERN.fullmatch(path)):
        return "review"
    return "admin"


def has_permission(role: Permission, required_permission: Permission) -> bool:
    return role in (required_permission, "admin")
