"""`tracesieve policy`: describes the active sampling policy."""

from pathlib import Path
from typing import Any

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, ConfigFile, Url
from tracesieve.cli.output import format_table, print_json, print_lines
from tracesieve.common.errors import UserError

commands = typer.Typer()


@commands.command("policy")
def show_policy(config_file: ConfigFile = None, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Describe which runs are judged and kept.

    It queries the running server. With --config, or if no server responds, it reads the config file instead.
    """
    report = _read_config_policy(config_file) if config_file else _fetch_server_policy(url)
    if as_json:
        print_json(report)
        return
    lines = [report["source"], *report["description"].splitlines()]
    if report.get("daily_budget"):
        percentage = report["budget_factor"] * 100
        lines.append(f"Spent today: ${report['spent_today']:.4f}. Judging is at {percentage:.3g}% of these rates.")
    if rules := report.get("rules"):
        rows = [[rule[key] for key in ("rule", "policy_version", "runs", "judged", "kept")] for rule in rules]
        lines += ["", *format_table(["RULE", "POLICY", "RUNS", "FOR JUDGES", "KEPT"], rows)]
    print_lines(lines)


def _fetch_server_policy(url: str) -> dict[str, Any]:
    """Return the server's policy report, or the local config's if the server is unreachable."""
    from tracesieve.client import Client

    client = Client(url)
    try:
        client.send_request("GET", "/readyz")
    except UserError:
        report = _read_config_policy(None)
        return report | {"source": f"No server answers at {client.url}. {report['source']}"}
    return {"source": f"This is the policy of the server at {client.url}.", **client.get("/api/v1/policy")}


def _read_config_policy(config_file: Path | None) -> dict[str, Any]:
    from tracesieve.collector.sampling import Sampler, describe_policy
    from tracesieve.services.config_loader import load_config

    source = load_config(config_file)
    scorers = source.build_scorers()  # Reject a config that `serve` would reject.
    sampler = Sampler(source.config.sampling)
    origin = f"the policy in {source.name}" if config_file or source.content else "the default policy"
    description = describe_policy(sampler, source.config.judging.daily_budget if scorers.judges else None)
    return {"source": f"This is {origin}.", "description": description, "version": sampler.version}
