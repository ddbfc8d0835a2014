"""The endpoint for the sampling policy."""

from fastapi import APIRouter

from tracesieve.services.sampling_report import PolicyReport, build_policy_report
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1", tags=["sampling"])


@router.get("/policy")
def get_policy(services: AppServices) -> PolicyReport:
    """Return a description of the policy, today's judge spend, and the runs that each rule kept and sent to judges."""
    return build_policy_report(services)
