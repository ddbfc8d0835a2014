"""One-sided 95% confidence bounds on the difference between a candidate and a baseline."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev, variance

CONFIDENCE_LEVEL = 0.95
_BISECTION_STEPS = 50


def compute_change_bounds(changes: Sequence[float]) -> tuple[float, float]:
    """Return the lower and upper Student's t bounds on the mean change in success rate.

    Two pseudo-observations, +1 and -1, are added so that identical results do not give an interval of zero width.

    Args:
        changes: The change in success rate of each task, from -1 to 1.
    """
    observations = [*changes, 1.0, -1.0]
    t_quantile = compute_t_quantile(CONFIDENCE_LEVEL, len(observations) - 1)
    margin = t_quantile * stdev(observations) / math.sqrt(len(observations))
    mean_change = fmean(observations)
    return max(-1.0, mean_change - margin), min(1.0, mean_change + margin)


def compute_mean_over_tasks(tasks: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Return the mean of the per-task means, and its standard error from the variance within each task.

    Args:
        tasks: For each task, one measurement per trial.
    """
    variance_sum = sum(variance(trials) / len(trials) for trials in tasks if len(trials) > 1)
    return fmean(map(fmean, tasks)), math.sqrt(variance_sum) / len(tasks)


def compute_t_quantile(probability: float, degrees_of_freedom: int) -> float:
    """Return the quantile of Student's t distribution, for a `probability` over 0.5.

    SciPy has this function, but is larger than all the rest of the light distribution.
    """
    low_angle, high_angle = 0.0, math.pi / 2
    for _ in range(_BISECTION_STEPS):
        angle = (low_angle + high_angle) / 2
        if _compute_central_t_probability(angle, degrees_of_freedom) < 2 * probability - 1:
            low_angle = angle
        else:
            high_angle = angle
    return math.sqrt(degrees_of_freedom) * math.tan(low_angle)


def _compute_central_t_probability(angle: float, degrees_of_freedom: int) -> float:
    """Return P(|T| < sqrt(degrees_of_freedom) * tan(angle)), by the finite series for whole degrees of freedom."""
    is_odd = degrees_of_freedom % 2
    cosine = math.cos(angle)
    term, series = cosine**is_odd, 0.0
    for power in range(is_odd, degrees_of_freedom - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * series) * 2 / math.pi if is_odd else math.sin(angle) * series
