"""The endpoint for services whose records are not understood."""

from dataclasses import dataclass

from fastapi import APIRouter

from tracesieve.services.sender_problems import SenderProblem, find_sender_problems
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1", tags=["operations"])


@dataclass
class SenderReport:
    problems: list[SenderProblem]


@router.get("/senders")
def get_sender_problems(services: AppServices) -> SenderReport:
    """Return each service whose latest traces have no messages, have no tool arguments or make no run."""
    return SenderReport(find_sender_problems(services.store))
