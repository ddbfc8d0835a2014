"""Anytime-valid sequential tests, which can be evaluated after every run.

The `evidence` of each test is an e-value: its expectation is at most 1 if nothing has changed. By Ville's inequality,
the probability that it ever reaches 1 / alpha without a change is at most alpha. Each test averages the e-values for
the alternatives in `ODDS_RATIOS`.

The fields of `BlockTest` and `ChangeDetector` are part of the stored monitor state, and must not be renamed.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress, count
from typing import NamedTuple

ODDS_RATIOS = (1.5, 2.0, 3.0, 5.0, 10.0, 30.0)
# Evidence is capped so that it stays finite and can be encoded as JSON.
_MAX_LOG_EVIDENCE = 230.0
_MAX_EVIDENCE = math.exp(_MAX_LOG_EVIDENCE)


class BlockSchedule(NamedTuple):
    """Decides how many baseline runs each candidate run is compared with.

    A block gets one baseline run for every `reserve` unused baseline runs, with a minimum of 1 and a maximum of
    `max_size`.
    """

    max_size: int
    reserve: int

    def plan_blocks(self, run_count: int, unused_count: int) -> Iterator[tuple[int, int]]:
        """Allocate `unused_count` baseline runs to `run_count` candidate runs.

        Yields:
            Pairs of the number of baseline runs per block, and the number of consecutive blocks of that size.
        """
        while run_count and unused_count:
            size = min(self.max_size, max(1, unused_count // self.reserve))
            available_blocks = unused_count if size == 1 else (unused_count - size * self.reserve) // size + 1
            block_count = min(run_count, available_blocks)
            yield size, block_count
            run_count -= block_count
            unused_count -= size * block_count


STEADY_SCHEDULE = BlockSchedule(max_size=4, reserve=250)


def build_eager_schedule(traffic_share: float) -> BlockSchedule:
    """Build a schedule with large blocks, which detects a large change sooner but exhausts the baseline faster.

    Args:
        traffic_share: The stratum's fraction of the traffic. The reserve is proportional to it, so that all strata
            exhaust their baselines at about the same time.
    """
    return BlockSchedule(max_size=10, reserve=max(5, round(100 * traffic_share)))


@dataclass(slots=True)
class BlockTest:
    """Tests whether the candidate's rate is higher than the baseline's.

    A block is one candidate outcome followed by baseline outcomes that are in no other block. Without a change, the
    members of a block are exchangeable whatever the rate is, so each likelihood ratio has an expectation of exactly 1.

    Attributes:
        falling: Whether to test for a lower rate instead.
        logs: The log e-value for each of `ODDS_RATIOS`.
    """

    falling: bool = False
    logs: list[float] = field(default_factory=lambda: [0.0] * len(ODDS_RATIOS))

    def observe(self, block: tuple[float, ...], times: float = 1) -> None:
        """Update the test with `times` occurrences of `block`."""
        log_ratios = _compute_log_likelihood_ratios(block, self.falling)
        self.logs = [total + times * log_ratio for total, log_ratio in zip(self.logs, log_ratios, strict=True)]

    @property
    def evidence(self) -> float:
        return _compute_mean_evidence(self.logs)


def compute_joint_evidence(tests: Sequence[BlockTest]) -> float:
    """Return the e-value of the stratified test, which multiplies the likelihood ratios of all strata in `tests`."""
    logs_by_odds_ratio = zip(*(test.logs for test in tests), strict=True)
    return _compute_mean_evidence([sum(logs) for logs in logs_by_odds_ratio])


@dataclass(slots=True)
class ChangeDetector:
    """Tests whether a rate has risen at an unknown time, by summing likelihood ratios that start at each step.

    If the prior weights of all steps sum to at most 1, the probability of a false alarm at 1 / alpha is at most alpha.

    Attributes:
        wealth: The e-value for each of `ODDS_RATIOS`.
    """

    wealth: list[float] = field(default_factory=lambda: [0.0] * len(ODDS_RATIOS))

    def observe(self, event_count: int, run_count: int, null_rate: float, prior_weight: float) -> None:
        """Update the test with one batch of runs.

        Args:
            event_count: The number of runs in the batch with the event, such as a failure.
            run_count: The number of runs in the batch.
            null_rate: The highest rate that counts as unchanged.
            prior_weight: The prior probability that the change starts in this batch, from `compute_prior_weight`.
        """
        self.wealth = [
            min(
                _MAX_EVIDENCE,
                (evidence + prior_weight) * odds_ratio**event_count / (1 + null_rate * (odds_ratio - 1)) ** run_count,
            )
            for evidence, odds_ratio in zip(self.wealth, ODDS_RATIOS, strict=True)
        ]

    @property
    def evidence(self) -> float:
        return sum(self.wealth) / len(self.wealth)


def compute_prior_weight(start_index: int, end_index: int, median_index: int = 3000) -> float:
    """Return the prior probability that a change starts between the runs `start_index` and `end_index`.

    The weights of an unbounded stream sum to 1, and half of the total is before `median_index`.
    """
    return median_index / (start_index + median_index) - median_index / (end_index + median_index)


def estimate_runs_since_change(outcomes: bytes | bytearray, null_rate: float) -> int:
    """Return the maximum likelihood estimate of how many of the latest runs follow a rise from `null_rate`.

    Args:
        outcomes: One byte per run, oldest first: 1 if the run had the event, and otherwise 0.
        null_rate: The rate before the change.
    """
    best_log_ratio = 0.0
    best_run_count = len(outcomes)
    # A run without the event lowers the likelihood ratio, so the maximum is at a run that has it.
    for event_count, run_count in enumerate(compress(count(1), reversed(outcomes)), 1):
        rate = event_count / run_count
        if rate <= null_rate:
            continue
        log_ratio = event_count * math.log(rate / null_rate)
        if rate < 1:
            log_ratio += (run_count - event_count) * math.log((1 - rate) / (1 - null_rate))
        if log_ratio > best_log_ratio:
            best_log_ratio, best_run_count = log_ratio, run_count
    return best_run_count


@lru_cache(maxsize=1024)
def _compute_log_likelihood_ratios(block: tuple[float, ...], falling: bool) -> tuple[float, ...]:
    odds_ratios = [1 / ratio if falling else ratio for ratio in ODDS_RATIOS]
    return tuple(
        math.log(len(block) * ratio ** block[0] / sum(ratio**outcome for outcome in block)) for ratio in odds_ratios
    )


def _compute_mean_evidence(log_evidence: Sequence[float]) -> float:
    return sum(math.exp(min(value, _MAX_LOG_EVIDENCE)) for value in log_evidence) / len(log_evidence)
