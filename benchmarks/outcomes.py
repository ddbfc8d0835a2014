"""Measures how well a fixture from one rewarded trial separates the task's other rewarded and unrewarded trials.

A real server with default redaction stores the airline and retail runs of `support_trials`. The calls of each other
trial are replayed as they were stored. Tasks with an even id may be used for tuning.

python -m benchmarks.outcomes
"""

import tempfile
from collections import Counter, defaultdict

from pydantic import TypeAdapter

from tests.support.otlp import make_hex_id
from tests.support.server import run_server
from tests.support.workloads import build_requests, read_runs
from tracesieve.replay.authoring.turns import RecordedConversation
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.execution.synthetic_values import SyntheticValueGenerator
from tracesieve.replay.suite import build_harness
from tracesieve.schemas.run import Run
from tracesieve.scorers.heuristics.call_outcomes import has_failed
from tracesieve.stats.intervals import compute_wilson_interval

DRAFTS_PER_REQUEST = 50


def select_tasks():
    """Return each task's middle rewarded trial, with its other trials."""
    runs_by_task = defaultdict(list)
    for run in read_runs("support_trials"):
        if run["family"] in ("airline", "retail"):
            runs_by_task[run["family"], run["labels"]["task_id"]].append(run)
    tasks = []
    for runs in runs_by_task.values():
        if rewarded_runs := [run for run in runs if run["labels"]["reward"]]:
            source_run = rewarded_runs[len(rewarded_runs) // 2]
            tasks.append((source_run, [run for run in runs if run is not source_run]))
    return tasks


def build_recorded_agent(run, fixture, includes_refused_writes, catalog):
    """Return an agent that makes the calls of `run` and gives all of its answers in its first turn."""
    value_generator = SyntheticValueGenerator.from_fixture(fixture)
    conversation = RecordedConversation(run)
    calls = [
        call
        for call in conversation.calls
        if includes_refused_writes or not (has_failed(call) and catalog.is_write(call.name, call.arguments))
    ]
    answers = ["\n".join(text for turn in conversation.turns for text in turn.assistant_texts) + "\nDone."]

    def run_agent(task, tools):
        while calls:
            call = calls.pop(0)
            tools.reply(call.name, call.arguments)
        return value_generator.replace_pseudonyms(answers.pop()) if answers else "Done."

    return run_agent


def report_separation(title, pairs):
    """Print the statuses of `pairs`, each a harness, another trial's stored run, and that trial's labels."""
    counts = defaultdict(Counter)
    for harness, run, labels in pairs:
        split = "odd" if int(labels["task_id"]) % 2 else "even"
        for includes_refused_writes in (False, True):
            if not includes_refused_writes or any(map(has_failed, run.tool_calls)):
                agent = build_recorded_agent(run, harness.fixture, includes_refused_writes, harness.tool_catalog)
                status = harness.run_trial(agent, TrialOptions(is_recording=True)).status
            for tasks in (split, "all"):
                counts[includes_refused_writes, tasks][bool(labels["reward"]), status] += 1
    print(f"{title}:")
    for (includes_refused_writes, tasks), count in sorted(counts.items()):
        cells = [f"{'with' if includes_refused_writes else 'without'} refused writes, {tasks} tasks"]
        for is_rewarded, status in ((True, "pass"), (False, "fail")):
            correct_count = count[is_rewarded, status]
            decided_count = count[is_rewarded, "pass"] + count[is_rewarded, "fail"]
            low, high = compute_wilson_interval(correct_count, decided_count)
            cells += [
                f"{correct_count} of {decided_count} {status}, {correct_count / decided_count:.1%} "
                f"({low:.1%} to {high:.1%})",
                f"{count[is_rewarded, 'gap']} gaps",
            ]
        print(f"| {' | '.join(cells)} |")


def store_runs(server, runs):
    for request in build_requests(runs):
        server.send(request)
    server.wait_until_scored()


def create_harnesses(server, title, runs):
    """Draft the fixture of each of `runs`, print the size, and return the harnesses."""
    requests = [{"trace_id": make_hex_id(run["id"]), "expect_recorded": True} for run in runs]
    drafts = []
    for start in range(0, len(requests), DRAFTS_PER_REQUEST):
        batch = requests[start : start + DRAFTS_PER_REQUEST]
        drafts += server.http.post("/api/v1/fixtures/drafts", json={"drafts": batch}).json()
    problems = [draft["problem"] for draft in drafts if draft["problem"]]
    assert not problems, problems
    sizes = sorted(len(draft["yaml"]) for draft in drafts)
    print(
        f"{title}: {len(drafts)} fixtures, {sum(draft['guard_only'] for draft in drafts)} guard only, median size "
        f"{sizes[len(sizes) // 2] / 1000:.0f} kB."
    )
    return [build_harness(draft["yaml"].encode(), draft["filename"]) for draft in drafts]


def main():
    tasks = select_tasks()
    source_runs = [source_run for source_run, _ in tasks]
    other_runs = [run for _, runs in tasks for run in runs]
    with tempfile.TemporaryDirectory() as directory, run_server(directory) as server:
        harnesses_by_title = {}
        for title, runs in (("One trial of each task stored", source_runs), ("All trials stored", other_runs)):
            store_runs(server, runs)
            harnesses_by_title[title] = create_harnesses(server, title, source_runs)
        adapter = TypeAdapter(Run)
        stored_runs = {
            run["id"]: adapter.validate_python(server.get(f"/api/v1/runs/{make_hex_id(run['id'])}"))
            for run in other_runs
        }
    for title, harnesses in harnesses_by_title.items():
        pairs = [
            (harness, stored_runs[run["id"]], run["labels"])
            for harness, (_, runs) in zip(harnesses, tasks, strict=True)
            for run in runs
        ]
        report_separation(title, pairs)


if __name__ == "__main__":
    main()
