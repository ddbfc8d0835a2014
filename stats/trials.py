"""Unbiased estimators of pass@k and pass^k from repeated trials of one task. Both require `trials >= k`."""

from math import comb


def estimate_pass_at_k(trials: int, successes: int, k: int) -> float:
    """Estimate pass@k, the probability that at least one of `k` trials succeeds, from `successes` out of `trials`."""
    return 1 - comb(trials - successes, k) / comb(trials, k)


def estimate_pass_all_k(trials: int, successes: int, k: int) -> float:
    """Estimate pass^k, the probability that all of `k` trials succeed, from `successes` out of `trials`."""
    return comb(successes, k) / comb(trials, k)
