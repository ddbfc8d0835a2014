"""Measures the gate's error rates, on simulated agents and on real `gpt-4o` trials compared with each other.

python -m benchmarks.gate
"""

from collections import Counter, defaultdict
from functools import partial
from itertools import combinations
from random import Random
from typing import NamedTuple

from tests.support.workloads import read_runs
from tracesieve.replay.gate.decision import evaluate_gate
from tracesieve.schemas.results import SuiteResults, TaskResult, Trial

ROUND_COUNT = 1000
FAMILY_COUNT = 3
TRIALS_BY_SUCCESS = {True: Trial(number=1, status="pass"), False: Trial(number=1, status="fail")}
# Each function draws the success probability of one task.
FLAKY_AGENTS = {
    "every task 90%": lambda rng: 0.9,
    "every task 70%": lambda rng: 0.7,
    "every task 50%": lambda rng: 0.5,
    "a third of the tasks 30 to 90%": lambda rng: rng.uniform(0.3, 0.9) if rng.random() < 1 / 3 else 1,
}


class SimulatedTask(NamedTuple):
    family: str
    baseline_success_rate: float
    candidate_success_rate: float


def build_results(tasks):
    """Build `SuiteResults` from `(family, successes)` pairs, where `successes` has one boolean per trial."""
    task_results = [
        TaskResult(
            id=f"task-{index}",
            fixture_hash="",
            family=family,
            trials=[TRIALS_BY_SUCCESS[success] for success in successes],
        )
        for index, (family, successes) in enumerate(tasks)
    ]
    return SuiteResults(suite="simulated", agent="simulated", tasks=task_results)


def simulate_gate(title, trial_count, generate_tasks):
    """Print a table row with the frequency of each gate outcome. `generate_tasks(rng)` returns `SimulatedTask`s."""
    rng = Random(title)

    def draw_trials(success_rate):
        return [rng.random() < success_rate for _ in range(trial_count)]

    outcomes = Counter()
    for _ in range(ROUND_COUNT):
        tasks = generate_tasks(rng)
        baseline = build_results((task.family, draw_trials(task.baseline_success_rate)) for task in tasks)
        candidate = build_results((task.family, draw_trials(task.candidate_success_rate)) for task in tasks)
        outcomes[evaluate_gate(baseline, candidate).outcome] += 1
    cells = " | ".join(f"{outcomes[name] / ROUND_COUNT:.1%}" for name in ("pass", "not_enough_evidence", "fail"))
    print(f"| {title} | {len(tasks)} × {trial_count} | {cells} |", flush=True)


def generate_unchanged_tasks(draw_success_rate, task_count, rng):
    success_rates = [draw_success_rate(rng) for _ in range(task_count)]
    return [SimulatedTask(f"family-{index % FAMILY_COUNT}", rate, rate) for index, rate in enumerate(success_rates)]


def generate_one_broken_task(rng):
    return [SimulatedTask("family-0", 1, 0), *generate_unchanged_tasks(FLAKY_AGENTS["every task 90%"], 9, rng)]


def generate_masked_regression(task_count, rng):
    """Return tasks in which one family loses as much as the other two gain, so that the mean is unchanged."""
    return [
        SimulatedTask(f"family-{index % FAMILY_COUNT}", *((0.7, 0.9) if index % FAMILY_COUNT else (0.9, 0.5)))
        for index in range(task_count)
    ]


def compare_real_trials():
    """Run the gate on every split of each task's four trials into two baseline and two candidate trials."""
    successes_by_task = defaultdict(dict)
    for run in read_runs("customer_service"):
        if run["model"] == "gpt-4o":
            labels = run["labels"]
            successes_by_task[labels["task_id"]][labels["trial"]] = bool(labels["reward"])

    def select_trials(indexes):
        return build_results(
            ("airline", [successes[index] for index in indexes]) for successes in successes_by_task.values()
        )

    outcomes = Counter()
    for baseline_indexes in combinations(range(4), 2):
        candidate_indexes = set(range(4)) - set(baseline_indexes)
        outcomes[evaluate_gate(select_trials(baseline_indexes), select_trials(candidate_indexes)).outcome] += 1
    task_count = len(successes_by_task)
    print(f"gpt-4o against itself, {task_count} tasks × 2 trials, {outcomes.total()} splits: {dict(outcomes)}")


def main():
    print("| Candidate | Tasks × trials | Pass | Not enough evidence | Fail |\n|---|---|---|---|---|")
    for name, draw_success_rate in FLAKY_AGENTS.items():
        for task_count, trial_count in ((10, 3), (10, 5), (50, 5), (10, 20)):
            generate_tasks = partial(generate_unchanged_tasks, draw_success_rate, task_count)
            simulate_gate(f"Unchanged, {name}", trial_count, generate_tasks)
    simulate_gate("One task broken, the others 90%", 5, generate_one_broken_task)
    for task_count, trial_count in ((12, 5), (12, 10), (30, 5)):
        generate_tasks = partial(generate_masked_regression, task_count)
        simulate_gate("One family 90% to 50%, two 70% to 90%", trial_count, generate_tasks)
    compare_real_trials()


if __name__ == "__main__":
    main()
