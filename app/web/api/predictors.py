"""The endpoint for the state of the failure predictors."""

from fastapi import APIRouter

from tracesieve.schemas.predictor import PredictorStatus
from tracesieve.services import predictors
from tracesieve.web.dependencies import AppServices

router = APIRouter(prefix="/api/v1", tags=["predictors"])


@router.get("/predictors")
def list_predictors(services: AppServices) -> dict[str, list[PredictorStatus]]:
    """Return in `predictors` the result of the latest training for each service and family that has labels."""
    return {"predictors": predictors.list_predictors(services)}
