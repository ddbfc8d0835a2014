"""Endpoints for the judges' calibration and cost, and for trying a rubric."""

from typing import Any

from fastapi import APIRouter

from tracesieve.schemas.judge_trial import JudgeTrial, JudgeTrialRequest
from tracesieve.services import judge_trials
from tracesieve.services.judges import JudgeReport, build_judge_report
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1", tags=["judges"])


@router.get("/judges")
def get_judge_report(services: AppServices) -> JudgeReport:
    """Return one calibration for each version of each judge, and the spend of each UTC day."""
    return build_judge_report(services)


@router.get("/judges/{judge}/rubric")
def get_rubric(services: AppServices, judge: str) -> dict[str, Any]:
    """Return a judge's rubric, with its built-in criteria spelled out. It has no criteria for a new name."""
    return judge_trials.get_rubric(services, judge)


@router.post("/judges/try")
def try_judge(services: AppServices, body: JudgeTrialRequest) -> JudgeTrial:
    """Try a rubric on the labelled runs, beside the current version. Its calls count against the daily budget."""
    return judge_trials.try_judge(services, body)
