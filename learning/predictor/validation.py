"""Measures held-out predictions: their AUROC, the AUROC that chance reaches, and their calibration."""

import numpy as np
from numpy.typing import NDArray

from tracesieve.learning.predictor.model import Floats

_PERMUTATION_COUNT = 300
# One-sided, about one in 200 for a normal distribution.
_REQUIRED_Z_SCORE = 2.6
_NEWTON_STEPS = 30


def compute_auroc(scores: Floats, failed: Floats, weights: Floats) -> float:
    """Return the weighted probability that a failed run has a higher score than one that passed. A tie counts half.

    Args:
        scores: Each run's score.
        failed: 1 for a run that failed, and 0 for one that passed.
        weights: Each run's sampling weight.
    """
    ranks = np.unique(scores, return_inverse=True)[1]
    failed_weights, passed_weights = np.bincount(ranks, weights * failed), np.bincount(ranks, weights * (1 - failed))
    pair_weight = failed_weights.sum() * passed_weights.sum()
    ordered_weight = failed_weights @ (np.cumsum(passed_weights) - passed_weights / 2)
    return float(ordered_weight / pair_weight) if pair_weight else 0.5


def compute_chance_auroc(held_out_map: Floats, failed: Floats, weights: Floats, sessions: NDArray[np.intp]) -> float:
    """Return the cross-validated AUROC that labels unrelated to the runs rarely exceed.

    Labels are permuted between whole sessions, because the turns of one session are not independent.

    Args:
        held_out_map: The matrix that maps labels to held-out scores.
        failed: 1 for a run that failed, and 0 for one that passed.
        weights: Each run's sampling weight.
        sessions: Each run's session, numbered from 0.
    """
    rng = np.random.default_rng(0)
    order = np.argsort(sessions, kind="stable")
    sizes = np.bincount(sessions)
    starts = np.cumsum(sizes) - sizes
    turn_indexes = np.argsort(order) - starts[sessions]
    source_sessions = np.array([rng.permutation(len(sizes))[sessions] for _ in range(_PERMUTATION_COUNT)])
    permuted = failed[order[starts[source_sessions] + turn_indexes % sizes[source_sessions]]]
    scores = permuted @ held_out_map.T
    aurocs = [compute_auroc(*pair, weights) for pair in zip(scores, permuted, strict=True)]
    return float(np.mean(aurocs) + _REQUIRED_Z_SCORE * np.std(aurocs))


def fit_calibration(scores: Floats, failed: Floats, weights: Floats) -> tuple[float, float]:
    """Return the slope and intercept that map `scores` to log odds, by Platt's method with sampling `weights`."""
    failure_count = failed.sum()
    # Platt's targets keep the slope finite when the scores separate the classes.
    targets = np.where(failed, (failure_count + 1) / (failure_count + 2), 1 / (len(failed) - failure_count + 2))
    design = np.column_stack([scores, np.ones(len(scores))])
    coefficients = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        probabilities = 1 / (1 + np.exp(-(design @ coefficients).clip(-30, 30)))
        hessian = design.T @ (design * (weights * probabilities * (1 - probabilities))[:, None]) + 1e-6 * np.eye(2)
        coefficients += np.linalg.solve(hessian, design.T @ (weights * (targets - probabilities)))
    return float(coefficients[0]), float(coefficients[1])
