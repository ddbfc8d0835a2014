"""Applies a trained predictor to a run, and explains the result."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracesieve.learning.predictor.features import GROUP_SHARES, HashedFeatures, RunFeatures, hash_features
from tracesieve.schemas.predictor import Predictor

Floats = NDArray[np.float64]

_PROBABILITY_DIGITS = 4
_MAX_LOG_ODDS = 9.0  # Rounding then gives neither 0 nor 1.
_MAX_EVIDENCE_COUNT = 3
_MAX_QUOTED_FEATURES = 3
_MAX_QUOTE_LENGTH = 100
# A group is evidence if it adds this much to the log odds, compared with a typical run that passed.
_MIN_EVIDENCE_LOG_ODDS = 0.4
_EVIDENCE_TEMPLATES = {
    "ending": "The conversation ends like failed runs: {quotes}",
    "conversation": "The conversation has words of failed runs: {quotes}",
    "results": "The last tool results have words of failed runs: {quotes}",
    "steps": "As in failed runs, {statements}",
    "writes": "Its writes are more like those of failed runs than of runs that passed",
    "writes_by_value": "Among runs with the same argument values, its writes are more like those that failed",
}


class Prediction(NamedTuple):
    """A calibrated failure probability, and sentences on what raised it, strongest first."""

    probability: float
    evidence: list[str]


def predict_failure(predictor: Predictor, trace_id: str, features: RunFeatures) -> Prediction:
    """Return the prediction for a run.

    Args:
        predictor: An active predictor.
        trace_id: The run's id. A training run gets its held-out probability, so that its own label does not show.
        features: The run's features.
    """
    parameters = predictor.parameters
    assert parameters is not None, "predictor must be active"
    hashed = hash_features(features)
    known_hashes = np.frombuffer(parameters.feature_hashes, "<u4")
    indexes = np.searchsorted(known_hashes, hashed.hashes).clip(max=len(known_hashes) - 1)
    is_known = known_hashes[indexes] == hashed.hashes
    inverse_frequencies = np.frombuffer(parameters.inverse_frequencies, "<f4")[indexes].astype(float)
    values = scale_features(np.where(is_known, inverse_frequencies, parameters.unseen_inverse_frequency), hashed.groups)
    contributions = values * np.frombuffer(parameters.weights, "<f4")[indexes] * is_known
    probability = predictor.held_out_probabilities.get(trace_id)
    if probability is None:
        probability = to_probability(parameters.slope * float(contributions.sum()) + parameters.intercept)
    group_sums = np.bincount(hashed.groups, contributions, len(GROUP_SHARES))
    group_log_odds = parameters.slope * (group_sums - parameters.group_baselines)
    groups = [group for group in np.argsort(-group_log_odds) if group_log_odds[group] >= _MIN_EVIDENCE_LOG_ODDS]
    sentences = (_describe_group(int(group), hashed, contributions) for group in groups[:_MAX_EVIDENCE_COUNT])
    return Prediction(probability, list(filter(None, sentences)))


def scale_features(inverse_frequencies: Floats, groups: NDArray[np.intp]) -> Floats:
    """Scale one run's features, so that the squares of each of its `groups` sum to that group's share."""
    squared_norms = np.bincount(groups, inverse_frequencies**2, len(GROUP_SHARES))
    values: Floats = inverse_frequencies * np.sqrt(GROUP_SHARES / squared_norms.clip(min=1e-12))[groups]
    return values


def to_probability(log_odds: float) -> float:
    return round(1 / (1 + math.exp(-min(_MAX_LOG_ODDS, max(-_MAX_LOG_ODDS, log_odds)))), _PROBABILITY_DIGITS)


def _describe_group(group: int, hashed: HashedFeatures, contributions: Floats) -> str | None:
    template = _EVIDENCE_TEMPLATES[RunFeatures._fields[group]]
    if "{" not in template:
        return template
    (indexes,) = np.nonzero((hashed.groups == group) & (contributions > 0))
    strongest = indexes[np.argsort(-contributions[indexes])[: 2 * _MAX_QUOTED_FEATURES]]
    names = [hashed.names[index].decode(errors="replace")[:_MAX_QUOTE_LENGTH] for index in strongest]
    names = [name for name in names if not any(name != other and name in other for other in names)]
    del names[_MAX_QUOTED_FEATURES:]
    quotes = ", ".join(f"“{name}”" for name in names)
    return template.format(quotes=quotes, statements="; ".join(names)) if names else None
