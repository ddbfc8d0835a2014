"""The endpoint for redaction counts."""

from fastapi import APIRouter

from tracesieve.services.redaction_counts import RedactionReport, build_redaction_report
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1", tags=["redaction"])


@router.get("/redactions")
def get_redaction_counts(services: AppServices) -> RedactionReport:
    """Return the number of replaced values of each type. The counts may be a few seconds old."""
    return build_redaction_report(services)
