"""Measures a server's peak memory while it writes a backup, and that of a new server while it restores it.

python -m benchmarks.backup [--megabytes 230]
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server

CONFIG = {"redaction": {"enabled": False}, "default_scorers": False}
KEY_ENV = {"TRACESIEVE_PSEUDONYM_KEY": "a key for this benchmark only"}
BYTES_PER_RUN = 100_000
RUNS_PER_REQUEST = 10
SAMPLE_INTERVAL_SECONDS = 0.02


def send_text(server, megabytes):
    generator = random.Random(1)
    vocabulary = [generator.randbytes(10).hex()[:19] for _ in range(500)]
    for first_index in range(0, megabytes * 10**6 // BYTES_PER_RUN, RUNS_PER_REQUEST):
        spans = []
        for index in range(first_index, first_index + RUNS_PER_REQUEST):
            question = " ".join(generator.choices(vocabulary, k=BYTES_PER_RUN // 20))
            spans += build_agent_spans(make_hex_id(index), question)
        server.send(build_export_request(spans))
    server.wait_until_scored()


def measure_command(server, *arguments):
    """Run a command against `server`, and print the server's resident memory before it and at its peak."""
    process = psutil.Process(server.process.pid)
    idle_bytes = peak_bytes = process.memory_info().rss
    with ThreadPoolExecutor() as pool:
        command = pool.submit(server.run_cli, *arguments)
        while not command.done():
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(SAMPLE_INTERVAL_SECONDS)
    assert command.result().returncode == 0, command.result().stderr
    print(f"{arguments[0]}: {idle_bytes / 1e6:.0f} MB before, {peak_bytes / 1e6:.0f} MB at the peak")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=230)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        with run_server(directory / "source", CONFIG, env=KEY_ENV) as server:
            send_text(server, megabytes)
            server.stop()  # A new process has none of ingestion's memory.
            measure_command(server.start(), "backup", directory / "store.jsonl.gz")
        with run_server(directory / "target", CONFIG, env=KEY_ENV) as server:
            measure_command(server, "restore", directory / "store.jsonl.gz")


if __name__ == "__main__":
    main()
