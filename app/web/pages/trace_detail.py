"""The pages of one trace: its conversation, its spans and the fixture editor."""

from typing import Any

from fastapi import Request, Response

from tracesieve.common.errors import UserError
from tracesieve.presentation.transcript import Transcript, build_content_renderer
from tracesieve.presentation.waterfall import build_waterfall
from tracesieve.schemas.fixture_draft import FixtureDraft, FixtureDraftOptions
from tracesieve.schemas.review import ReviewItem
from tracesieve.schemas.run import Run
from tracesieve.schemas.summary import StoredRun
from tracesieve.services.audit_blinding import is_under_audit, remove_judge_scores
from tracesieve.services.container import Services
from tracesieve.services.fixtures import apply_outcome, build_draft, validate_draft
from tracesieve.services.issue_fixtures import record_fixture
from tracesieve.services.scorers import list_scorer_statuses
from tracesieve.services.topics import get_topic_labels
from tracesieve.services.traces import get_scored_summary, load_span
from tracesieve.web.dependencies import AppServices, RequestedRun
from tracesieve.web.pages.routing import (
    FormFields,
    PageNumber,
    create_page_router,
    get_reviewer_name,
    parse_query_params,
)
from tracesieve.web.responses import build_download, render_page

router = create_page_router()


@router.get("/traces/{trace_id}")
def show_trace(
    request: Request, services: AppServices, stored_run: RequestedRun, page_number: PageNumber = 1
) -> Response:
    return render_trace_page(request, services, stored_run, page_number)


def render_trace_page(
    request: Request,
    services: Services,
    stored_run: StoredRun,
    page_number: int,
    item: ReviewItem | None = None,
    **context: Any,
) -> Response:
    """Render a trace. On an audited run, judges' scores are hidden until this reviewer has decided.

    Args:
        request: The current request.
        services: The server's components.
        stored_run: The trace to show.
        page_number: The one-based page of the transcript. A number beyond the end selects the last page.
        item: The review item through which the trace was opened, if any.
        **context: Further template variables, for the queue's navigation.
    """
    run, reviewer = stored_run.run, get_reviewer_name(request)
    reviewer_decision = next((decision for decision in stored_run.decisions if decision.reviewer == reviewer), None)
    is_blinded = reviewer_decision is None and is_under_audit(services, run.trace_id, item)
    scores = remove_judge_scores(stored_run.scores) if is_blinded else stored_run.scores
    transcript = Transcript(run, scores)
    summary = get_scored_summary(stored_run)
    page_number = min(page_number, transcript.page_count)
    return render_page(
        request,
        "trace.html",
        stored_run=stored_run,
        run=run,
        summary=summary,
        topic_labels=get_topic_labels(services, [summary.topic]) if summary and summary.topic else {},
        scores=scores,
        skipped_scorers=[status for status in list_scorer_statuses(services, stored_run) if not status.ran],
        transcript=transcript,
        steps=transcript.get_page(page_number),
        page_number=page_number,
        bars=build_waterfall(stored_run.spans, run),
        failed_span_ids={span_id for score in scores if score.verdict == "fail" for span_id in score.span_ids},
        renderer=build_content_renderer([run]),
        reviewer=reviewer,
        reviewer_decision=reviewer_decision,
        is_blinded=is_blinded,
        item=item,
        **context,
    )


@router.get("/traces/{trace_id}/spans/{span_id}")
def show_span(request: Request, services: AppServices, trace_id: str, span_id: str) -> Response:
    span_with_logs = load_span(services, trace_id, span_id)
    return render_page(request, "span.html", span=span_with_logs.span, logs=span_with_logs.logs)


@router.get("/traces/{trace_id}/fixture")
def preview_fixture(request: Request, services: AppServices, stored_run: RequestedRun) -> Response:
    options = parse_query_params(FixtureDraftOptions, request.query_params)
    return _render_fixture_editor(request, stored_run.run, build_draft(services, stored_run.run.trace_id, options))


@router.post("/traces/{trace_id}/fixture")
def download_fixture(request: Request, services: AppServices, stored_run: RequestedRun, form: FormFields) -> Response:
    """Return the edited fixture as a file. If it is invalid, or only a check was requested, show the editor again."""
    try:
        fixture_yaml = apply_outcome(form.get("yaml", ""), form.get("facts", ""), form.get("writes", ""))
    except UserError as error:
        draft = FixtureDraft(yaml=form.get("yaml", ""), problem=str(error))
        return _render_fixture_editor(request, stored_run.run, draft, is_revalidated=True, outcome_fields=form)
    draft = validate_draft(services, stored_run.run.trace_id, fixture_yaml)
    if draft.problem or "check" in form:
        return _render_fixture_editor(request, stored_run.run, draft, is_revalidated=True)
    record_fixture(services, stored_run.run.trace_id, draft.filename)
    return build_download(draft.yaml, draft.filename, "application/yaml")


def _render_fixture_editor(
    request: Request,
    run: Run,
    draft: FixtureDraft,
    is_revalidated: bool = False,
    outcome_fields: dict[str, str] | None = None,
) -> Response:
    turns = [message.text for message in run.messages if message.role == "user" and not message.delegated]
    return render_page(
        request,
        "fixture.html",
        run=run,
        draft=draft,
        turns=turns,
        is_revalidated=is_revalidated,
        outcome_fields=outcome_fields or {},
    )
