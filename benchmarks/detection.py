"""Measures what the default checks find with no config and no labels, through a real server with default redaction.

    python -m benchmarks.detection [agents] [support_trials]

`agents` sends the scripted agents with their held-out wordings. `support_trials` needs `TRACESIEVE_TEST_DATA`.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict

import msgspec

from benchmarks.checks import fetch_scores_by_trace, format_flag_rate, measure_cpu_seconds
from tests.support.agents import build_case_request, generate_cases
from tests.support.otlp import make_hex_id
from tests.support.server import Server, run_server
from tests.support.workloads import build_requests, read_runs
from tracesieve.schemas.run import Run

CASE_COUNT = 1200
CASES_PER_REQUEST = 20
# A reaction flags the session's earlier trace only after that trace has settled again.
RESCORING_SECONDS = 15
TIMED_RUN_INTERVAL = 10
# The checks were developed on the runs of the other two models.
HELD_OUT_MODEL = "gpt-4.1"


def report_agents(server: Server) -> None:
    cases = generate_cases(CASE_COUNT, split="held_out", fault_share=0.4, seed=1)
    for start in range(0, len(cases), CASES_PER_REQUEST):
        server.send(build_case_request(cases[start : start + CASES_PER_REQUEST]))
    server.wait_until_scored()
    time.sleep(RESCORING_SECONDS)
    scores = fetch_scores_by_trace(server)
    flags = defaultdict(list)
    for case in cases:
        trace_ids = [make_hex_id(f"{case.id}/{index}") for index in range(len(case.turn_ends))]
        # A fault counts only if the right check flags the right turn. On a correct session, any flag counts.
        names = {
            score.scorer
            for trace_id in trace_ids[: 1 if case.fault else None]
            for score in scores[trace_id]
            if score.flags_run
        }
        is_flagged = case.expected_check in names if case.fault else bool(names)
        label = "faulty" if case.fault else "correct"
        for group in {label, f"{label}, {case.domain}", f"{label}, {case.language}", case.fault or label}:
            flags[group].append(is_flagged)
    for group, group_flags in sorted(flags.items()):
        print(f"{group}: {format_flag_rate(group_flags)}")


def report_support_trials(server: Server) -> None:
    runs = read_runs("support_trials")
    for request in build_requests(runs):
        server.send(request)
    scores = fetch_scores_by_trace(server)
    flags = defaultdict(list)
    check_counts: Counter[tuple[str, str]] = Counter()
    for run in runs:
        label = "rewarded" if run["labels"]["reward"] else "failed"
        names = [score.scorer for score in scores[make_hex_id(run["id"])] if score.flags_run]
        check_counts.update((label, name) for name in names)
        for group in ("all", run["family"], "held-out model" if run["model"] == HELD_OUT_MODEL else "other models"):
            flags[group, label].append(bool(names))
    for (group, label), group_flags in sorted(flags.items()):
        print(f"{group}, {label}: {format_flag_rate(group_flags)}")
    print(f"by check: {sorted(check_counts.items())}")
    traces = (server.get(f"/api/v1/traces/{make_hex_id(run['id'])}") for run in runs[::TIMED_RUN_INTERVAL])
    timed_runs = [msgspec.convert(trace, Run) for trace in traces]
    print(f"checks: {measure_cpu_seconds(timed_runs) / len(timed_runs) * 1000:.2f} CPU-ms a run")


def main() -> None:
    reports = {"agents": report_agents, "support_trials": report_support_trials}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(reports)}; by default, all")
    for name in parser.parse_args().workloads or reports:
        with tempfile.TemporaryDirectory() as directory, run_server(directory, {"settling": {}}) as server:
            reports[name](server)


if __name__ == "__main__":
    main()
