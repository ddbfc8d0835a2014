"""`tracesieve review`: lists the review queue and records reviewers' decisions."""

import getpass
from enum import StrEnum
from typing import Annotated, Any
from urllib.parse import quote

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Url
from tracesieve.cli.output import format_scope, format_table, print_json, print_lines
from tracesieve.common.errors import UserError

commands = typer.Typer()
review_commands = typer.Typer(help="Work through the queue of runs that need review.", no_args_is_help=True)
commands.add_typer(review_commands, name="review")


class FaultAttribution(StrEnum):
    AGENT = "agent"
    TASK = "task"
    NONE = "none"


@review_commands.command("list")
def list_items(
    decided: Annotated[bool, typer.Option("--decided", help="List the decided items instead.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="The maximum number of items.")] = 30,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """List the queue, highest priority first."""
    from tracesieve.client import Client

    status = "decided" if decided else "open"
    client = Client(url)
    response = client.get("/api/v1/review", status=status, limit=limit)
    if as_json:
        print_json(response)
        return
    # An item's own title names only the scorer and the tool, which several issues share.
    issue_titles = {issue["id"]: issue["title"] for issue in client.get("/api/v1/issues")["issues"]}
    rows = [
        (
            item["id"],
            (item["pending_trace_ids"] or item["trace_ids"])[0],
            item["reason"].replace("_", " "),
            item["count"],
            format_scope(item),
            issue_titles.get(item["issue"], item["title"]),
        )
        for item in response["items"]
    ]
    table = format_table(["ID", "FIRST TRACE", "WHY", "RUNS", "WHERE", "WHAT"], rows) if rows else []
    print_lines([*table, f"{len(rows)} of {response['total']} {status} items."])


@review_commands.command("show")
def show_item(
    item_id: Annotated[str, typer.Argument(help="An id from `tracesieve review list`.")],
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Show an item's runs and the decisions on them."""
    from tracesieve.client import Client

    client = Client(url)
    item = client.get(f"/api/v1/review/{quote(item_id, safe='')}")
    decided_trace_ids = dict.fromkeys(ruling["trace_id"] for ruling in item["rulings"])
    decisions = {trace_id: client.get(f"/api/v1/traces/{trace_id}")["decisions"] for trace_id in decided_trace_ids}
    if as_json:
        print_json({**item, "decisions": decisions})
        return
    lines = [f"{item['title']} in {format_scope(item)}: {item['status']}", f"Runs ({item['count']:,} in all):"]
    for trace_id in dict.fromkeys([*item["trace_ids"], *decided_trace_ids]):
        lines.append(f"  {trace_id}")
        lines += [f"    {_format_decision(decision)}" for decision in decisions.get(trace_id, [])]
    print_lines(lines)


@review_commands.command("decide")
def record_decision(
    trace_id: Annotated[str, typer.Argument(help="Any scored trace, queued or not.")],
    fault: Annotated[FaultAttribution, typer.Option(help="The cause: the agent, the task or environment, or none.")],
    labels: Annotated[
        list[str] | None,
        typer.Option("--label", metavar="SCORER=pass|fail", help="Your own verdict, for calibration. May be repeated."),
    ] = None,
    note: Annotated[str, typer.Option(help="An explanation. It is redacted before it is stored.")] = "",
    reviewer: Annotated[str | None, typer.Option(help="Default: your login name.")] = None,
    item_id: Annotated[str, typer.Option("--item", help="The queue item that the decision is about.")] = "",
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Record your decision on a run. It replaces your earlier one, including its labels."""
    from tracesieve.client import Client

    request = {
        "fault": fault,
        "labels": _parse_labels(labels or []),
        "note": note,
        "item": item_id,
        "reviewer": reviewer or getpass.getuser(),
    }
    decision = Client(url).post(f"/api/v1/traces/{quote(trace_id, safe='')}/decisions", request)
    if as_json:
        print_json(decision)
    else:
        print_lines([f"Recorded the decision of {decision['reviewer']}."])


def _parse_labels(labels: list[str]) -> dict[str, str]:
    verdicts_by_scorer = {}
    for label in labels:
        scorer, _, verdict = label.rpartition("=")
        if not scorer or verdict not in ("pass", "fail"):
            raise UserError("--label takes SCORER=pass or SCORER=fail.")
        verdicts_by_scorer[scorer] = verdict
    return verdicts_by_scorer


def _format_decision(decision: dict[str, Any]) -> str:
    from tracesieve.presentation.formatting import format_timestamp

    timestamp = format_timestamp(decision["decided_ns"], "%Y-%m-%d %H:%M")
    fields = [f"fault: {decision['fault']}", *(f"{name}={label}" for name, label in decision["labels"].items())]
    return f"{decision['reviewer']}, {timestamp} UTC: {', '.join(fields)}. {decision['note']}"
