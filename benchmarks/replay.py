"""Measures the time of the offline commands, including startup, with an agent that returns immediately.

python -m benchmarks.replay
"""

import resource
import tempfile
import time
from pathlib import Path

from tests.support.server import run_cli
from tracesieve.replay.fixtures.yaml_format import serialize_fixture
from tracesieve.schemas.fixture import Fixture

AGENTS_SOURCE = """
def run_sync(task, tools):
    return tools.call("get_order", order_id="A-0")["status"]

async def run_async(task, tools):
    return run_sync(task, tools)
"""
# A fixture created from a long support conversation has about 40 responses of this size.
ORDER = {
    "status": "shipped",
    "items": [{"sku": f"S-{index}", "name": "Desk lamp", "price": 19.5 + index} for index in range(8)],
}
COMMANDS = {
    "`eval`, 10 tasks × 5 trials": "eval small --agent agents:run_sync --out small.json",
    "`eval`, 10 tasks × 100 trials": "eval small --agent agents:run_sync --trials 100",
    "The same with an async agent": "eval small --agent agents:run_async --trials 100",
    "`eval`, 200 tasks of 40 responses × 5 trials": "eval large --agent agents:run_sync --out large.json",
    "`gate`, 10 tasks": "gate small.json small.json",
    "`export`, 10 tasks": "export small --to inspect",
    "`gate`, 200 tasks": "gate large.json large.json",
    "`export`, 200 tasks": "export large --to inspect",
}


def write_suite(suite_directory, task_count, response_count):
    suite_directory.mkdir()
    responses = [{"arguments": {"order_id": f"A-{index}"}, "result": ORDER} for index in range(response_count)]
    content = {
        "format": 1,
        "id": "task-id",
        "expect": {"facts": ["shipped"]},
        "forbid": {"calls": ["update_order"]},
        "input": {"messages": [{"role": "user", "content": "Where is A-0?"}]},
        "world": {"tools": [{"name": "get_order", "responses": responses}]},
    }
    template = serialize_fixture(Fixture.model_validate(content))
    for index in range(task_count):
        (suite_directory / f"{index}.yaml").write_text(template.replace("task-id", f"task-{index}"))


def get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_command(directory, title, command):
    start_cpu_seconds, start_time = get_child_cpu_seconds(), time.perf_counter()
    process = run_cli(*command.split(), cwd=directory)
    assert process.returncode == 0, process.stderr
    cpu_seconds = get_child_cpu_seconds() - start_cpu_seconds
    print(f"| {title} | {cpu_seconds:.1f} | {time.perf_counter() - start_time:.1f} |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        (directory / "agents.py").write_text(AGENTS_SOURCE)
        write_suite(directory / "small", task_count=10, response_count=1)
        write_suite(directory / "large", task_count=200, response_count=40)
        print("| Command | CPU seconds | Seconds |\n|---|---|---|")
        for title, command in COMMANDS.items():
            measure_command(directory, title, command)


if __name__ == "__main__":
    main()
