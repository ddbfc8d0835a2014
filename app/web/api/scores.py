"""The endpoint for scores from other systems, such as user feedback and business outcomes."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from tracesieve.schemas.score import Score
from tracesieve.services.external_scores import ExternalScore, ExternalScoreBatch, StoredScores, add_external_scores
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1", tags=["scores"])


def _parse_body(body: Any, _: ValidatorFunctionWrapHandler) -> ExternalScore | ExternalScoreBatch:
    """Validate `body` as one of the two forms, so that an error does not list the failures of both."""
    if isinstance(body, list):
        body = {"scores": body}
    is_batch = isinstance(body, dict) and "scores" in body
    return (ExternalScoreBatch if is_batch else ExternalScore).model_validate(body)


@router.post("/scores")
def add_scores(
    body: Annotated[ExternalScore | ExternalScoreBatch, WrapValidator(_parse_body), Body()], services: AppServices
) -> Score | StoredScores:
    """Add one score, or a batch of them, to traces or sessions. A batch is a list, or an object with `scores`.

    The response is sent once the scores have been redacted and written to disk.
    """
    if isinstance(body, ExternalScoreBatch):
        return add_external_scores(services, body.scores)
    return add_external_scores(services, [body]).scores[0]
