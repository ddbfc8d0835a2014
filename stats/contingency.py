"""An exact test of whether a property is more frequent in one group than in another."""

import math


def compute_enrichment_p_value(hit_count: int, total: int, other_hit_count: int, other_total: int) -> float:
    """Return the one-sided p-value of Fisher's exact test that `hit_count / total` exceeds the other group's rate."""
    all_hits, population = hit_count + other_hit_count, total + other_total
    log_denominator = _log_binomial(population, all_hits)
    return min(
        1.0,
        sum(
            math.exp(_log_binomial(total, count) + _log_binomial(other_total, all_hits - count) - log_denominator)
            for count in range(hit_count, min(total, all_hits) + 1)
        ),
    )


def _log_binomial(total: int, count: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)
