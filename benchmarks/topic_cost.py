"""Measures the CPU time that topics add to an ingestion into an empty store.

    python -m benchmarks.topic_cost [--directory DIRECTORY] [--repeat 3] [WORKLOAD...]

The cost is smaller than the variation between two ingestions, so it is isolated. A server without topics ingests the
workload once. New processes then write its summaries to an empty store at the same rate, with and without topics. The
difference includes loading the models, embedding, fitting, rewriting summaries, merges and polling.
With --directory, the summaries are kept there for the next run.
"""

import argparse
import gzip
import json
import multiprocessing
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec

from benchmarks.products import TracesieveProduct
from tests.support import workloads
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import LONG_TIMEOUT_SECONDS, wait_until
from tracesieve.common.jobs import JobSupervisor
from tracesieve.common.memory import configure_allocator, configure_gc
from tracesieve.learning.annotator import add_topics
from tracesieve.learning.topics.job import TopicJob
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.runs import SummaryUpdate

# The number of times that each sends the requests of BANKING77, as runs of one model call.
SINGLE_CALL_WORKLOADS = {"banking77": 1, "banking77_x10": 10, "banking77_x30": 30}
BATCH_SECONDS = 1.0
SETTLE_SECONDS = 40
IDLE_SECONDS = 20


def build_requests(workload):
    if workload not in SINGLE_CALL_WORKLOADS:
        return list(workloads.build_requests(workloads.read_runs(workload)))
    with gzip.open(workloads.get_data_directory() / "requests" / "banking77.jsonl.gz") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    rng, words = random.Random(0), " ".join(texts).split()
    # An added word makes each copy a distinct request, which a fit cannot merge with the original.
    texts += [f"{text} {rng.choice(words)}" for text in texts * (SINGLE_CALL_WORKLOADS[workload] - 1)]
    rng.shuffle(texts)
    spans = [span for index, text in enumerate(texts) for span in build_agent_spans(make_hex_id(index), text)]
    size = workloads.SPANS_PER_REQUEST
    return [build_export_request(spans[start : start + size]) for start in range(0, len(spans), size)]


def record_ingestion(workload, output_file):
    """Ingest `workload` without topics, and write the CPU time and the summaries to `output_file`."""
    requests = build_requests(workload)
    span_count = sum(len(workloads.list_spans(request)) for request in requests)
    with tempfile.TemporaryDirectory() as directory:
        product = TracesieveProduct(directory, {"learning": {"embedding_models": []}})
        product.start()
        try:
            product.wait_until_idle()
            start_seconds = product.get_cpu_seconds()
            for request in requests:
                product.server.send(request)
            wait_until(lambda: time.sleep(2) or product.has_processed(span_count), LONG_TIMEOUT_SECONDS)
            product.wait_until_idle()
            cpu_seconds = product.get_cpu_seconds() - start_seconds
        finally:
            product.stop()
        (rows,) = product.server.query_store("SELECT body, words FROM runs FINAL ORDER BY start_ns")
    output_file.write_text(json.dumps({"cpu_seconds": cpu_seconds, "rows": rows}))


def replay_summaries(recording, has_topics):
    """Return the CPU-seconds of writing the summaries until the store is idle, and those of an idle second."""
    configure_allocator()
    rows = recording["rows"]
    updates = [SummaryUpdate(msgspec.json.decode(row["body"], type=TraceSummary), row["words"]) for row in rows]
    batch_size = round(len(updates) * BATCH_SECONDS / recording["cpu_seconds"])
    with tempfile.TemporaryDirectory() as directory, closing(EmbeddedDatabase(Path(directory))) as database:
        store = Store(database)
        configure_gc()
        start_seconds = time.process_time()
        supervisor = JobSupervisor([TopicJob(store, LearningConfig(), lambda _: iter(()))] if has_topics else [])
        supervisor.start()
        for start in range(0, len(updates), batch_size):
            batch = updates[start : start + batch_size]
            if has_topics:
                add_topics(store, LearningConfig(), batch)
            store.runs.put_summaries(batch)
            # The monitors read each batch, so a server has ClickHouse's query code in memory with or without topics.
            store.runs.list_scored_between(batch[0].summary.scored_ns, database.get_watermark_ns(), "1", 1)
            time.sleep(BATCH_SECONDS)
        time.sleep(SETTLE_SECONDS)
        settled_seconds = time.process_time()
        time.sleep(IDLE_SECONDS)
        idle_seconds = time.process_time() - settled_seconds
        supervisor.stop()
        (row,) = database.query_rows(dict, "SELECT countIf(topic != '') AS run_count FROM runs FINAL")
    assert row["run_count"] == has_topics * len(updates), row
    return settled_seconds - start_seconds, idle_seconds / IDLE_SECONDS


def report_workload(workload, directory, repeat_count):
    recording_file = directory / f"{workload}.json"
    if not recording_file.exists():
        record_ingestion(workload, recording_file)
    recording = json.loads(recording_file.read_text())
    differences = []
    for _ in range(repeat_count):
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            with_topics, without_topics = pool.map(replay_summaries, [recording] * 2, [True, False])
        differences.append([first - second for first, second in zip(with_topics, without_topics, strict=True)])
    cpu_seconds, idle_share = map(statistics.median, zip(*differences, strict=True))
    print(
        f"{workload}: {len(recording['rows'])} runs, ingestion {recording['cpu_seconds']:.1f} CPU-s, topics "
        f"{cpu_seconds:.2f} CPU-s ({cpu_seconds / recording['cpu_seconds']:.1%}), idle {idle_share:.2%} of a core",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=[*workloads.WORKLOAD_NAMES, *SINGLE_CALL_WORKLOADS])
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for workload in arguments.workloads:
            report_workload(workload, arguments.directory or Path(temporary_directory), arguments.repeat)


if __name__ == "__main__":
    main()
