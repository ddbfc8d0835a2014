"""Simulates the default monitors to measure their false alarm rate, detection delay and CPU time.

python -m benchmarks.alerts [--streams 100] [--only WORD]
"""

import argparse
import statistics
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from tests.support.alert_scenarios import (
    FOUR_FAMILIES,
    ONE_FAMILY,
    generate_conversations,
    generate_unchanged_versions,
)
from tests.support.simulated_traffic import CHECKS, TARGET_CHECK, TOOL_CALL_RATES, TrafficGenerator, feed_monitors
from tracesieve.common.batches import split_into_batches
from tracesieve.monitor.detection.engine import DetectionEngine
from tracesieve.monitor.detection.observations import Observation, build_late_observation, build_run_observation
from tracesieve.monitor.detection.series import MAX_SERIES_LENGTH
from tracesieve.schemas.config.alerts import AlertsConfig
from tracesieve.schemas.summary import TraceSummary
from tracesieve.stats.intervals import compute_rate
from tracesieve.store.repositories.monitor_state import encode_family

Scenario = Callable[[TrafficGenerator], Iterator[TraceSummary]]

RUNS_PER_EVALUATION = 5
MAX_DELAY_RUNS = 1500
DEGRADED_FAILURE_RATE = 0.15
RUNS_PER_RECOUNT = 500
RECOUNTED_CHECK_COUNT = 3


def measure_false_alarms(stream_count: int, scenario: Scenario) -> str:
    """Report the fraction of `stream_count` independent streams that raise at least one alert."""
    alarm_count = sum(
        bool(feed_monitors(DetectionEngine(AlertsConfig()), scenario(TrafficGenerator(seed)), batch_size=80))
        for seed in range(stream_count)
    )
    return str(compute_rate(alarm_count, stream_count))


def measure_recount_false_alarms(stream_count: int) -> str:
    """Report the fraction of unchanged streams that alert although late spans keep changing counted verdicts.

    After each `RUNS_PER_RECOUNT` runs, half of them get a new, independent verdict, and both versions are recounted.
    """
    alarm_count = 0
    for seed in range(stream_count):
        traffic, engine = TrafficGenerator(seed), DetectionEngine(AlertsConfig())
        counted_runs: dict[str | None, deque[Observation]] = defaultdict(partial(deque, maxlen=MAX_SERIES_LENGTH))
        for runs in split_into_batches(list(generate_unchanged_versions(traffic, ONE_FAMILY)), RUNS_PER_RECOUNT):
            now_ns = runs[-1].first_received_ns
            for run in runs:
                del run.scores[RECOUNTED_CHECK_COUNT:]  # Other checks would take most of the false alarm rate.
            engine.process_observations(map(build_run_observation, runs), now_ns)
            for run in runs:
                scores = traffic.generate_run().scores if traffic.random.random() < 0.5 else run.scores
                counted_runs[run.version].append(build_late_observation(run, *scores[:RECOUNTED_CHECK_COUNT]))
            engine.recount_verdicts((runs[0].service, runs[0].family), [*chain(*counted_runs.values())], now_ns)
        alarm_count += bool(engine.changes.events)
    return str(compute_rate(alarm_count, stream_count))


def measure_delay(stream_count: int, families: Sequence[str], degraded_version: str) -> str:
    """Report how many degraded runs pass before an alert. `degraded_version` "1" is drift within the baseline."""
    delays = []
    for seed in range(stream_count):
        traffic = TrafficGenerator(10_000 + seed)
        engine = DetectionEngine(AlertsConfig())
        feed_monitors(engine, traffic.generate_runs(2000, "1", families))
        run_count = 0
        while run_count < MAX_DELAY_RUNS:
            run_count += RUNS_PER_EVALUATION
            runs = traffic.generate_runs(RUNS_PER_EVALUATION, degraded_version, families, DEGRADED_FAILURE_RATE)
            if any(alert.scorer == TARGET_CHECK for alert in feed_monitors(engine, runs)):
                break
        delays.append(run_count)
    missed_count = sum(delay >= MAX_DELAY_RUNS for delay in delays)
    p90 = statistics.quantiles(delays, n=10)[-1]
    return (
        f"median {statistics.median(delays):.0f} runs, 90th percentile {p90:.0f}, "
        f"{missed_count} not detected in {MAX_DELAY_RUNS}"
    )


def generate_high_cardinality_runs(traffic: TrafficGenerator) -> Iterator[TraceSummary]:
    """Yield runs over 50 families, 100 tools and 10 versions."""
    rare_tools = {f"rare_{index}": 0.05 for index in range(100 - len(TOOL_CALL_RATES))}
    for index in range(10_000):
        yield traffic.generate_run(str(index // 1000), f"family_{traffic.random.randrange(50)}", tools=rare_tools)


def measure_cost(scenario: Scenario, batch_size: int) -> str:
    """Report the monitors' CPU time and the size of their serialized state."""
    runs = list(scenario(TrafficGenerator(0)))
    engine = DetectionEngine(AlertsConfig())
    start_time = time.process_time()
    feed_monitors(engine, runs, batch_size)
    seconds_per_thousand = (time.process_time() - start_time) * 1000 / len(runs)
    state_bytes = sum(len(encode_family(family)) for family in engine.unsaved_families.values())
    return f"{seconds_per_thousand:.3f} CPU-seconds per 1,000 runs; {state_bytes / 1000:.0f} kB of saved state"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--only", default="", help="run only the cases whose name contains this text")
    arguments = parser.parse_args()
    stream_count = arguments.streams
    one_family = partial(generate_unchanged_versions, families=ONE_FAMILY)
    four_families = partial(generate_unchanged_versions, families=FOUR_FAMILIES)
    cases: dict[str, Callable[[], str]] = {
        "cost, one family, 200 runs per poll": partial(measure_cost, one_family, 200),
        "cost, four families, 200 runs per poll": partial(measure_cost, four_families, 200),
        "cost, one family, 5 runs per poll": partial(measure_cost, one_family, 5),
        "cost, 50 families, 100 tools, 10 versions, 200 runs per poll": partial(
            measure_cost, generate_high_cardinality_runs, 200
        ),
        "new version, 5% to 15%, one family": partial(measure_delay, stream_count, ONE_FAMILY, "2"),
        "new version, 5% to 15%, four families": partial(measure_delay, stream_count, FOUR_FAMILIES, "2"),
        "drift, 5% to 15%, one family": partial(measure_delay, stream_count, ONE_FAMILY, "1"),
        "false alarms, one family": partial(measure_false_alarms, stream_count, one_family),
        "false alarms, four families": partial(measure_false_alarms, stream_count, four_families),
        "false alarms, conversations": partial(measure_false_alarms, stream_count, generate_conversations),
        "false alarms, recounts": partial(measure_recount_false_alarms, stream_count),
    }
    print(
        f"{len(CHECKS)} checks, {len(TOOL_CALL_RATES)} tools, latency, cost and the mix of families; "
        f"{stream_count} streams per case"
    )
    for name, run_case in cases.items():
        if arguments.only in name:
            print(f"{name}: {run_case()}", flush=True)


if __name__ == "__main__":
    main()
