"""Builds `tracesieve-sdk`, installs it in a new environment outside the checkout, and uses it there."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
UV = os.environ.get("UV") or shutil.which("uv")
MAX_INSTALLED_BYTES = 100 * 10**6
AGENT_SOURCE = """
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tracesieve.replay.adapters.pydantic_ai import from_pydantic_ai


def respond(messages, info):
    if len(messages) == 1:
        return ModelResponse([ToolCallPart("TOOL_NAME", {"order_id": "A-1"})])
    return ModelResponse([TextPart(f"Your order: {messages[-1].parts[0].content}")])


def get_order(order_id: str) -> str:
    raise SystemExit("the real tool ran")


def cancel_order(order_id: str) -> str:
    raise SystemExit("the real tool ran")


agent = from_pydantic_ai(Agent(FunctionModel(respond), tools=[get_order, cancel_order]))
"""
FIXTURE_SOURCE = """
format: 1
id: order-status
input:
  messages: [{role: user, content: "Where is order A-1?"}]
expect:
  facts: [shipped]
forbid:
  calls: [cancel_order]
world:
  tools:
    - name: get_order
      responses: [{arguments: {order_id: A-1}, result: shipped}]
    - name: cancel_order
"""

pytestmark = pytest.mark.skipif(UV is None, reason="uv is not installed")


def read_pyproject(directory):
    return tomllib.loads((REPOSITORY_ROOT / directory / "pyproject.toml").read_text())


def run_in(environment, *command, **options):
    """Run `command` with the programs of `environment` first on the path, and without this checkout's modules."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {"PATH": f"{environment / 'bin'}:{env['PATH']}", "PULL_REQUEST": "7"}
    return subprocess.run(command, env=env, capture_output=True, text=True, **{"cwd": environment, **options})


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """Return the environment, and its size before pydantic-ai was added."""
    directory = tmp_path_factory.mktemp("sdk")
    environment = directory / "environment"
    # A build in the checkout would leave files in `sdk/`.
    shutil.copytree(
        REPOSITORY_ROOT / "sdk", directory / "source", ignore=shutil.ignore_patterns("__pycache__", "build")
    )
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, environment], check=True)
    install_command = [UV, "pip", "install", "--quiet", "--python", environment / "bin/python"]
    subprocess.run([*install_command, directory / "source"], check=True)
    assert (environment / "bin/tracesieve").exists()
    installed_bytes = sum(path.stat().st_size for path in (environment / "lib").rglob("*") if path.is_file())
    subprocess.run([*install_command, "pydantic-ai-slim"], check=True)
    return environment, installed_bytes


def test_light_distribution_fits_size_limit(installation):
    assert installation[1] < MAX_INSTALLED_BYTES


def test_light_distribution_packages_same_data_files():
    full, light = (read_pyproject(directory)["tool"]["setuptools"]["package-data"] for directory in (".", "sdk"))
    assert light == full


def test_light_distribution_requirements_match_full_one():
    full, light = (read_pyproject(directory)["project"] for directory in (".", "sdk"))
    extras = light["optional-dependencies"]
    requirements = {*light["dependencies"], *extras["command"], *extras["judges"], *extras["redaction"]}
    assert light["version"] == full["version"]
    assert {item for item in requirements - {*full["dependencies"]} if not item.startswith("opentelemetry")} == set()


@pytest.mark.parametrize(
    ("command", "advice"),
    [("serve", "pip install ."), ("demo", "pip install ."), ("redact", 'pip install "./sdk[redaction]"')],
)
def test_command_outside_light_distribution_says_what_to_install(installation, command, advice):
    process = run_in(installation[0], "tracesieve", command, input="text")
    assert (process.returncode, process.stderr.strip().endswith(advice)) == (2, True), process.stderr


def test_light_distribution_imports_public_modules(installation):
    statement = (
        "from tracesieve import Client; import tracesieve.scorers, tracesieve.example, tracesieve.cli.trace_view"
    )
    assert run_in(installation[0], "python", "-c", statement).stderr == ""


@pytest.mark.parametrize(("tool_name", "expected_status"), [("get_order", 0), ("cancel_order", 1)])
def test_ci_recipe_posts_gate_report(installation, tmp_path, tool_name, expected_status):
    environment = installation[0]
    (environment / "bin/gh").write_text('#!/bin/sh\ncp "$5" "comment-$3.md"\n')
    (environment / "bin/gh").chmod(0o755)
    (tmp_path / "evals").mkdir()
    (tmp_path / "evals/order-status.yaml").write_text(FIXTURE_SOURCE)
    (tmp_path / "my_app.py").write_text(AGENT_SOURCE.replace("TOOL_NAME", "get_order"))
    commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.org commit -qm base"
    subprocess.run(commit, shell=True, cwd=tmp_path, check=True)
    (tmp_path / "my_app.py").write_text(AGENT_SOURCE.replace("TOOL_NAME", tool_name))
    process = run_in(
        environment, REPOSITORY_ROOT / "examples/ci/gate.sh", "evals", "my_app:agent", "HEAD", cwd=tmp_path
    )
    assert process.returncode == expected_status, process.stdout + process.stderr
    assert "| all tasks | 1 | 5/5" in (tmp_path / "comment-7.md").read_text()
