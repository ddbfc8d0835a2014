"""Measures the failure predictor and the cost of posted scores, through a real server with default redaction.

    python -m benchmarks.predictor [--directory DIRECTORY] [--draws N]

The runs of `support_trials` are sent once. Each draw posts some of their rewards as scores, waits for the server, and
computes the AUROC of the stored failure probabilities on the runs without a label.
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import msgspec
import numpy as np

from benchmarks.products import TracesieveProduct
from tests.support.otlp import make_hex_id
from tests.support.server import LONG_TIMEOUT_SECONDS, wait_until
from tests.support.workloads import build_requests, read_runs
from tracesieve.learning.predictor.features import extract_features
from tracesieve.learning.predictor.labels import Label
from tracesieve.learning.predictor.model import predict_failure
from tracesieve.learning.predictor.training import train_predictor
from tracesieve.learning.predictor.validation import compute_auroc
from tracesieve.schemas.run import Run

# The features and their shares were chosen on the other two models' runs.
HELD_OUT_MODEL = "claude-3-7-sonnet"
CASES = [("by run", 300), ("by run", 100), ("by task", 300), ("shuffled", 300), ("shuffled", 100)]
TIMED_RUN_COUNT = 300
CALIBRATION_BIN_COUNT = 10


def has_failed(run):
    return run["labels"]["reward"] == 0


def draw_labels(runs, split, label_count, rng):
    """Return the labels of one family by trace id, and the runs to evaluate on."""
    candidates = runs
    if split == "by task":
        task_ids = sorted({run["labels"]["task_id"] for run in runs})
        training_tasks = set(rng.sample(task_ids, 2 * len(task_ids) // 3))
        candidates = [run for run in runs if run["labels"]["task_id"] in training_tasks]
        runs = [run for run in runs if run["labels"]["task_id"] not in training_tasks]
    labelled_runs = rng.sample(candidates, label_count)
    outcomes = [has_failed(run) for run in labelled_runs]
    if split == "shuffled":
        rng.shuffle(outcomes)
    labels = {make_hex_id(run["id"]): failed for run, failed in zip(labelled_runs, outcomes, strict=True)}
    return labels, [run for run in runs if make_hex_id(run["id"]) not in labels]


def replace_labels(product, labels, previous_labels):
    """Post `labels` in place of `previous_labels`. Return the predictors, and the seconds until all were trained."""
    verdicts = dict.fromkeys(previous_labels, "not_applicable")
    verdicts |= {trace_id: "fail" if failed else "pass" for trace_id, failed in labels.items()}
    scores = [{"trace_id": trace_id, "scorer": "reward", "verdict": verdict} for trace_id, verdict in verdicts.items()]
    posted_ns = time.time_ns()
    product.server.http.post("/api/v1/scores", json=scores).raise_for_status()

    def get_trained_predictors():
        time.sleep(1)
        predictors = product.server.get("/api/v1/predictors")["predictors"]
        is_current = sum(item["label_count"] for item in predictors if item["trained_ns"] > posted_ns) == len(labels)
        return is_current and {item["family"]: item for item in predictors}

    predictors = wait_until(get_trained_predictors, LONG_TIMEOUT_SECONDS)
    training_seconds = (time.time_ns() - posted_ns) / 1e9
    product.wait_until_idle()
    return predictors, training_seconds


def measure_auroc(runs, probabilities):
    scores = np.array([probabilities[make_hex_id(run["id"])] for run in runs])
    return compute_auroc(scores, np.array([has_failed(run) for run in runs], float), np.ones(len(runs)))


def measure_calibration_error(runs, probabilities):
    """Return the expected calibration error: the mean gap between probability and failure rate, over bins."""
    gaps = defaultdict(float)
    for run in runs:
        probability = probabilities[make_hex_id(run["id"])]
        gaps[int(probability * CALIBRATION_BIN_COUNT)] += probability - has_failed(run)
    return sum(map(abs, gaps.values())) / len(runs)


def report_accuracy(product, runs_by_family, draw_count):
    print("split, labels, family: active draws; AUROC on all models, and on the held-out one; calibration error")
    labels, delays = {}, []
    for split, label_count in CASES:
        results = defaultdict(list)
        for seed in range(draw_count):
            rng = random.Random(f"{split} {label_count} {seed}")
            draws = {family: draw_labels(runs, split, label_count, rng) for family, runs in runs_by_family.items()}
            previous_labels, labels = labels, {key: value for draw in draws.values() for key, value in draw[0].items()}
            predictors, delay = replace_labels(product, labels, previous_labels)
            delays.append(delay)
            summaries = product.server.get("/api/v1/traces", limit=10_000)["traces"]
            probabilities = {summary["trace_id"]: summary["failure_probability"] for summary in summaries}
            for family, (_, test_runs) in draws.items():
                if predictors[family]["active"]:
                    held_out_runs = [run for run in test_runs if run["model"] == HELD_OUT_MODEL]
                    aurocs = [measure_auroc(runs, probabilities) for runs in (test_runs, held_out_runs)]
                    results[family].append((*aurocs, measure_calibration_error(test_runs, probabilities)))
        for family in runs_by_family:
            means = ", ".join(f"{fmean(column):.3f}" for column in zip(*results[family], strict=True))
            print(f"{split}, {label_count}, {family}: {len(results[family])} of {draw_count}; {means}", flush=True)
    print(f"longest delay from posting labels to a trained predictor: {max(delays):.0f} s")


def report_prediction_cost(server, runs):
    """Time feature extraction, prediction and evidence in this process, on runs as the server stored them."""
    sample = random.Random(0).sample(runs, 2 * TIMED_RUN_COUNT)
    stored_runs = [msgspec.convert(server.get(f"/api/v1/traces/{make_hex_id(run['id'])}"), Run) for run in sample]
    examples = [
        (Label(stored.trace_id, 0, stored.trace_id, has_failed(run), 1), extract_features(stored, []))
        for run, stored in zip(sample[TIMED_RUN_COUNT:], stored_runs[TIMED_RUN_COUNT:], strict=True)
    ]
    predictor = train_predictor("", "", examples)
    start_seconds = time.process_time()
    for stored in stored_runs[:TIMED_RUN_COUNT]:
        predict_failure(predictor, stored.trace_id, extract_features(stored, []))
    print(f"prediction: {(time.process_time() - start_seconds) / TIMED_RUN_COUNT * 1000:.2f} CPU-ms per run")


def report_score_cost(product, runs):
    """Measure a batch of scores from the request to the updated summaries. The scores train no predictor."""
    trace_ids = [make_hex_id(run["id"]) for run in runs]
    for field, values in (("trace_id", trace_ids), ("session_id", [trace_id[:12] for trace_id in trace_ids])):
        scores = [{field: value, "scorer": f"by_{field}", "verdict": "pass"} for value in values]
        product.wait_until_idle()
        start_seconds = product.get_cpu_seconds()
        product.server.http.post("/api/v1/scores", json=scores).raise_for_status()
        time.sleep(15)
        product.wait_until_idle()
        cpu_ms = (product.get_cpu_seconds() - start_seconds) / len(scores) * 1000
        scored_count = len(product.server.get("/api/v1/traces", scorer=f"by_{field}", limit=10_000)["traces"])
        print(f"{scored_count} scores by {field} in one batch: {cpu_ms:.2f} CPU-ms each", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--directory", type=Path, help="a server directory that has the runs and no labels")
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    runs = read_runs("support_trials")
    runs_by_family = defaultdict(list)
    for run in runs:
        runs_by_family[run["family"]].append(run)
    with tempfile.TemporaryDirectory() as directory:
        product = TracesieveProduct(arguments.directory or directory, {"learning": {"label_scorers": ["reward"]}})
        product.start()
        try:
            for request in () if arguments.directory else build_requests(runs):
                product.server.send(request)
            product.server.wait_until_scored()
            wait_until(lambda: product.server.get("/api/v1/topics")["topics"], LONG_TIMEOUT_SECONDS)
            report_score_cost(product, runs)
            report_accuracy(product, runs_by_family, arguments.draws)
            print(f"server memory: {product.get_memory_mb():.0f} MB")
            report_prediction_cost(product.server, runs)
        finally:
            product.stop()


if __name__ == "__main__":
    main()
