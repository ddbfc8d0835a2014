"""Endpoints that turn stored runs into fixtures."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.coverage import CoveringFixture, SuiteCoverage
from tracesieve.schemas.fixture_draft import FixtureDraft, FixtureDraftOptions
from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.services import fixtures
from tracesieve.services.fixture_examples import ExampleQuery, find_topic_examples
from tracesieve.services.issue_fixtures import record_fixture
from tracesieve.services.suite_coverage import compute_coverage
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1/fixtures", tags=["fixtures"])

MAX_FIXTURE_LENGTH = 5_000_000
MAX_BATCHED_DRAFTS = 100
MAX_SUITE_FIXTURES = 10_000
MAX_DEDUPLICATED_TRACES = 5000


class BuildDraftRequest(FixtureDraftOptions):
    trace_id: str


class BuildDraftsRequest(StrictModel):
    drafts: list[BuildDraftRequest] = Field(max_length=MAX_BATCHED_DRAFTS)


class ValidateDraftRequest(StrictModel):
    trace_id: str
    yaml: str = Field(max_length=MAX_FIXTURE_LENGTH)


class GroupDuplicatesRequest(StrictModel):
    trace_ids: list[str] = Field(max_length=MAX_DEDUPLICATED_TRACES)


class CoverageRequest(StrictModel):
    fixtures: list[CoveringFixture] = Field(max_length=MAX_SUITE_FIXTURES)
    selection: TraceSelection = Field(default_factory=TraceSelection)


@router.post("/draft")
def build_draft(body: BuildDraftRequest, services: AppServices) -> FixtureDraft:
    """Build a sanitized fixture from a stored run. Only its file name is stored, under the run's issue."""
    draft = fixtures.build_draft(services, body.trace_id, body)
    _record_draft(services, body.trace_id, draft)
    return draft


@router.post("/drafts")
def build_drafts(body: BuildDraftsRequest, services: AppServices) -> list[FixtureDraft]:
    """Build several fixtures, which is cheaper than one request for each. An error becomes the draft's `problem`."""
    drafts = fixtures.build_drafts(services, [(request.trace_id, request) for request in body.drafts])
    for request, draft in zip(body.drafts, drafts, strict=True):
        _record_draft(services, request.trace_id, draft)
    return drafts


@router.post("/check")
def validate_draft(body: ValidateDraftRequest, services: AppServices) -> FixtureDraft:
    """Check that an edited fixture is valid, has no personal data, and gives the recorded run the same verdict."""
    return fixtures.validate_draft(services, body.trace_id, body.yaml)


@router.post("/fold")
def group_duplicates(body: GroupDuplicatesRequest, services: AppServices) -> list[list[str]]:
    """Return the trace ids in one group for each issue."""
    return fixtures.group_duplicate_traces(services, body.trace_ids)


@router.get("/examples")
def list_examples(query: Annotated[ExampleQuery, Query()], services: AppServices) -> dict[str, list[str]]:
    """Return the trace ids of a few correct runs for each topic."""
    return find_topic_examples(services, query)


@router.post("/coverage")
def get_coverage(body: CoverageRequest, services: AppServices) -> SuiteCoverage:
    """Return the topics and open issues that none of the fixtures covers. Nothing is stored."""
    return compute_coverage(services, body.fixtures, body.selection)


def _record_draft(services: AppServices, trace_id: str, draft: FixtureDraft) -> None:
    if not draft.problem and not draft.expects_recorded:
        record_fixture(services, trace_id, draft.filename)
