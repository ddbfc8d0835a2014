"""`tracesieve traces`: lists, shows and exports stored traces."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracesieve.cli.options import (
    DEFAULT_URL,
    AsJson,
    CalledTool,
    FailedScorer,
    Family,
    Service,
    TimeWindow,
    Url,
    Version,
)
from tracesieve.cli.output import print_json
from tracesieve.common.errors import UserError
from tracesieve.common.text import format_count

if TYPE_CHECKING:
    from tracesieve.client import Client

commands = typer.Typer()
trace_commands = typer.Typer(help="List, read and export stored traces.", no_args_is_help=True)
commands.add_typer(trace_commands, name="traces")

TRACE_ID_LENGTH = 32
MAX_PREFIX_MATCHES = 1000


@trace_commands.command("list")
def list_traces(
    flagged: Annotated[bool, typer.Option("--flagged", help="Only flagged runs.")] = False,
    search: Annotated[str | None, typer.Option(help="Only runs that contain these words, name or address.")] = None,
    service: Service = None,
    family: Family = None,
    version: Version = None,
    session: Annotated[str | None, typer.Option(help="Only this session.")] = None,
    topic: Annotated[str | None, typer.Option(help="Only the topic with this id.")] = None,
    tool: CalledTool = None,
    failed_scorer: FailedScorer = None,
    time_window: TimeWindow = None,
    sort: Annotated[
        str, typer.Option(help="newest, oldest, slowest, costliest, tokens, spans or riskiest.")
    ] = "newest",
    limit: Annotated[int, typer.Option(min=1, help="The maximum number of traces.")] = 20,
    cursor: Annotated[str | None, typer.Option(help="The cursor that the previous page printed.")] = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """List traces, newest first."""
    from tracesieve.client import Client

    client = Client(url)
    page = client.get(
        "/api/v1/traces",
        service=service,
        family=family,
        version=version,
        session=session,
        topic=topic,
        tool=tool,
        last=time_window,
        sort=sort,
        limit=limit,
        cursor=cursor,
        scorer=failed_scorer,
        verdict="fail" if failed_scorer else None,
        flagged=flagged or None,
        q=client.post("/api/v1/search", {"text": search})["q"] if search else None,
    )
    if as_json:
        print_json(page)
        return
    from tracesieve.cli.trace_view import print_trace_list

    print_trace_list(page)


@trace_commands.command("export")
def export_runs(
    out: Annotated[Path, typer.Option(help="The file to write: Parquet if it ends in .parquet, else JSON lines.")],
    flagged: Annotated[bool, typer.Option("--flagged", help="Only flagged runs.")] = False,
    service: Service = None,
    family: Family = None,
    version: Version = None,
    issue: Annotated[str | None, typer.Option(help="Only the runs of the issue with this id.")] = None,
    topic: Annotated[str | None, typer.Option(help="Only the topic with this id.")] = None,
    time_window: TimeWindow = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The maximum number of runs. Default: all.")] = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Write whole runs with their scores to a file."""
    from tracesieve.client import Client

    run_count = Client(url).export_runs(
        out,
        limit=limit,
        flagged=flagged or None,
        service=service,
        family=family,
        version=version,
        issue=issue,
        topic=topic,
        last=time_window,
    )
    if as_json:
        print_json({"path": str(out), "run_count": run_count})
    else:
        print(f"Wrote {format_count(run_count, 'run')} to {out}.")


@trace_commands.command("show")
def show_trace(
    trace_id: Annotated[str, typer.Argument(help="A trace id, or a prefix of at least 8 digits.")],
    full: Annotated[bool, typer.Option("--full", help="Do not truncate instructions and tool results.")] = False,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Show a trace's span tree, conversation and scores."""
    from tracesieve.client import Client

    client = Client(url)
    trace_id = _resolve_trace_id(client, trace_id.strip().lower())
    trace = client.get(f"/api/v1/traces/{trace_id}")
    if as_json:
        print_json(trace)
        return
    from tracesieve.cli.trace_view import print_trace

    print_trace(trace, full)
    print(f"\n{client.url}/traces/{trace_id}")


def _resolve_trace_id(client: "Client", prefix: str) -> str:
    """Expand `prefix` to the one trace id that starts with it. With no match, it is returned unchanged."""
    if not re.fullmatch("[0-9a-f]{8,32}", prefix):
        raise UserError("a trace id is 32 hex digits, as `tracesieve traces list` shows them. The first 8 are enough.")
    if len(prefix) == TRACE_ID_LENGTH:
        return prefix
    summaries = client.get("/api/v1/traces", q=prefix, limit=MAX_PREFIX_MATCHES)["traces"]
    matches = [summary["trace_id"] for summary in summaries if summary["trace_id"].startswith(prefix)]
    if len(matches) > 1:
        raise UserError(f"{len(matches)} trace ids start with {prefix}. Give more digits.")
    return matches[0] if matches else prefix
