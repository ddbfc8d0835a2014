"""Simulates sampling to measure the bias of weighted failure rates and the pacing of a daily judge budget.

python -m benchmarks.sampling
"""

import statistics
import time

from tests.support.sampling_simulation import TRUE_FAILURE_RATE, simulate_budget_day, simulate_judged_runs
from tracesieve.stats.intervals import compute_weighted_rate

SAMPLE_COUNT = 500
RUNS_PER_SAMPLE = 2000


def report_rate_estimates() -> None:
    start_time = time.process_time()
    samples = [list(simulate_judged_runs(seed, RUNS_PER_SAMPLE)) for seed in range(SAMPLE_COUNT)]
    microseconds_per_run = (time.process_time() - start_time) / SAMPLE_COUNT / RUNS_PER_SAMPLE * 1e6
    print(f"{microseconds_per_run:.0f} CPU-microseconds to generate and sample a run")
    estimates = [compute_weighted_rate(sample) for sample in samples]
    unweighted_mean = statistics.mean(estimate.count / estimate.total for estimate in estimates)
    weighted_mean = statistics.mean(estimate.rate or 0 for estimate in estimates)
    coverage = statistics.mean(estimate.low <= TRUE_FAILURE_RATE <= estimate.high for estimate in estimates)
    print(
        f"true {TRUE_FAILURE_RATE:.2%}, unweighted {unweighted_mean:.2%}, weighted {weighted_mean:.2%}; "
        f"{coverage:.1%} of intervals cover it"
    )


def report_budget_pacing() -> None:
    for demand in (0.8, 2, 20):
        total_cost, calls_by_hour = simulate_budget_day(demand)
        print(
            f"demand {demand:g} x budget: spent {total_cost:.0%}, "
            f"{calls_by_hour[12]} calls at noon, {calls_by_hour[-1]} in the last hour"
        )


if __name__ == "__main__":
    report_rate_estimates()
    report_budget_pacing()
