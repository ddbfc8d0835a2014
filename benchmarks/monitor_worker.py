"""Measures the CPU time of the monitor worker on an embedded store, first empty and then large.

python -m benchmarks.monitor_worker [--stored 300000]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tests.support.simulated_traffic import TrafficGenerator
from tracesieve.collector.sampling import Sampler
from tracesieve.monitor.worker import MonitorWorker
from tracesieve.schemas.config import Config
from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.runs import SummaryUpdate

POLL_COUNT = 10
RUNS_PER_POLL = 200
# Copies the stored runs, with timestamps before the worker's checkpoint so that it does not process them.
COPY_RUNS_SQL = """INSERT INTO runs SELECT * EXCEPT number REPLACE (
    lower(hex(MD5(trace_id || toString(number)))) AS trace_id, start_ns + number AS start_ns,
    1 + number AS scored_ns, 1 + number AS settled_ns) FROM runs, numbers({copies:UInt32}) AS copies"""


def measure_cpu_ms(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return 1000 * (time.process_time() - start_time)


def measure_worker(store: Store, traffic: TrafficGenerator) -> str:
    """Report the CPU time of the worker's first iteration, of a poll with new runs, and of an idle poll."""
    config = Config()
    now_ns = store.database.get_time_ns()
    worker = MonitorWorker(store, config, Sampler(config.sampling))
    startup_ms = measure_cpu_ms(worker.run_iteration)
    poll_times_ms = []
    for _ in range(POLL_COUNT):
        summaries = [
            replace(summary, span_count=1, start_ns=now_ns + summary.start_ns, first_received_ns=now_ns)
            for summary in traffic.generate_runs(RUNS_PER_POLL, "1", ["orders", "refunds"])
        ]
        store.runs.put_summaries([SummaryUpdate(summary) for summary in summaries])
        poll_times_ms.append(measure_cpu_ms(worker.run_iteration))
    worker.close()
    idle_ms = min(measure_cpu_ms(worker.run_iteration) for _ in range(3))
    poll_ms = statistics.median_high(poll_times_ms)
    return (
        f"start {startup_ms:.0f}, a poll with {RUNS_PER_POLL} new runs {poll_ms:.0f}, an idle poll {idle_ms:.2f} CPU-ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=300_000, help="the number of runs in the large store")
    run_count = parser.parse_args().stored
    traffic = TrafficGenerator(0)
    with tempfile.TemporaryDirectory() as directory:
        database = EmbeddedDatabase(Path(directory))
        store = Store(database)
        print(f"empty store: {measure_worker(store, traffic)}", flush=True)
        database.execute_command(COPY_RUNS_SQL, copies=run_count // (POLL_COUNT * RUNS_PER_POLL))
        database.execute_command("OPTIMIZE TABLE runs FINAL")  # Keep background merges out of the measurement.
        print(f"{run_count:,} stored runs: {measure_worker(store, traffic)}")
        database.close()


if __name__ == "__main__":
    main()
