"""Endpoints for erasure, backup, restore, repair and the diagnostic checks of the store and the config."""

import tempfile
from typing import Annotated

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field, StringConstraints

from tracesieve.schemas.base import StrictModel
from tracesieve.services import backup, erasure, repair
from tracesieve.services.integrity import check_integrity
from tracesieve.services.live_config import ConfigReport
from tracesieve.services.storage import describe_store
from tracesieve.web.api.fields import TraceId
from tracesieve.web.dependencies import AppServices
from tracesieve.web.middleware.permissions import ADMIN_PREFIX

router = APIRouter(prefix=ADMIN_PREFIX, tags=["admin"])


class ErasurePreviewRequest(StrictModel):
    subject: erasure.ErasureSubject
    value: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
    """A value that identifies a person, a session id or a trace id."""
    exact: bool = False
    """Match only the traces that contain the value, and not the person's linked identifiers or other turns."""


class ErasureRequest(StrictModel):
    trace_ids: list[TraceId] = Field(min_length=1)
    """The trace ids that a preview returned."""


@router.post("/erase/preview")
def preview_erasure(body: ErasurePreviewRequest, services: AppServices) -> erasure.ErasurePreview:
    """Find the traces to erase, without changing anything. It uses POST to keep the value out of the URL."""
    return erasure.preview_erasure(services, body.subject, body.value, exact=body.exact)


@router.post("/erase")
def erase_traces(body: ErasureRequest, services: AppServices) -> erasure.ErasureResult:
    """Erase traces. The response is sent once they have been removed from every table and from disk."""
    return erasure.erase_traces(services, body.trace_ids)


@router.get("/backup", response_class=StreamingResponse)
def download_backup(
    services: AppServices, allow_incomplete: bool = False, erasures_only: bool = False
) -> StreamingResponse:
    """Stream everything except the pseudonym key, as gzipped JSON lines."""
    chunks = backup.stream_backup(services, allow_incomplete=allow_incomplete, erasures_only=erasures_only)
    return StreamingResponse(chunks, media_type="application/gzip")


@router.post("/restore")
async def restore_backup(request: Request, services: AppServices, merge: bool = False) -> dict[str, int]:
    """Restore the backup in the request body, and return its row count by table."""
    with tempfile.TemporaryFile() as backup_file:
        async for chunk in request.stream():
            backup_file.write(chunk)
        return await run_in_threadpool(backup.restore_backup, services, backup_file, merge)


@router.post("/repair")
def repair_store(services: AppServices, dry_run: bool = False) -> dict[str, list[str]]:
    """Delete what cannot be read, and return the `problems` that were found. With `dry_run`, only find them."""
    return {"problems": check_integrity(services.store) if dry_run else repair.repair_store(services)}


@router.get("/store")
def check_store(services: AppServices) -> dict[str, str]:
    """Run the store check of `tracesieve doctor`, which cannot open an embedded store that a server is using."""
    return {"found": describe_store(services.store)}


@router.get("/config")
def get_config_status(services: AppServices) -> ConfigReport:
    """Return why the last edit of the config file was rejected, and the changed sections that need a restart."""
    return services.live_config.build_report()
