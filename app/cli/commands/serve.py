"""`tracesieve serve`: runs the server."""

import logging
from typing import Annotated

import typer

from tracesieve.cli.logs import LogFormat, configure_logging
from tracesieve.cli.options import (
    DEFAULT_DATA_DIR,
    DEFAULT_GRPC_PORT,
    DEFAULT_HTTP_PORT,
    ConfigFile,
    DataDir,
    GrpcPort,
    Host,
    HttpPort,
)
from tracesieve.services.process_role import ProcessRole, ProcessRoleName

commands = typer.Typer()


@commands.command("serve")
def start_server(
    config_file: ConfigFile = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
    host: Host = "127.0.0.1",
    http_port: HttpPort = DEFAULT_HTTP_PORT,
    grpc_port: GrpcPort = DEFAULT_GRPC_PORT,
    role: Annotated[
        ProcessRoleName,
        typer.Option(envvar="TRACESIEVE_ROLE", help="This process's role. Every role except all needs storage.url."),
    ] = ProcessRoleName.ALL,
    worker: Annotated[
        int, typer.Option(min=0, envvar="TRACESIEVE_WORKER", help="This scoring worker's index, from 0.")
    ] = 0,
    workers: Annotated[
        int, typer.Option(min=1, envvar="TRACESIEVE_WORKERS", help="The total number of scoring workers.")
    ] = 1,
    log_format: Annotated[
        LogFormat, typer.Option(envvar="TRACESIEVE_LOG_FORMAT", help="Plain text, or one JSON object per line.")
    ] = LogFormat.TEXT,
) -> None:
    """Receive, redact, store and score traces."""
    from tracesieve.server.lifecycle import ListenAddresses, run_server
    from tracesieve.services.config_loader import load_config

    process_role = ProcessRole(role, worker, workers)
    configure_logging(log_format, process_role)

    def on_ready(addresses: ListenAddresses) -> None:
        grpc_address = addresses.format_address(addresses.grpc_port)
        message = f"tracesieve is ready at {addresses.url}, with gRPC on {grpc_address}"
        if log_format is LogFormat.JSON:
            logging.getLogger(__name__).info(message)
        else:
            print(message, flush=True)

    run_server(load_config(config_file), data_dir, ListenAddresses(host, http_port, grpc_port), on_ready, process_role)
