"""Failure rates, weighted by the stored sampling probabilities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tracesieve.schemas.rate import Rate
from tracesieve.stats.intervals import WeightedTally
from tracesieve.store import Store
from tracesieve.store.queries.verdicts import VerdictSums, sum_verdicts


@dataclass(slots=True)
class ScorerRate:
    """A scorer's failure rate in one version of a family. It excludes the `errors` runs that could not be graded."""

    service: str
    family: str
    version: str
    scorer: str
    failing: Rate
    errors: int


def compute_failure_rates(store: Store, judges: Sequence[str], since_ns: int = 0) -> list[ScorerRate]:
    """Return the rates over runs that started from `since_ns` on. `judges` names the scorers that are judges."""
    return [
        ScorerRate(
            sums.service, sums.family, sums.version, sums.scorer, combine_verdict_sums([sums]).to_rate(), sums.errors
        )
        for sums in sum_verdicts(store.database, judges, since_ns)
    ]


def combine_verdict_sums(groups: Iterable[VerdictSums]) -> WeightedTally:
    tally = WeightedTally()
    for sums in groups:
        tally.failures += sums.failures
        tally.total += sums.total
        tally.failed_weight += sums.failed_weight
        tally.weight += sums.total_weight
        tally.failed_weight_squared += sums.failed_weight_squared
        tally.weight_squared += sums.weight_squared
    return tally
