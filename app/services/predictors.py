"""Reports the state of the failure predictors."""

from tracesieve.schemas.predictor import PredictorStatus
from tracesieve.services.container import Services


def list_predictors(services: Services) -> list[PredictorStatus]:
    """Return the status of each service and family that has labels, ordered by name."""
    predictors = services.store.predictors.list_predictors()
    return [predictors[key].status for key in sorted(predictors) if predictors[key].status.label_count]
