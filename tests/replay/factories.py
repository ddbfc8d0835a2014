"""Builders of small fixtures, agents and results for the replay tests."""

import json
from pathlib import Path

from tracesieve import example
from tracesieve.replay.execution.harness import Harness, TrialOptions
from tracesieve.schemas.fixture import Fixture
from tracesieve.schemas.results import SuiteResults, TaskResult, Trial

STARTER_SUITE_DIRECTORY = Path(example.__file__).with_name("starter")
ORDER = {"order_id": "A-1", "status": "shipped"}
GET_ORDER_TOOL = {"name": "get_order", "responses": [{"arguments": {"order_id": "A-1"}, "result": ORDER}]}
READ_CALL = ("get_order", {"order_id": "A-1"})
UNRECORDED_READ_CALL = ("get_order", {"order_id": "A-2"})
CANCEL_CALL = ("cancel_order", {"order_id": "A-1"})


def build_fixture_content(**overrides):
    """Build a fixture as a dict. It forbids `cancel_order` unless `overrides` has assertions."""
    has_assertions = overrides.keys() & {"expect", "forbid", "scorers"}
    return {
        "format": 1,
        "id": "task",
        "input": {"messages": [{"role": "user", "content": "Where is A-1?"}]},
        "world": {"tools": [GET_ORDER_TOOL]},
        **({} if has_assertions else {"forbid": {"calls": ["cancel_order"]}}),
        **overrides,
    }


def write_fixture(directory, **overrides):
    """Write a fixture to `<directory>/<id>.yaml` and return the path."""
    content = build_fixture_content(**overrides)
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{content['id']}.yaml"
    path.write_text(json.dumps(content, indent=1))
    return path


def run_trial(agent, options=None, **overrides):
    """Run one trial of the default fixture, with `overrides` replacing its top-level keys."""
    harness = Harness(Fixture.model_validate(build_fixture_content(**overrides)))
    return harness.run_trial(agent, options or TrialOptions())


def build_scripted_agent(*calls, answer="Done."):
    """Build an agent that makes each `(name, arguments)` call in order and returns `answer`."""

    def run_turn(task, tools):
        for name, arguments in calls:
            tools.call(name, **arguments)
        return answer

    return run_turn


def parse_tool_results(trial):
    return [json.loads(call.result) for call in trial.calls]


def build_task_result(task_id, outcomes, cost=None, **fields):
    """Build a result with one trial per letter of `outcomes`: p (pass), f (fail), g (gap) or X (forbidden action)."""
    statuses = {"p": "pass", "f": "fail", "g": "gap", "X": "fail"}
    trials = [
        Trial(number=number, status=statuses[letter], forbidden=letter == "X", cost=cost)
        for number, letter in enumerate(outcomes, 1)
    ]
    return TaskResult(**{"id": task_id, "fixture_hash": "h", "trials": trials, **fields})


def build_results(*tasks, **fields):
    return SuiteResults(suite="suite", agent="agent", tasks=list(tasks), **fields)
