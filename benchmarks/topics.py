"""Measures topics through a real server with default redaction: agreement with intents, stability, delay and cost.

    python -m benchmarks.topics [FILE...]

Each file has gzipped JSON lines with `text` and `intent`. The default is `requests/banking77.jsonl.gz`. The requests
are sent in random order and in two halves, so the second half shows whether the first keeps its topic ids.
"""

import argparse
import gzip
import json
import random
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.products import TracesieveProduct
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import LONG_TIMEOUT_SECONDS, wait_until
from tests.support.workloads import get_data_directory
from tracesieve.learning.topics.job import MAX_FIT_DELAY_SECONDS, POLL_SECONDS

RUNS_PER_REQUEST = 64
PERMUTATION_COUNT = 20


def compute_entropy(labels):
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return -(shares * np.log(shares)).sum()


def compute_adjusted_mutual_information(first_labels, second_labels):
    """Return the AMI with arithmetic normalization. The expected mutual information is estimated by permutation."""
    first, second = (np.unique(labels, return_inverse=True)[1] for labels in (first_labels, second_labels))
    entropy_sum = compute_entropy(first) + compute_entropy(second)

    def compute_mutual_information(labels):
        return entropy_sum - compute_entropy(first * len(labels) + labels)

    rng = np.random.default_rng(0)
    expected = np.mean([compute_mutual_information(rng.permutation(second)) for _ in range(PERMUTATION_COUNT)])
    return (compute_mutual_information(second) - expected) / (entropy_sum / 2 - expected)


def send_requests(server, texts_by_id):
    items = list(texts_by_id.items())
    for start in range(0, len(items), RUNS_PER_REQUEST):
        batch = items[start : start + RUNS_PER_REQUEST]
        server.send(build_export_request([span for item in batch for span in build_agent_spans(*item)]))


def ingest_half(product, texts_by_id, total_count):
    """Send one half. Return the seconds from the last acknowledgement until `total_count` runs have a topic."""
    send_requests(product.server, texts_by_id)
    start_time = time.monotonic()

    def has_all_topics():
        time.sleep(2)
        return sum(topic["run_count"] for topic in product.server.get("/api/v1/topics")["topics"]) == total_count

    wait_until(has_all_topics, LONG_TIMEOUT_SECONDS)
    delay_seconds = time.monotonic() - start_time
    time.sleep(MAX_FIT_DELAY_SECONDS + 2 * POLL_SECONDS)
    product.wait_until_idle()
    return delay_seconds


def get_topic_ids(server):
    return {summary["trace_id"]: summary["topic"] for summary in server.get("/api/v1/traces", limit=10_000)["traces"]}


def report_file(path, directory):
    with gzip.open(path) as lines:
        requests = [json.loads(line) for line in lines]
    random.Random(0).shuffle(requests)
    items = [(make_hex_id(index), request["text"]) for index, request in enumerate(requests)]
    half_count = len(items) // 2
    product = TracesieveProduct(directory)
    product.start()
    try:
        first_delay = ingest_half(product, dict(items[:half_count]), half_count)
        first_ids = get_topic_ids(product.server)
        second_delay = ingest_half(product, dict(items[half_count:]), len(items))
        topic_ids = get_topic_ids(product.server)
        topics = product.server.get("/api/v1/topics")["topics"]
    finally:
        product.stop()
    intents = [request["intent"] for request in requests]
    agreement = compute_adjusted_mutual_information(intents, [topic_ids[trace_id] for trace_id, _ in items])
    kept_topic_count = len(set(first_ids.values()) & set(topic_ids.values()))
    kept_run_count = sum(topic_ids[trace_id] == topic_id for trace_id, topic_id in first_ids.items())
    print(f"{path.name}: {len(items)} requests, {len(set(intents))} intents, {len(topics)} topics, AMI {agreement:.3f}")
    print(f"  after traffic doubled, {kept_topic_count} of {len(set(first_ids.values()))} topic ids remain,", end=" ")
    print(f"and {kept_run_count / half_count:.0%} of runs keep theirs")
    print(f"  every run had a topic {max(first_delay, second_delay):.0f} s after the last acknowledgement")
    print("  labels:", " | ".join(topic["label"] for topic in topics[:12]), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    for path in parser.parse_args().files or [get_data_directory() / "requests" / "banking77.jsonl.gz"]:
        with tempfile.TemporaryDirectory() as directory:
            report_file(path, directory)


if __name__ == "__main__":
    main()
