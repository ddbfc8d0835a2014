"""`tracesieve issues`: lists and explains the kinds of failure, and sets their status."""

import getpass
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from tracesieve.cli.cause_view import format_changes, format_section, format_shared_traits
from tracesieve.cli.options import DEFAULT_URL, AsJson, Service, Url
from tracesieve.cli.output import format_table, print_json, print_lines
from tracesieve.common.text import format_count

if TYPE_CHECKING:
    from tracesieve.schemas.issue import IssueStatus

commands = typer.Typer()
issue_commands = typer.Typer(
    help="List the kinds of failure, see why each started, and resolve it.", no_args_is_help=True
)
commands.add_typer(issue_commands, name="issues")

IssueId = Annotated[str, typer.Argument(help="An id from `tracesieve issues list`.")]


@issue_commands.command("list")
def list_issues(
    includes_closed: Annotated[bool, typer.Option("--all", help="Include resolved and ignored issues.")] = False,
    last: Annotated[str | None, typer.Option(help="Count only the runs of a period, such as 24h or 7d.")] = None,
    service: Service = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """List open issues, by severity and run count."""
    from tracesieve.client import Client

    response = Client(url).get("/api/v1/issues", status=None if includes_closed else "open", service=service, last=last)
    if as_json:
        print_json(response)
        return
    rows = [
        (
            issue["id"],
            _format_status(issue),
            issue["severity"],
            f"{issue['run_count']:,}",
            issue["first_version"] or "-",
            issue["title"],
        )
        for issue in response["issues"]
    ]
    print_lines(format_table(["ID", "STATUS", "SEVERITY", "RUNS", "SINCE", "TITLE"], rows) if rows else ["No issues."])


@issue_commands.command("show")
def show_issue(issue_id: IssueId, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Show an issue's counts, cause, examples and fixtures."""
    from tracesieve.client import Client

    response = Client(url).get(_build_path(issue_id))
    if as_json:
        print_json(response)
    else:
        print_lines(_format_issue(response))


@issue_commands.command("resolve")
def resolve_issue(issue_id: IssueId, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Mark an issue as fixed. It reopens if it returns in a newer version."""
    _set_status(issue_id, "resolved", as_json, url)


@issue_commands.command("ignore")
def ignore_issue(issue_id: IssueId, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Hide an issue from the overview and the review queue, in every version."""
    _set_status(issue_id, "ignored", as_json, url)


@issue_commands.command("reopen")
def reopen_issue(issue_id: IssueId, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Undo `resolve` or `ignore`."""
    _set_status(issue_id, "open", as_json, url)


def _set_status(issue_id: str, status: "IssueStatus", as_json: bool, url: str) -> None:
    from tracesieve.client import Client

    issue = Client(url).post(f"{_build_path(issue_id)}/status", {"status": status, "by": getpass.getuser()})
    if as_json:
        print_json(issue)
    else:
        print_lines([issue["title"], issue["status_note"]])


def _build_path(issue_id: str) -> str:
    return f"/api/v1/issues/{quote(issue_id, safe='')}"


def _format_status(issue: dict[str, Any]) -> str:
    if issue["status"] != "open":
        return str(issue["status"])
    return "reopened" if issue["is_reopened"] else "new" if issue["is_new"] else "open"


def _format_issue(issue: dict[str, Any]) -> list[str]:
    from tracesieve.schemas.causes import SharedTrait, VersionChange
    from tracesieve.schemas.rate import Rate

    cause = issue["cause"]
    counts = [format_count(count, noun) for noun in ("run", "session", "user") if (count := issue[f"{noun}_count"])]
    return [
        issue["title"],
        f"{_format_status(issue).capitalize()}, {issue['severity']}, in {issue['service']}: {', '.join(counts)}.",
        *filter(None, [issue["status_note"]]),
        *format_section("By version:", [f"{version}: {Rate(**rate)}" for version, rate in cause["rates"].items()]),
        *format_changes(
            [VersionChange(**change) for change in cause["changes"]], cause["baseline"], cause["candidate"]
        ),
        *format_shared_traits([SharedTrait(**trait) for trait in cause["shared"]]),
        *format_section("Examples:", [example["trace_id"] for example in issue["examples"]]),
        *format_section("Fixtures:", [fixture["filename"] for fixture in issue["fixtures"]]),
    ]
