"""Measures spans per CPU-second, memory and disk use, for tracesieve and its peers on the same requests.

python -m benchmarks.ingest [--peers DIRECTORY] [--without phoenix] [--repeat 3] [WORKLOAD ...]

With --peers, MLflow and Phoenix are installed in that directory, each in its own virtual environment. Phoenix listens
on every interface, so the benchmark then runs in a network namespace that has only loopback. This requires Linux with
unshare and ip.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from benchmarks.load_generator import measure_ingestion, print_row
from benchmarks.products import PEER_PACKAGES, STORAGE_ONLY_CONFIG, PeerProduct, TracesieveProduct, install_peer
from benchmarks.traffic import RUN_FACTORIES
from tests.support import workloads
from tracesieve.learning.embedding.loader import fetch_embedding_model
from tracesieve.schemas.config.learning import LearningConfig

ISOLATED_VARIABLE = "TRACESIEVE_BENCHMARK_ISOLATED"


def measure_product(create_product, bodies, span_count):
    """Start a product on an empty store, send it `bodies`, and return the measurements as a dict."""
    with tempfile.TemporaryDirectory() as directory:
        product = create_product(directory)
        start_time = time.monotonic()
        product.start()
        startup_seconds = time.monotonic() - start_time
        try:
            row = measure_ingestion(product, bodies, span_count).to_row()
        finally:
            product.stop()
        return row | {"disk MB": round(product.get_disk_mb(), 1), "ready s": round(startup_seconds, 1)}


def enter_network_namespace(peer_names, peers_directory):
    """Install the peers, then re-execute this benchmark in a network namespace that has only loopback."""
    if ISOLATED_VARIABLE not in os.environ:
        for name in peer_names:
            print(name, install_peer(name, peers_directory), flush=True)
        for model in LearningConfig().embedding_models:  # Download them while the network is still available.
            fetch_embedding_model(model)
        command = ["unshare", "--net", "--map-root-user", sys.executable, "-m", "benchmarks.ingest", *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {ISOLATED_VARIABLE: "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def measure_workload(workload, product_factories, repeat_count):
    """Return each product's row from its run with the median CPU time."""
    requests = list(workloads.build_requests(RUN_FACTORIES[workload]()))
    bodies = [request.SerializeToString() for request in requests]
    span_count = sum(len(workloads.list_spans(request)) for request in requests)
    print(f"\n{workload}: {span_count:,} spans, {sum(map(len, bodies)) / 1e6:.0f} MB in {len(bodies)} requests")
    rows_by_product = {name: [] for name in product_factories}
    # Interleave the products, so that a change in the machine's speed affects all of them equally.
    for run_number in range(1, repeat_count + 1):
        for name, create_product in product_factories.items():
            if name == "phoenix" and run_number > 1:
                continue
            row = measure_product(create_product, bodies, span_count)
            rows_by_product[name].append(row)
            print_row(f"  run {run_number}: {name}", row)
    return {name: sorted(rows, key=lambda row: row["CPU-s"])[len(rows) // 2] for name, rows in rows_by_product.items()}


def print_peer_comparison(rows):
    best_peer_speed = max(rows[name]["spans/CPU-s"] for name in rows.keys() & PEER_PACKAGES)
    best_peer_disk_mb = min(rows[name]["disk MB"] for name in rows.keys() & PEER_PACKAGES)
    for name in rows.keys() - PEER_PACKAGES:
        speedup = rows[name]["spans/CPU-s"] / best_peer_speed
        disk_ratio = best_peer_disk_mb / rows[name]["disk MB"]
        print(f"{name}: {speedup:.1f} times the faster peer, in 1/{disk_ratio:.0f} of the smaller peer's disk")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(RUN_FACTORIES), help=", ".join(RUN_FACTORIES))
    parser.add_argument("--peers", metavar="DIRECTORY")
    parser.add_argument("--without", choices=list(PEER_PACKAGES), help="a peer to leave out")
    parser.add_argument("--repeat", type=int, default=1, help="report the median run; Phoenix runs once")
    arguments = parser.parse_args()
    workloads.get_data_directory()  # Exit early if the data is missing.
    product_factories = {
        "tracesieve": TracesieveProduct,
        "tracesieve, storage only": partial(TracesieveProduct, config=STORAGE_ONLY_CONFIG),
    }
    if arguments.peers:
        peer_names = [name for name in PEER_PACKAGES if name != arguments.without]
        enter_network_namespace(peer_names, arguments.peers)
        product_factories |= {name: partial(PeerProduct, name, arguments.peers) for name in peer_names}
    for workload in arguments.workloads:
        rows = measure_workload(workload, product_factories, arguments.repeat)
        for name, row in rows.items():
            print_row(name, row)
        if arguments.peers:
            print_peer_comparison(rows)


if __name__ == "__main__":
    main()
