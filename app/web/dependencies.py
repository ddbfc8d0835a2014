"""FastAPI dependencies and request accessors that the API and the pages share."""

from typing import Annotated

from fastapi import Depends, Path, Request

from tracesieve.schemas.summary import StoredRun
from tracesieve.services.container import Services
from tracesieve.services.traces import load_run


async def _get_services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


AppServices = Annotated[Services, Depends(_get_services)]


def _load_requested_run(
    services: AppServices, trace_id: Annotated[str, Path(description="32 hex digits.")]
) -> StoredRun:
    return load_run(services, trace_id)


RequestedRun = Annotated[StoredRun, Depends(_load_requested_run)]
"""The run that the path parameter `trace_id` identifies."""


def get_authenticated_user(request: Request) -> str | None:
    """Return the caller's name, or None if the caller is anonymous or the server requires no authentication."""
    return getattr(request.state, "user", None)


def has_admin_role(request: Request) -> bool:
    """Return whether the caller is an admin, as every caller is if the server requires no authentication."""
    return bool(request.state.role == "admin")
