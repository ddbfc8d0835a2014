"""Runs a program as an agent. It reads the task from standard input and writes its answer to standard output."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from tracesieve.common.errors import UserError
from tracesieve.common.json_values import to_text
from tracesieve.replay.adapters.tool_server import ToolServer, run_tool_server
from tracesieve.replay.errors import HarnessFault, ProviderFault, TrialAborted
from tracesieve.replay.execution.agent_driver import Agent
from tracesieve.replay.execution.task import Task
from tracesieve.replay.execution.tools import CALL_LIMIT_MESSAGE, Tools

PROVIDER_FAULT_EXIT_CODE = 75  # EX_TEMPFAIL
MAX_ANSWER_BYTES = 1_000_000
MAX_REPORTED_STDERR_BYTES = 1000
POLL_INTERVAL_SECONDS = 0.02

Process = subprocess.Popen[bytes]


class CommandFailedError(Exception):
    """The agent's process exited with a nonzero code other than `PROVIDER_FAULT_EXIT_CODE`."""


@contextmanager
def open_command_agent(command: str) -> Iterator[Agent]:
    """Yield an agent that starts `command` once per turn. Its remaining processes are killed on exit.

    Args:
        command: A command line. It is split with shell syntax, but is not run by a shell.

    Raises:
        UserError: The command line is malformed, or its program is not executable.
    """
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise UserError(f"cannot parse --command: {error}.") from None
    program = argv[0] if argv else ""
    if not program or not shutil.which(program):
        raise UserError(f"cannot run --command: '{program}' is not an executable file or on the PATH.")
    active_processes: set[Process] = set()
    with run_tool_server() as server:
        try:
            yield lambda task, tools: _run_turn(argv, server, active_processes, task, tools)
        finally:
            for process in list(active_processes):
                _kill_process_group(process)


def _run_turn(argv: list[str], server: ToolServer, active_processes: set[Process], task: Task, tools: Tools) -> str:
    # Use files because a pipe blocks if the program never reads it, or if a child process keeps it open.
    with (
        server.register_turn(task, tools) as turn_url,
        tempfile.TemporaryFile() as stdin_file,
        tempfile.TemporaryFile() as stdout_file,
        tempfile.TemporaryFile() as stderr_file,
    ):
        stdin_file.write(to_text(task).encode())
        stdin_file.seek(0)
        try:
            process = subprocess.Popen(
                argv,
                stdin=stdin_file,
                stdout=stdout_file,
                stderr=stderr_file,
                env=_build_environment(turn_url),
                start_new_session=True,
            )
        except OSError as error:
            raise HarnessFault(f"cannot start {argv[0]}: {error.strerror}") from None
        active_processes.add(process)
        try:
            while process.poll() is None:
                if tools.is_closed:
                    raise TrialAborted(CALL_LIMIT_MESSAGE)
                time.sleep(POLL_INTERVAL_SECONDS)
        finally:
            _kill_process_group(process)
            active_processes.discard(process)
        if process.returncode:
            error_class = ProviderFault if process.returncode == PROVIDER_FAULT_EXIT_CODE else CommandFailedError
            raise error_class(f"exit code {process.returncode}. {_read_tail(stderr_file, MAX_REPORTED_STDERR_BYTES)}")
        return _read_tail(stdout_file, MAX_ANSWER_BYTES)


def _build_environment(turn_url: str) -> dict[str, str]:
    """Build the agent's environment variables. Its spans go to the tool server instead of a production collector."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_EXPORTER_OTLP_")}
    return inherited | {
        "TRACESIEVE_MCP_URL": f"{turn_url}/mcp",
        "OTEL_EXPORTER_OTLP_ENDPOINT": turn_url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
    }


def _kill_process_group(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _read_tail(file: IO[bytes], max_bytes: int) -> str:
    file_size = file.seek(0, os.SEEK_END)
    file.seek(max(0, file_size - max_bytes))
    return file.read().decode("utf-8-sig", errors="replace").strip()
