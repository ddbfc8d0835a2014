"""`tracesieve demo`, run once for the module."""

import json

import pytest

from tests.support.server import LONG_TIMEOUT_SECONDS, run_cli

pytestmark = pytest.mark.timeout(LONG_TIMEOUT_SECONDS)


@pytest.fixture(scope="module")
def demo_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def demo_process(demo_directory):
    """The finished demo, started with another server's admin token in its environment."""
    env = {"TRACESIEVE_ADMIN_TOKEN": "a" * 32}
    return run_cli("demo", "--no-serve", "--json", "--data-dir", demo_directory, cwd=demo_directory, env=env)


def test_demo_with_no_serve_exits_cleanly(demo_process):
    assert demo_process.returncode == 0, demo_process.stdout + demo_process.stderr
    assert "Traceback" not in demo_process.stderr


def test_demo_with_json_prints_only_its_results_to_stdout(demo_process):
    results = json.loads(demo_process.stdout)
    assert results["alerts"]
    assert results["issues"]


@pytest.mark.parametrize(
    "expected",
    [
        "scripted",
        "<PERSON_",
        "regression",
        "forbidden_tools",
        "has a URL with no source",
        "gate baseline.json candidate.json",
    ],
)
def test_demo_output_covers_each_stage(demo_process, expected):
    assert expected in demo_process.stderr


@pytest.mark.usefixtures("demo_process")
@pytest.mark.parametrize(("version", "exit_code"), [("v1", 0), ("v2", 1)])
def test_demo_fixture_fails_only_version_2(demo_directory, version, exit_code):
    process = run_cli("eval", "demo/evals", "--agent", f"tracesieve.example:{version}", cwd=demo_directory)
    assert process.returncode == exit_code
