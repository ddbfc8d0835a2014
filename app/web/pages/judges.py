"""The judges page, the page for trying a rubric, and the sampling policy page."""

from typing import Any

from fastapi import Request, Response
from pydantic import RootModel

from tracesieve.common.errors import UserError
from tracesieve.common.yaml_loader import parse_yaml
from tracesieve.presentation.judge_charts import build_agreement_chart, build_spend_chart
from tracesieve.schemas.judge_trial import (
    DEFAULT_TRIAL_RUNS,
    MAX_EXAMPLES,
    MAX_TRIAL_RUNS,
    JudgeTrial,
    JudgeTrialRequest,
)
from tracesieve.schemas.pseudonym import BUILT_IN_ENTITY_TYPES
from tracesieve.services.judge_trials import format_options, get_rubric, try_judge
from tracesieve.services.judges import build_judge_report, list_idle_judges
from tracesieve.services.predictors import list_predictors
from tracesieve.services.redaction_counts import build_redaction_report
from tracesieve.services.sampling_report import build_policy_report
from tracesieve.web.dependencies import AppServices, has_admin_role
from tracesieve.web.pages.routing import FormFields, create_page_router, parse_query_params
from tracesieve.web.responses import render_page

router = create_page_router()


@router.get("/judges")
def show_judges(request: Request, services: AppServices) -> Response:
    report = build_judge_report(services)
    return render_page(
        request,
        "judges.html",
        calibrations=[(calibration, build_agreement_chart(calibration)) for calibration in report.calibrations],
        predictors=list_predictors(services),
        idle_judges=list_idle_judges(services, report),
        spend=report.spend,
        spent_today=report.spent_today,
        spend_chart=build_spend_chart({spend.day: (spend.cost, spend.calls) for spend in report.spend}),
        daily_budget=services.config.judging.daily_budget,
    )


@router.get("/judges/{judge}/try")
def show_trial_form(request: Request, services: AppServices, judge: str) -> Response:
    return _render_trial_page(request, judge, {"rubric": format_options(get_rubric(services, judge))})


@router.post("/judges/{judge}/try")
def submit_trial(request: Request, services: AppServices, judge: str, form: FormFields) -> Response:
    """Run the trial, and show the form again with its result or with the reason that it could not run."""
    try:
        rubric = parse_yaml(form.get("rubric", "").encode(), RootModel[dict[str, Any]], "rubric").root
        trial = try_judge(services, parse_query_params(JudgeTrialRequest, {**form, "judge": judge, "rubric": rubric}))
    except UserError as error:
        return _render_trial_page(request, judge, form, problem=str(error))
    return _render_trial_page(request, judge, form, trial)


def _render_trial_page(
    request: Request, judge: str, form: dict[str, str], trial: JudgeTrial | None = None, problem: str = ""
) -> Response:
    return render_page(
        request,
        "judge_trial.html",
        400 if problem else 200,
        judge=judge,
        rubric_yaml=form.get("rubric", ""),
        example_count=form.get("example_count", 0),
        limit=form.get("limit", DEFAULT_TRIAL_RUNS),
        max_examples=MAX_EXAMPLES,
        max_runs=MAX_TRIAL_RUNS,
        may_run=has_admin_role(request),
        trial=trial,
        config_yaml=format_options([trial.config]) if trial else "",
        problem=problem,
    )


@router.get("/policy")
def show_policy(request: Request, services: AppServices) -> Response:
    return render_page(
        request,
        "policy.html",
        policy=build_policy_report(services),
        redactions=build_redaction_report(services),
        entity_types=BUILT_IN_ENTITY_TYPES,
    )
