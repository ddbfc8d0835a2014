"""Generates synthetic run summaries, scored by every default check, as input for the monitors."""

import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tracesieve.monitor.detection.engine import DetectionEngine
from tracesieve.monitor.detection.observations import build_run_observation
from tracesieve.schemas.alert import Alert
from tracesieve.schemas.config import Config
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.scorers import build_scorers

CHECKS = list(build_scorers([], tools=Config().tools, defaults=True))
# The check whose failure rate the scenarios change.
TARGET_CHECK = "prompt_injection"
# Every rate is above zero, because a check that never fails cannot raise a false alarm.
CHECK_FAILURE_RATES = {check.name: random.Random(check.name).choice([0.01, 0.05, 0.1, 0.3]) for check in CHECKS}
CHECK_FAILURE_RATES[TARGET_CHECK] = 0.05
TOOL_CALL_RATES = {
    f"tool_{index}": rate for index, rate in enumerate([0.9, 0.6, 0.5, 0.3, 0.2, 0.2, 0.1, 0.1, 0.05, 0.02])
}
_SCORES = {
    (check.name, verdict): Score(check.name, verdict, stage=check.stage, severity=check.severity)
    for check in CHECKS
    for verdict in ("pass", "fail")
}


class TrafficGenerator:
    """A deterministic source of run summaries, with start times one second apart."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        # One generator per check, so that adding a default check does not change the verdicts of the others.
        self._check_rngs = {name: random.Random(f"{seed}/{name}") for name in CHECK_FAILURE_RATES}
        self._run_numbers = itertools.count(1)

    def generate_run(
        self,
        version: str | None = "1",
        family: str = "support",
        rates: Mapping[str, float] | None = None,
        tools: Mapping[str, float] | None = None,
        seconds: float = 4.0,
        dollars: float = 0.01,
    ) -> TraceSummary:
        """Generate one summary.

        Args:
            version: The service version.
            family: The run's family.
            rates: Failure probabilities by check name, which override `CHECK_FAILURE_RATES`.
            tools: Call probabilities by tool name, which override `TOOL_CALL_RATES`.
            seconds: The median of the log-normal duration.
            dollars: The median of the log-normal cost.
        """
        time_ns = next(self._run_numbers) * 10**9
        failure_rates = {**CHECK_FAILURE_RATES, **(rates or {})}
        call_rates = {**TOOL_CALL_RATES, **(tools or {})}
        return TraceSummary(
            trace_id=f"{self.random.getrandbits(128):032x}",
            start_ns=time_ns,
            first_received_ns=time_ns,
            service="shop",
            version=version,
            family=family,
            duration_seconds=seconds * self.random.lognormvariate(0, 0.5),
            cost=dollars * self.random.lognormvariate(0, 0.5),
            tools=[tool for tool, rate in call_rates.items() if self.random.random() < rate],
            scores=[self._draw_score(name, rate) for name, rate in failure_rates.items()],
        )

    def generate_runs(
        self, count: int, version: str, families: Sequence[str], rate: float = 0.05
    ) -> Iterator[TraceSummary]:
        """Yield `count` summaries in random `families`, in which `TARGET_CHECK` fails with probability `rate`."""
        return (self.generate_run(version, self.random.choice(families), {TARGET_CHECK: rate}) for _ in range(count))

    def _draw_score(self, check_name: str, failure_rate: float) -> Score:
        verdict = "fail" if self._check_rngs[check_name].random() < failure_rate else "pass"
        return _SCORES[check_name, verdict]


def feed_monitors(engine: DetectionEngine, summaries: Iterable[TraceSummary], batch_size: int = 100) -> list[Alert]:
    """Pass `summaries` to `engine` in batches, and return the alerts that fired or resolved, in order."""
    engine.changes.events.clear()
    remaining = iter(summaries)
    while batch := list(itertools.islice(remaining, batch_size)):
        engine.process_observations(map(build_run_observation, batch), batch[-1].first_received_ns)
    return list(engine.changes.events)
