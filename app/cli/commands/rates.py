"""`tracesieve rates`: lists each scorer's failure rate, weighted for sampling."""

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, TimeWindow, Url
from tracesieve.cli.output import format_scope, format_table, print_json, print_lines

commands = typer.Typer()


@commands.command("rates")
def list_rates(time_window: TimeWindow = None, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """List each scorer's failure rate.

    Rates are grouped by service, family and version, and weighted for sampling.
    """
    from tracesieve.client import Client
    from tracesieve.schemas.rate import Rate

    response = Client(url).get("/api/v1/rates", last=time_window)
    if as_json:
        print_json(response)
        return
    rows = [(format_scope(row), row["scorer"], Rate(**row["failing"]), row["errors"]) for row in response["rates"]]
    print_lines(format_table(["WHERE", "SCORER", "FAILING", "ERRORS"], rows) if rows else ["No scored runs."])
