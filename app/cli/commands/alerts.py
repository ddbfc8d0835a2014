"""`tracesieve alerts`: lists, shows, resolves and reopens alerts, and lists the monitors that raise them."""

import getpass
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from tracesieve.cli.cause_view import format_changes, format_section, format_shared_traits
from tracesieve.cli.options import DEFAULT_URL, AsJson, Service, Url
from tracesieve.cli.output import format_table, print_json, print_lines

if TYPE_CHECKING:
    from tracesieve.schemas.alert import Alert, MonitorStatus

commands = typer.Typer()
alert_commands = typer.Typer(help="Inspect and resolve alerts, and list their monitors.", no_args_is_help=True)
commands.add_typer(alert_commands, name="alerts")

AlertId = Annotated[str, typer.Argument(help="An id from `tracesieve alerts list`.")]


@alert_commands.command("list")
def list_alerts(
    only_open: Annotated[bool, typer.Option("--open", help="Omit resolved alerts.")] = False,
    service: Service = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """List alerts, open ones first."""
    from tracesieve.client import Client

    response = Client(url).get("/api/v1/alerts", status="open" if only_open else None, service=service)
    if as_json:
        print_json(response)
        return
    rows = [(alert["id"], alert["status"], alert["kind"], alert["title"]) for alert in response["alerts"]]
    print_lines(format_table(["ID", "STATUS", "KIND", "WHAT"], rows) if rows else ["No alerts."])


@alert_commands.command("show")
def show_alert(alert_id: AlertId, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Show an alert's evidence, causes and examples."""
    import msgspec

    from tracesieve.client import Client
    from tracesieve.schemas.alert import Alert

    response = Client(url).get(f"/api/v1/alerts/{quote(alert_id, safe='')}")
    if as_json:
        print_json(response)
    else:
        print_lines(_format_alert(msgspec.convert(response, Alert)))


@alert_commands.command("resolve")
def resolve_alert(alert_id: AlertId, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Resolve an alert manually, for example to accept the change."""
    from tracesieve.client import Client

    alert = Client(url).post(f"/api/v1/alerts/{quote(alert_id, safe='')}/resolve", {"by": getpass.getuser()})
    if as_json:
        print_json(alert)
    else:
        print_lines([alert["title"], alert["resolution"]])


@alert_commands.command("reopen")
def reopen_alert(alert_id: AlertId, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Undo the manual resolution of an alert."""
    from tracesieve.client import Client

    alert = Client(url).post(f"/api/v1/alerts/{quote(alert_id, safe='')}/reopen", {})
    if as_json:
        print_json(alert)
    else:
        print_lines([f"Reopened: {alert['title']}"])


@alert_commands.command("monitors")
def list_monitors(service: Service = None, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """List the monitors and the smallest change that each can detect."""
    import msgspec

    from tracesieve.client import Client
    from tracesieve.schemas.alert import MonitorStatus

    response = Client(url).get("/api/v1/monitors", service=service)
    if as_json:
        print_json(response)
        return
    rows = [_build_monitor_row(status) for status in msgspec.convert(response["monitors"], list[MonitorStatus])]
    header = ["WHERE", "MONITOR", "STATE", "NOW", "EVIDENCE", "FINDS IN A DAY"]
    print_lines(format_table(header, rows) if rows else ["No runs have been monitored yet."])


def _format_alert(alert: "Alert") -> list[str]:
    fields = {"Stage": alert.stage, "Before": alert.before, "Now": alert.after}
    return [
        f"{alert.kind.capitalize()} alert, {alert.status}: {alert.title}",
        alert.explanation,
        *(f"{name + ':':8}{value}" for name, value in fields.items() if value),
        alert.resolution or alert.advice,
        *format_changes(alert.changes, alert.baseline, alert.candidate),
        *format_shared_traits(alert.shared),
        *format_section("What else shifted:", [shift.title for shift in alert.context]),
        *format_section("Examples:", alert.examples),
    ]


def _build_monitor_row(status: "MonitorStatus") -> list[str]:
    detectable_change = "nothing"
    if status.after and status.detectable:
        detectable_change = f"a rise to {status.after.format_value(status.detectable)}"
    return [
        f"{status.service} / {status.family} / {status.candidate}",
        status.scorer,
        status.state.replace("_", " "),
        str(status.after or "no data"),
        f"{status.evidence:.3g} of {status.threshold:.0f}",
        detectable_change,
    ]
