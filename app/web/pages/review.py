"""The review queue's pages and the decision form."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Request, Response

from tracesieve.common.errors import UserError
from tracesieve.common.time_units import SECONDS_PER_DAY
from tracesieve.presentation.environment import build_url
from tracesieve.schemas.review import DecisionRequest, ReviewStatus
from tracesieve.services.audit_blinding import list_blinded_items
from tracesieve.services.container import Services
from tracesieve.services.errors import NotFoundError
from tracesieve.services.review import add_issue_titles, choose_item_run, find_next_open_item, record_decision
from tracesieve.services.traces import get_summaries, load_run
from tracesieve.web.dependencies import AppServices, get_authenticated_user
from tracesieve.web.pages.routing import REVIEWER_COOKIE, FormFields, PageNumber, create_page_router, get_reviewer_name
from tracesieve.web.pages.trace_detail import render_trace_page
from tracesieve.web.responses import build_redirect, render_page

router = create_page_router()

ITEMS_PER_PAGE = 100
LABEL_FIELD_PREFIX = "label:"
REVIEWER_COOKIE_MAX_AGE_SECONDS = 365 * SECONDS_PER_DAY


@router.get("/review")
def show_queue(
    request: Request, services: AppServices, status: ReviewStatus = "open", page_number: PageNumber = 1
) -> Response:
    items = [item for item in list_blinded_items(services, get_reviewer_name(request)) if item.status == status]
    page_items = items[(page_number - 1) * ITEMS_PER_PAGE : page_number * ITEMS_PER_PAGE]
    return render_page(
        request,
        "review.html",
        status=status,
        items=add_issue_titles(services, page_items),
        total=len(items),
        summaries=get_summaries(services, [item.trace_ids[0] for item in page_items if item.trace_ids]),
        page_number=page_number,
        has_next_page=len(items) > page_number * ITEMS_PER_PAGE,
    )


@router.get("/review/{item_id}")
def show_item(
    request: Request,
    services: AppServices,
    item_id: str,
    run_number: Annotated[int | None, Query(alias="run", ge=1)] = None,
    page_number: PageNumber = 1,
) -> Response:
    """Show one of the item's runs, with the queue's navigation."""
    reviewer = get_reviewer_name(request)
    items = list_blinded_items(services, reviewer)
    item = next((item for item in items if item_id in (item.id, *item.former_ids)), None)
    if item is None or (run_number or 1) > len(item.trace_ids):
        raise NotFoundError("this item is no longer in the review queue.")
    run_number = run_number or item.trace_ids.index(choose_item_run(item, reviewer)) + 1
    return render_trace_page(
        request,
        services,
        load_run(services, item.trace_ids[run_number - 1]),
        page_number,
        add_issue_titles(services, [item])[0],
        run_number=run_number,
        open_item_count=sum(queued_item.status == "open" for queued_item in items),
        next_item=find_next_open_item(items, item_id, reviewer),
    )


@router.post("/traces/{trace_id}/decision")
def submit_decision(request: Request, services: AppServices, trace_id: str, form: FormFields) -> Response:
    """Store the decision, and go on to the fixture editor, the queue's next run or the trace, as the form asks."""
    decision_request = _parse_decision_form(form)
    try:
        decision = record_decision(services, trace_id, decision_request, get_authenticated_user(request))
    except UserError as error:
        return _render_unsaved_decision(request, services, trace_id, decision_request, str(error))
    if form.get("next") == "fixture":
        next_path = f"/traces/{trace_id}/fixture"
    elif "item" in form:
        items = list_blinded_items(services, decision.reviewer)
        # An item with further runs that wait, such as a critical one after "no fault", is not left.
        unfinished_item = find_next_open_item(
            [item for item in items if item.id == form["item"]], "", decision.reviewer
        )
        next_item = unfinished_item or find_next_open_item(items, form["item"], decision.reviewer)
        next_path = f"/review/{quote(next_item.id)}" if next_item else "/review"
    else:
        next_path = f"/traces/{trace_id}"
    response = build_redirect(build_url(next_path, saved=trace_id))
    response.set_cookie(
        REVIEWER_COOKIE, quote(decision.reviewer), REVIEWER_COOKIE_MAX_AGE_SECONDS, httponly=True, samesite="lax"
    )
    return response


def _render_unsaved_decision(
    request: Request, services: Services, trace_id: str, decision_request: DecisionRequest, problem: str
) -> Response:
    """Show the form again with what was entered, beside the reviewer's saved decision if there is one."""
    stored_run = load_run(services, trace_id)
    reviewer = (get_authenticated_user(request) or decision_request.reviewer or "").strip()
    return render_page(
        request,
        "decision_conflict.html",
        409,
        problem=problem,
        stored_run=stored_run,
        run=stored_run.run,
        item={"id": decision_request.item} if decision_request.item else None,
        reviewer=reviewer,
        reviewer_decision=decision_request,
        saved_decision=next((decision for decision in stored_run.decisions if decision.reviewer == reviewer), None),
        is_blinded=True,
    )


def _parse_decision_form(form: dict[str, str]) -> DecisionRequest:
    fields = {name: form[name] for name in ("fault", "note", "reviewer", "item", "replaces_ns") if name in form}
    labels = {
        name.removeprefix(LABEL_FIELD_PREFIX): value
        for name, value in form.items()
        if name.startswith(LABEL_FIELD_PREFIX) and value
    }
    return DecisionRequest.model_validate({**fields, "labels": labels})
