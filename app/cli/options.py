"""Options that several commands share, and the functions that parse their values."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracesieve.cli.output import reserve_stdout_for_json
from tracesieve.common.addresses import DEFAULT_GRPC_PORT as DEFAULT_GRPC_PORT
from tracesieve.common.addresses import DEFAULT_HTTP_PORT as DEFAULT_HTTP_PORT
from tracesieve.common.addresses import DEFAULT_URL as DEFAULT_URL
from tracesieve.common.errors import UserError

if TYPE_CHECKING:
    from tracesieve.replay.execution.agent_driver import Agent

DEFAULT_DATA_DIR = Path(".tracesieve")

# Server, config and output.
Url = Annotated[str, typer.Option("--url", envvar="TRACESIEVE_URL", help="The server's HTTP address.")]
DataDir = Annotated[
    Path,
    typer.Option("--data-dir", envvar="TRACESIEVE_DATA_DIR", help="The directory of the store and the pseudonym key."),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", envvar="TRACESIEVE_CONFIG", help="The config file. Default: ./tracesieve.yaml, if any."),
]
AsJson = Annotated[
    bool,
    typer.Option("--json", callback=reserve_stdout_for_json, help="Print one JSON document, and all else to stderr."),
]
Host = Annotated[str, typer.Option("--host", envvar="TRACESIEVE_HOST", help="The address to listen on.")]
HttpPort = Annotated[int, typer.Option(min=0, max=65535, help="The port for OTLP/HTTP, the API and the pages.")]
GrpcPort = Annotated[int, typer.Option(min=0, max=65535, help="The port for OTLP/gRPC.")]

# Trace filters.
Service = Annotated[str | None, typer.Option("--service", help="Only this service.")]
Family = Annotated[str | None, typer.Option("--family", help="Only this family.")]
Version = Annotated[str | None, typer.Option("--version", help="Only this version.")]
CalledTool = Annotated[str | None, typer.Option("--tool", help="Only runs that called this tool.")]
FailedScorer = Annotated[str | None, typer.Option("--failed", help="Only runs that failed this scorer.")]
TimeWindow = Annotated[str | None, typer.Option("--last", help="Only this recent period, such as 30m, 24h or 7d.")]

# Replay.
SuitePath = Annotated[Path, typer.Argument(metavar="SUITE_DIR", help="A directory of fixtures, or one fixture.")]
AgentName = Annotated[str | None, typer.Option("--agent", metavar="MODULE:NAME", help="A Python agent(task, tools).")]
AgentCommand = Annotated[
    str | None, typer.Option("--command", help="An agent in any language, which calls its tools over MCP.")
]
TrialCount = Annotated[int, typer.Option("--trials", min=1, max=100_000, help="The number of trials per task.")]
TaskIds = Annotated[list[str] | None, typer.Option("--task", help="Only this task. May be repeated.")]
Concurrency = Annotated[int, typer.Option(min=1, max=1000, help="The number of concurrent trials.")]
TimeoutSeconds = Annotated[
    float, typer.Option("--timeout", min=0.01, max=86_400, help="Seconds after which a trial fails.")
]
MarkdownPath = Annotated[Path | None, typer.Option("--markdown", help="Also write the report to this Markdown file.")]
HtmlPath = Annotated[Path | None, typer.Option("--html", help="Also write the report to this standalone HTML file.")]


@contextmanager
def open_agent(agent_name: str | None, command: str | None) -> Iterator["Agent"]:
    """Yield the agent under test. Exactly one of the two arguments must be set.

    Args:
        agent_name: The value of `--agent`: a Python callable as MODULE:NAME.
        command: The value of `--command`: the command line of an agent that calls its tools over MCP.
    """
    if agent_name and not command:
        from tracesieve.replay.runner import load_agent

        yield load_agent(agent_name)
    elif command and not agent_name:
        from tracesieve.replay.adapters.command import open_command_agent

        with open_command_agent(command) as agent:
            yield agent
    else:
        raise UserError("name the agent with either --agent MODULE:NAME or --command 'PROGRAM ARGUMENTS'.")
