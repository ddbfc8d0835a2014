"""Trains a predictor by ridge regression in its dual form, where leaving out each session in turn costs no refit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracesieve.learning.blas import limit_blas_threads
from tracesieve.learning.predictor.features import GROUP_SHARES, RunFeatures, hash_features
from tracesieve.learning.predictor.labels import Label
from tracesieve.learning.predictor.model import Floats, scale_features, to_probability
from tracesieve.learning.predictor.validation import compute_auroc, compute_chance_auroc, fit_calibration
from tracesieve.schemas.predictor import Predictor, PredictorParameters, PredictorStatus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_SESSIONS_PER_CLASS = 10
# With many labels, a predictor can beat chance and still be too weak to be useful.
MIN_AUROC = 0.65
_REGULARIZATION = 0.1


class _DesignMatrix(NamedTuple):
    """One row per run. The other fields have one item per column."""

    values: "csr_array"
    hashes: NDArray[np.uint32]
    inverse_frequencies: Floats
    groups: NDArray[np.intp]


def train_predictor(service: str, family: str, examples: Sequence[tuple[Label, RunFeatures]]) -> Predictor:
    """Train on `examples`, the labelled runs of one `service` and `family`. The result may be inactive."""
    labels = [label for label, _ in examples]
    status = PredictorStatus(service, family, len(labels), sum(label.failed for label in labels))
    session_counts = [len({label.session for label in labels if label.failed == failed}) for failed in (True, False)]
    if min(session_counts) < MIN_SESSIONS_PER_CLASS:
        status.reason = (
            f"It needs labels from {MIN_SESSIONS_PER_CLASS} sessions that failed and {MIN_SESSIONS_PER_CLASS} that "
            f"passed, and has {session_counts[0]} and {session_counts[1]}."
        )
        return Predictor(status)

    limit_blas_threads()
    failed = np.array([label.failed for label in labels], float)
    weights = np.array([label.weight for label in labels], float)
    weights /= weights.mean()
    sessions = np.unique([label.session for label in labels], return_inverse=True)[1]
    design = _build_design_matrix([features for _, features in examples])
    inverse = np.linalg.inv(_compute_kernel(design.values) + np.diag(_REGULARIZATION / weights))
    held_out_map = _build_held_out_map(inverse, sessions, weights)
    held_out_scores = held_out_map @ failed
    status.auroc = round(compute_auroc(held_out_scores.round(9), failed, weights), 4)
    status.required_auroc = round(max(MIN_AUROC, compute_chance_auroc(held_out_map, failed, weights, sessions)), 4)
    slope, intercept = fit_calibration(held_out_scores, failed, weights)
    status.active = status.auroc >= status.required_auroc and slope > 0
    status.reason = (
        f"Its AUROC on held-out sessions is {status.auroc:.2f}, and it needs {status.required_auroc:.2f} "
        "to rule out chance."
    )
    if not status.active:
        return Predictor(status)

    feature_weights = design.values.T @ (inverse @ (failed - np.average(failed, weights=weights)))
    passed_weights = weights * (1 - failed)
    mean_contributions = (design.values.T @ passed_weights) / passed_weights.sum() * feature_weights
    parameters = PredictorParameters(
        feature_hashes=design.hashes.astype("<u4").tobytes(),
        inverse_frequencies=design.inverse_frequencies.astype("<f4").tobytes(),
        weights=feature_weights.astype("<f4").tobytes(),
        # A new feature is scaled like one that only its own run has, as it is in cross-validation.
        unseen_inverse_frequency=float(_compute_inverse_frequencies(np.ones(1), len(labels))[0]),
        group_baselines=np.bincount(design.groups, mean_contributions, len(GROUP_SHARES)).tolist(),
        slope=slope,
        intercept=intercept,
    )
    probabilities = map(to_probability, (slope * held_out_scores + intercept).tolist())
    trace_ids = (label.trace_id for label in labels)
    return Predictor(
        status, parameters=parameters, held_out_probabilities=dict(zip(trace_ids, probabilities, strict=True))
    )


def _build_design_matrix(feature_sets: Sequence[RunFeatures]) -> _DesignMatrix:
    from scipy.sparse import csr_array  # Slow to import, and most families have too few labels to need it.

    hashes_by_run, groups_by_run = zip(*(hash_features(features)[1:] for features in feature_sets), strict=True)
    hashes, first_indexes, columns, counts = np.unique(np.concatenate(hashes_by_run), True, True, True)
    inverse_frequencies = _compute_inverse_frequencies(counts.astype(float), len(feature_sets))
    row_starts = np.cumsum([0, *map(len, hashes_by_run)])
    rows = np.split(inverse_frequencies[columns], row_starts[1:-1])
    values = np.concatenate(list(map(scale_features, rows, groups_by_run)))
    matrix = csr_array((values, columns, row_starts))
    return _DesignMatrix(matrix, hashes, inverse_frequencies, np.concatenate(groups_by_run)[first_indexes])


def _compute_inverse_frequencies(run_counts: Floats, total_count: int) -> Floats:
    return np.maximum(0, np.log((1 + total_count) / (1 + run_counts))) + 1


def _compute_kernel(values: "csr_array") -> Floats:
    """Return the dot products of all pairs of rows. Frequent columns are multiplied densely, which is faster."""
    is_frequent = np.bincount(values.indices) > values.shape[0] // 20
    frequent, rare = values[:, np.flatnonzero(is_frequent)].toarray(), values[:, np.flatnonzero(~is_frequent)]
    kernel: Floats = frequent @ frequent.T + (rare @ rare.T).toarray()
    return kernel


def _build_held_out_map(inverse: Floats, sessions: NDArray[np.intp], weights: Floats) -> Floats:
    """Return the matrix that maps labels to the score that each run gets when its session is left out of training."""
    held_out_map = np.eye(len(sessions))
    for session in range(sessions.max() + 1):
        (rows,) = np.nonzero(sessions == session)
        held_out_map[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], inverse[rows])
        # Center the labels on the mean of the other sessions.
        held_out_map[rows] -= np.outer(held_out_map[rows].sum(axis=1), weights) / (weights.sum() - weights[rows].sum())
        held_out_map[np.ix_(rows, rows)] = 0
    return held_out_map
