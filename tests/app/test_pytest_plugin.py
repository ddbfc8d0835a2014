"""The pytest plugin, in a pytest subprocess."""

import os
import subprocess
import sys

import pytest

from tests.replay.factories import write_fixture

AGENT_SOURCE = 'def agent(task, tools):\n    return tools.call("get_order", order_id="A-1")["status"]\n'


def run_pytest(directory, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "tracesieve.pytest_plugin", "-rA", *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    """A project with an agent, an unrelated YAML file, and a suite with one task for each outcome."""
    directory = tmp_path_factory.mktemp("project")
    (directory / "my_app.py").write_text(AGENT_SOURCE)
    (directory / "compose.yaml").write_text("services: {}")
    suite_directory = directory / "evals"
    write_fixture(suite_directory, id="passing")
    write_fixture(suite_directory, id="failing", expect={"facts": ["Monday"]})
    write_fixture(suite_directory, id="flaky", expect={"facts": ["Monday"]})
    write_fixture(suite_directory, id="missing-response", world={})
    (suite_directory / "suite.yaml").write_text("quarantine: {flaky: It depends on the weather}")
    return directory


@pytest.fixture(scope="module")
def pytest_output(project_directory):
    return run_pytest(project_directory, "--tracesieve-agent", "my_app:agent", "--tracesieve-trials", "2")


def test_plugin_with_agent_runs_each_fixture_as_test(pytest_output):
    assert "2 failed, 1 passed, 1 xfailed" in pytest_output


@pytest.mark.parametrize("message", ["fail: 0 of 2 trials passed. required_facts", "no verdict: 0 of 2"])
def test_plugin_failure_message_gives_verdict(pytest_output, message):
    assert message in pytest_output


def test_plugin_without_agent_collects_nothing(project_directory):
    assert "no tests ran" in run_pytest(project_directory)
