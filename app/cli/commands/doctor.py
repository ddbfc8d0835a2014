"""`tracesieve doctor`: checks each component that a server needs."""

import typer

from tracesieve.cli.options import DEFAULT_DATA_DIR, DEFAULT_URL, AsJson, ConfigFile, DataDir, Url
from tracesieve.cli.output import print_json, print_lines

commands = typer.Typer()


@commands.command("doctor")
def run_doctor(
    config_file: ConfigFile = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Check the config, the store, the senders, redaction and the judges. Exits 1 if any check fails."""
    from tracesieve.cli.diagnostics import run_diagnostics

    checks = []
    for result in run_diagnostics(config_file, data_dir, url):
        status = "FAILED" if not result.is_healthy else "warning" if result.is_warning else "ok"
        print_lines([f"{status:<8}{result.component:<9}{result.message}"])
        checks.append({"component": result.component, "status": status.lower(), "message": result.message})
    is_healthy = all(check["status"] != "failed" for check in checks)
    if as_json:
        print_json({"healthy": is_healthy, "checks": checks})
    raise typer.Exit(0 if is_healthy else 1)
