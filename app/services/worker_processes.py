"""Starts the processes that redact and score for a server, and gives them the current config."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from tracesieve.collector.evaluation.run_evaluator import Evaluation, EvaluationBatch, RunEvaluator
from tracesieve.collector.evaluation.trace_scorer import EvaluateFunction
from tracesieve.collector.ingest.request_queue import SPARE_WORKER_COUNT
from tracesieve.common.json_encoding import encode_json
from tracesieve.common.pricing import calculate_cost
from tracesieve.common.worker_process import CALL_TIMEOUT_SECONDS, StartMethod, WorkerProcess
from tracesieve.redaction import Redactor
from tracesieve.schemas.config import Config
from tracesieve.services.config_loader import ConfigSource
from tracesieve.services.process_role import ProcessRole
from tracesieve.store.records import Record

# Beyond this, the main process is expected to be the bottleneck.
MAX_DEFAULT_CORE_COUNT = 16
CORES_PER_SCORING_WORKER = 3
# With more, the part of redaction that cannot be divided would take most of the time.
MAX_CORES_PER_REQUEST = 4
# Scoring takes well under a second per megabyte of records. A trace that hangs it delays all others by this much.
MIN_SCORING_TIMEOUT_SECONDS = 30
SCORING_SECONDS_PER_MEGABYTE = 10
CGROUP_DIRECTORY = Path("/sys/fs/cgroup")
BASE_MEMORY_BYTES = 1 << 30
MEMORY_BYTES_PER_CORE = 512 << 20

# In a worker process, the evaluator of the config that was activated at the time in the key.
_evaluators: dict[int, RunEvaluator] = {}


@dataclass(frozen=True)
class WorkerProcesses:
    ingest: list[WorkerProcess[Redactor]]
    scoring: list[WorkerProcess[Redactor]]


@contextmanager
def start_workers(config: Config, redactor: Redactor, role: ProcessRole) -> Iterator[WorkerProcesses]:
    """Run the worker processes for the duration of the block. Call this before any thread is started."""
    core_count = config.limits.cpu_cores or min(count_usable_cores(), MAX_DEFAULT_CORE_COUNT)
    scoring_count = ingest_count = 0
    if role.is_worker:
        scoring_count = math.ceil(core_count / CORES_PER_SCORING_WORKER) if role.is_collector else core_count
    if role.is_collector:
        ingest_count = max(1, core_count - scoring_count) + SPARE_WORKER_COUNT
    # A name model has threads, and the system libraries of macOS are not safe to use after a fork.
    start_method: StartMethod = "fork" if sys.platform == "linux" and not config.redaction.model else "spawn"
    may_fork = start_method == "fork" and not config.redaction.recognizers  # User code may start threads.
    process_count = min(core_count, MAX_CORES_PER_REQUEST) if may_fork else 1
    prepare_ingest = partial(Redactor.set_max_process_count, max_process_count=process_count)
    with ExitStack() as exit_stack:

        def start_worker(initializer: Callable[[Redactor], None]) -> WorkerProcess[Redactor]:
            return exit_stack.enter_context(closing(WorkerProcess(redactor, start_method, initializer=initializer)))

        yield WorkerProcesses(
            [start_worker(prepare_ingest) for _ in range(ingest_count)],
            [start_worker(_warm_up_scoring) for _ in range(scoring_count)],
        )


def count_usable_cores(cgroup_directory: Path = CGROUP_DIRECTORY) -> int:
    """Return the number of cores that this process may run on, reduced to fit its container's CPU and memory limits."""
    core_counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    with suppress(OSError, ValueError):  # Without a limit, each file contains "max".
        quota, period = map(int, (cgroup_directory / "cpu.max").read_text().split())
        core_counts.append(math.ceil(quota / period))
    with suppress(OSError, ValueError):
        memory_bytes = int((cgroup_directory / "memory.max").read_text())
        core_counts.append((memory_bytes - BASE_MEMORY_BYTES) // MEMORY_BYTES_PER_CORE)
    return max(1, min(core_counts))


def build_evaluators(source: ConfigSource, workers: Sequence[WorkerProcess[Redactor]]) -> list[EvaluateFunction]:
    """Return a function for each of `workers` that evaluates a batch there, with the config in `source`.

    There are none if the config has a custom check: a worker would import its module later, perhaps after an edit.
    """
    if source.custom_module_names:
        return []
    return [partial(_call_worker, worker, source, time.monotonic_ns()) for worker in workers]


def _warm_up_scoring(_: Redactor) -> None:
    """Load the prices while the main process opens the store."""
    calculate_cost("gpt-4o", 1, 1)


def _call_worker(
    worker: WorkerProcess[Redactor], source: ConfigSource, activated_ns: int, batch: EvaluationBatch
) -> list[Evaluation]:
    megabytes = sum([len(record.body) for record in batch.records]) >> 20
    timeout_seconds = min(CALL_TIMEOUT_SECONDS, MIN_SCORING_TIMEOUT_SECONDS + SCORING_SECONDS_PER_MEGABYTE * megabytes)
    # Pickling many small objects is several times slower than msgspec, in both directions.
    records = bytearray()
    msgspec.msgpack.Encoder().encode_into(batch.records, records)
    arguments = source, activated_ns, replace(batch, records=[]), records
    response = worker.call_with_timeout(timeout_seconds, _evaluate_batch, *arguments)
    return msgspec.json.decode(response, type=list[Evaluation])


def _evaluate_batch(
    redactor: Redactor, source: ConfigSource, activated_ns: int, batch: EvaluationBatch, records: bytearray
) -> bytes:
    if activated_ns not in _evaluators:
        config = source.config
        scorers = source.build_scorers(redactor)
        _evaluators.clear()
        _evaluators[activated_ns] = RunEvaluator(scorers, config.sampling, config.attributes, redactor.build_scrubber)
    batch.records = msgspec.msgpack.decode(records, type=list[Record])
    records.clear()
    return encode_json(_evaluators[activated_ns].evaluate_batch(batch))
