"""`tracesieve demo`: starts a server and runs the demo against it."""

import os
import re
import signal
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import Annotated, Any

import typer

from tracesieve.cli.options import DEFAULT_GRPC_PORT, DEFAULT_HTTP_PORT, AsJson, GrpcPort, HttpPort
from tracesieve.cli.output import print_json

commands = typer.Typer()

DEFAULT_DEMO_DIR = Path(".tracesieve-demo")
TOKEN_VARIABLE_PATTERN = re.compile(r"TRACESIEVE_\w*TOKEN(?:_FILE)?")


@commands.command("demo")
def run_demo(
    data_dir: Annotated[Path, typer.Option(help="The directory of the demo's store and files.")] = DEFAULT_DEMO_DIR,
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Print the results and exit.")] = False,
    http_port: HttpPort = DEFAULT_HTTP_PORT,
    grpc_port: GrpcPort = DEFAULT_GRPC_PORT,
    as_json: AsJson = False,
) -> None:
    """Run a demo from traces to a release gate. It needs no API key.

    --json implies --no-serve, and prints the demo's counts, alerts and issues.
    """
    no_serve = no_serve or as_json
    print("Starting tracesieve. The first start downloads the embedding models in the background.", flush=True)
    from tracesieve.cli.demo_runner import DemoRunner
    from tracesieve.schemas.config import Config
    from tracesieve.server.lifecycle import ListenAddresses, run_server
    from tracesieve.services.config_loader import ConfigSource

    # Tokens in the environment belong to another server, and would make this one reject the demo's requests.
    for variable in [name for name in os.environ if TOKEN_VARIABLE_PATTERN.fullmatch(name)]:
        del os.environ[variable]
    demo_failure: Future[None] = Future()

    def run_steps(addresses: ListenAddresses) -> None:
        try:
            DemoRunner(addresses.url, data_dir / "demo").run()
            if as_json:
                print_json({"directory": data_dir / "demo", **_fetch_results(addresses.url)})
        except Exception as error:
            demo_failure.set_exception(error)
        if no_serve or demo_failure.done():
            signal.raise_signal(signal.SIGTERM)  # Trigger the server's normal graceful shutdown.
        else:
            print(f"Open {addresses.url} to read the runs and review them. Ctrl-C stops the server.", flush=True)

    def on_ready(addresses: ListenAddresses) -> None:
        Thread(target=run_steps, args=(addresses,), daemon=True).start()

    if no_serve:
        http_port = grpc_port = 0  # Any free ports.
    config = Config.model_validate({"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}]})
    run_server(ConfigSource(config), data_dir, ListenAddresses("127.0.0.1", http_port, grpc_port), on_ready)
    if demo_failure.done():
        demo_failure.result()  # Re-raise the demo thread's exception.


def _fetch_results(url: str) -> dict[str, Any]:
    from tracesieve.client import Client

    client = Client(url)
    return {
        "stats": client.get("/api/v1/stats"),
        "alerts": client.get("/api/v1/alerts")["alerts"],
        "issues": client.get("/api/v1/issues")["issues"],
    }
