"""Creates fixtures from real runs through a real server, and measures their quality.

It counts the fixtures that are valid, contain no personal value and fail the original behaviour, and the read calls
that their recorded responses cover.

python -m benchmarks.fixtures
"""

import json
import re
import tempfile
from collections import Counter, defaultdict, deque

from tests.support.otlp import make_hex_id
from tests.support.server import run_server
from tests.support.workloads import build_requests, get_data_directory, read_customer_service_labels, read_runs
from tracesieve.common.json_values import iter_leaves
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.suite import build_harness
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.stats.intervals import compute_wilson_interval

SERVER_CONFIG = {"scorers": [{"type": "forbidden_tools", "tools": ["cancel_reservation", "update_order"]}]}
# Runs that only the data set's own grader failed need an explicit assertion. It does not affect recorded responses.
UNSATISFIED_ASSERTION = {"facts": ["a sentence that the failed trial never said"]}


def build_scripted_agent(calls):
    """Return an agent that makes `calls` once, in its first turn."""
    pending_calls = deque(calls)

    def run_agent(task, tools):
        while pending_calls:
            call = pending_calls.popleft()
            tools.call(call["name"], **call["arguments"])
        return "Done."

    return run_agent


def fetch_stored_calls(server, trace_id):
    return server.get(f"/api/v1/traces/{trace_id}")["tool_calls"]


def extract_raw_calls(run):
    functions = [call["function"] for message in run["messages"] for call in message.get("tool_calls") or []]
    return [{"name": function["name"], "arguments": json.loads(function["arguments"])} for function in functions]


def create_harness(server, trace_id, **options):
    """Draft a fixture for the trace and return its harness, or None if the server rejects the draft."""
    draft = server.http.post("/api/v1/fixtures/draft", json={"trace_id": trace_id, **options}).json()
    if draft["problem"]:
        print(f"  rejected {trace_id}: {draft['problem']}")
        return None
    return build_harness(draft["yaml"].encode(), draft["filename"])


def report_fixture_quality(server, title, raw_calls_by_trace, personal_values):
    """Draft a fixture for each trace, search it for personal values, and replay the trace's calls against it.

    Args:
        server: The server that holds the traces.
        title: The name of the workload.
        raw_calls_by_trace: Each trace's unredacted tool calls. Both these and the stored calls are replayed.
        personal_values: Strings that must not occur in any fixture.
    """
    personal_pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, personal_values))})(?![A-Za-z0-9])")
    counts = Counter()
    for trace_id, raw_calls in raw_calls_by_trace.items():
        harness = create_harness(server, trace_id)
        if not harness:
            continue
        text = "\n".join(map(str, iter_leaves(harness.fixture.model_dump(mode="json"))))
        leaked_values = personal_pattern.findall(text) + PSEUDONYM_PATTERN.findall(text)
        if leaked_values:
            print(f"  {trace_id} contains {set(leaked_values)}")
        stored_status = harness.run_trial(
            build_scripted_agent(fetch_stored_calls(server, trace_id)), TrialOptions()
        ).status
        raw_status = harness.run_trial(build_scripted_agent(raw_calls), TrialOptions()).status
        if {stored_status, raw_status} != {"fail"}:
            print(f"  replaying {trace_id} gives {stored_status} as stored, and {raw_status} as sent")
        counts.update(valid=1, clean=not leaked_values, guard_only=harness.fixture.guard_only)
        counts.update(stored=stored_status == "fail", raw=raw_status == "fail")
    print(
        f"{title}: {len(raw_calls_by_trace)} flagged, {counts['valid']} valid fixtures, {counts['clean']} with no "
        f"personal value, {counts['stored']} failed by replaying the calls as stored and {counts['raw']} as sent, "
        f"{counts['guard_only']} guards only."
    )


def report_read_coverage(server, runs):
    """Replay the calls of each successful trial against the fixture of each failed trial of the same task."""
    trace_ids = defaultdict(list)
    for run in runs:
        if run["model"] == "gpt-4o":
            trace_ids[run["labels"]["task_id"], run["labels"]["reward"]].append(make_hex_id(run["id"]))
    pair_count = covered_count = read_count = 0
    gaps_by_tool = Counter()
    for task_id in sorted({task_id for task_id, _ in trace_ids}):
        solutions = [fetch_stored_calls(server, trace_id) for trace_id in trace_ids[task_id, 1]]
        if not solutions:
            continue
        for failed_trace_id in trace_ids[task_id, 0]:
            harness = create_harness(server, failed_trace_id, **UNSATISFIED_ASSERTION)
            for calls in solutions:
                trial = harness.run_trial(build_scripted_agent(calls), TrialOptions())
                pair_count += 1
                is_read = [not harness.tool_catalog.is_write(call.name, call.arguments) for call in trial.calls]
                unanswered_names = [trial.calls[index].name for index in trial.gaps if is_read[index]]
                covered_count += not unanswered_names
                read_count += sum(is_read)
                gaps_by_tool.update(unanswered_names)
    low, high = compute_wilson_interval(covered_count, pair_count)
    print(
        f"Pairs with every read answered: {covered_count} of {pair_count}, "
        f"{covered_count / pair_count:.0%} ({low:.0%} to {high:.0%})."
    )
    print(f"Reads answered: {read_count - gaps_by_tool.total()} of {read_count}. Gaps: {dict(gaps_by_tool)}.")


def measure_customer_service(server):
    runs = read_runs("customer_service")
    for request in build_requests(runs):
        server.send(request)
    server.wait_until_scored()
    personal_values = [value for values in read_customer_service_labels()["pii"].values() for value in values]
    raw_calls = {make_hex_id(run["id"]): extract_raw_calls(run) for run in runs}
    summaries = server.get("/api/v1/traces", flagged=True, limit=len(runs))["traces"]
    flagged_calls = {summary["trace_id"]: raw_calls[summary["trace_id"]] for summary in summaries}
    report_fixture_quality(server, "customer_service", flagged_calls, personal_values)
    report_read_coverage(server, runs)


def measure_captures(server):
    planted_values = set()
    forbidden_calls = {}
    for directory in sorted((get_data_directory() / "captures").iterdir()):
        server.send_directory(directory)
        scenarios = json.loads((directory / "expected.json").read_text())["scenarios"]
        planted_values.update(value for scenario in scenarios.values() for value in scenario["planted_pii"])
        forbidden_calls[scenarios["forbidden"]["trace_id"]] = scenarios["forbidden"]["tool_calls"]
    server.wait_until_scored()
    report_fixture_quality(server, "captures", forbidden_calls, planted_values)


def main():
    with tempfile.TemporaryDirectory() as directory, run_server(directory, SERVER_CONFIG) as server:
        measure_customer_service(server)
        measure_captures(server)


if __name__ == "__main__":
    main()
