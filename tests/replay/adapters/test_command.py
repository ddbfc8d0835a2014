import shlex
import subprocess
import sys

import pytest

from tests.replay.factories import run_trial
from tests.support.server import has_exited, wait_until
from tracesieve.common.errors import UserError
from tracesieve.replay.adapters.command import open_command_agent
from tracesieve.replay.execution.harness import TrialOptions

MCP_AGENT_SOURCE = """
import asyncio, json, os, sys
from mcp import Client
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

async def main():
    task = json.load(sys.stdin)
    async with Client(os.environ["TRACESIEVE_MCP_URL"]) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        faulted_reply = await client.call_tool("get_order", {"order_id": "A-1"})
        reply = await client.call_tool("get_order", {"order_id": "A-1"})
    print(task["messages"][-1]["content"], names, faulted_reply.is_error, reply.structured_content["status"])

asyncio.run(main())
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
usage = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 1000}
provider.get_tracer("agent").start_span("chat", attributes=usage | {"gen_ai.usage.output_tokens": 0}).end()
"""


@pytest.fixture(scope="module")
def mcp_trial():
    with open_command_agent(shlex.join([sys.executable, "-c", MCP_AGENT_SOURCE])) as agent:
        return run_trial(agent, faults=[{"kind": "timeout", "call": "get_order"}], expect={"calls": ["get_order"]})


def test_command_agent_calls_tools_over_mcp(mcp_trial):
    assert (mcp_trial.status, mcp_trial.reason) == ("pass", "")
    assert mcp_trial.messages[-1].text == "Where is A-1? ['get_order'] True shipped"


def test_command_agent_reports_usage_over_otlp(mcp_trial):
    assert (mcp_trial.input_tokens, mcp_trial.cost) == (1000, pytest.approx(0.0025))


@pytest.mark.parametrize(("exit_code", "expected_status"), [(0, "pass"), (1, "fail"), (75, "provider_fault")])
def test_command_agent_exit_code_determines_status(exit_code, expected_status):
    with open_command_agent(f"sh -c 'echo trouble >&2; exit {exit_code}'") as agent:
        trial = run_trial(agent)
    assert (trial.status, "trouble" in trial.reason) == (expected_status, bool(exit_code))


def test_command_agent_timeout_kills_child_processes(tmp_path, monkeypatch):
    pid_file, start_process = tmp_path / "pid", subprocess.Popen

    def wait_for_child_pid():
        return int(wait_until(lambda: pid_file.exists() and pid_file.read_text()))

    def start_process_with_child(*arguments, **options):
        process = start_process(*arguments, **options)
        wait_for_child_pid()  # Otherwise the shell could be killed before it has a child.
        return process

    monkeypatch.setattr(subprocess, "Popen", start_process_with_child)
    with open_command_agent(f"sh -c 'sleep 600 & echo $! > {pid_file}; wait'") as agent:
        assert "did not finish" in run_trial(agent, TrialOptions(timeout_seconds=0.05)).reason
        child_pid = wait_for_child_pid()
        assert wait_until(lambda: has_exited(child_pid))


def test_command_agent_missing_program_is_user_error():
    with pytest.raises(UserError, match="no-such-program"), open_command_agent("no-such-program --help"):
        pass
