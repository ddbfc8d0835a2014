"""`tracesieve topics` lists what users ask for, and `tracesieve predictors` lists the failure predictors."""

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Family, Service, TimeWindow, Url, Version
from tracesieve.cli.output import format_table, print_json, print_lines

commands = typer.Typer()


@commands.command("topics")
def list_topics(
    service: Service = None,
    family: Family = None,
    version: Version = None,
    time_window: TimeWindow = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """List the topics of users' requests, largest first.

    `tracesieve traces list --topic ID` lists the runs of one.
    """
    from tracesieve.client import Client
    from tracesieve.schemas.rate import Rate

    response = Client(url).get("/api/v1/topics", service=service, family=family, version=version, last=time_window)
    if as_json:
        print_json(response)
        return
    rows = [
        (
            row["id"],
            row["service"],
            f"{row['run_count']:,}",
            Rate(**row["failure_rate"]),
            row["trend"] or "",
            row["label"],
        )
        for row in response["topics"]
    ]
    print_lines(format_table(["ID", "SERVICE", "RUNS", "FLAGGED", "TREND", "TOPIC"], rows) if rows else ["No topics."])


@commands.command("predictors")
def list_predictors(as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """List the failure predictors, and why each is or is not active."""
    from tracesieve.client import Client

    response = Client(url).get("/api/v1/predictors")
    if as_json:
        print_json(response)
        return
    rows = [
        (row["service"], row["family"], row["label_count"], "active" if row["active"] else "inactive", row["reason"])
        for row in response["predictors"]
    ]
    header = ["SERVICE", "FAMILY", "LABELS", "STATE", "REASON"]
    print_lines(format_table(header, rows) if rows else ["No run has a review decision or an outside score yet."])
