"""Runs the server from startup to graceful shutdown.

Slow imports are deferred to the functions that need them, so that an unavailable port or an invalid certificate is
reported immediately.
"""

import asyncio
import gc
import ipaddress
import logging
import os
import signal
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
import uvloop

from tracesieve.common.errors import UserError
from tracesieve.common.memory import configure_allocator, configure_gc
from tracesieve.learning.blas import limit_blas_threads
from tracesieve.schemas.config.access import TlsConfig
from tracesieve.server.config_watcher import ConfigWatcher
from tracesieve.services.config_loader import ConfigSource
from tracesieve.services.process_role import STANDALONE_ROLE, ProcessRole

if TYPE_CHECKING:
    import grpc

    from tracesieve.services.container import Services

logger = logging.getLogger(__name__)

DRAIN_TIMEOUT_SECONDS = 20
TLS_SHUTDOWN_TIMEOUT_SECONDS = 1
KEEP_ALIVE_TIMEOUT_SECONDS = 75
LISTEN_BACKLOG = 2048


@dataclass(frozen=True)
class ListenAddresses:
    """The host and ports of a server. Port 0 requests any free port."""

    host: str
    http_port: int
    grpc_port: int
    tls: bool = False

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.format_address(self.http_port)}"

    def format_address(self, port: int) -> str:
        """Return `host:port`, with an IPv6 host in brackets."""
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `_serve_requests` handles signals for both servers.

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Drain requests, then abort the remaining connections.

        A graceful TLS close waits for the peer's close_notify alert, which an idle client never sends.
        """
        drain_task = asyncio.create_task(super().shutdown(sockets))
        while not drain_task.done():
            is_idle = not self.server_state.tasks
            await asyncio.wait([drain_task], timeout=TLS_SHUTDOWN_TIMEOUT_SECONDS)
            if is_idle:
                for connection in list(self.server_state.connections):
                    connection.transport.abort()
        await drain_task


def run_server(
    source: ConfigSource,
    data_dir: Path,
    addresses: ListenAddresses,
    on_ready: Callable[[ListenAddresses], None],
    role: ProcessRole = STANDALONE_ROLE,
) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests in progress and return. SIGHUP reloads the config.

    Args:
        source: The config.
        data_dir: The directory of the embedded store and of the pseudonym key file.
        addresses: The host and ports to listen on.
        on_ready: Called with the actual ports once both accept connections.
        role: This process's role.

    Raises:
        UserError: The server cannot start, or another process has taken over its worker lease.
    """
    watcher = ConfigWatcher(source.path, source.content) if source.path else None
    if watcher:  # Registered first, because SIGHUP would otherwise terminate a server that is still starting.
        signal.signal(signal.SIGHUP, lambda *_: watcher.request_reload())
    _bind_socket(addresses, addresses.grpc_port, "--grpc-port").close()
    with _bind_socket(addresses, addresses.http_port, "--http-port") as probe_socket:
        is_loopback = ipaddress.ip_address(probe_socket.getsockname()[0]).is_loopback
    validate_tls_config(source.config.access.tls)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    limit_blas_threads()
    configure_allocator()
    gc.disable()  # Startup creates little garbage, and collections would add a second to it.
    from tracesieve.server.bootstrap import open_services
    from tracesieve.server.jobs import run_background_jobs

    with open_services(source, data_dir, role) as services:
        if not is_loopback:
            _check_network_exposure(services, addresses.host)
        with run_background_jobs(services, watcher):
            uvloop.run(_serve_requests(services, addresses, on_ready))
        if services.job_coordinator.has_lost_lease:
            raise UserError(f"another process has taken over as worker {role.worker_index}, so this one has stopped")


def validate_tls_config(tls: TlsConfig | None) -> None:
    """Raise `UserError` if TLS is configured and its certificate and key cannot be loaded."""
    if tls is None:
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        cause = "they are not a PEM certificate and its unencrypted key" if type(error) is ssl.SSLError else error
        raise UserError(f"access.tls: cannot use {tls.certificate} and {tls.key}: {cause}") from None


def _check_network_exposure(services: "Services", host: str) -> None:
    if not services.requires_authentication:
        raise UserError(
            f"listening on {host} would let anyone read every trace. Set TRACESIEVE_ADMIN_TOKEN, or run "
            "`tracesieve token create NAME --role admin` while the server listens on 127.0.0.1."
        )
    if not services.config.access.tls:
        logger.warning("tokens and traces arrive unencrypted unless a proxy terminates TLS: see access.tls")


async def _serve_requests(
    services: "Services", addresses: ListenAddresses, on_ready: Callable[[ListenAddresses], None]
) -> None:
    stop_event = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop_event.set)
    http_server = _build_http_server(services)
    configure_gc()

    http_socket = _bind_socket(addresses, addresses.http_port, "--http-port")
    http_socket.listen(LISTEN_BACKLOG)
    grpc_server, grpc_port = _build_grpc_server(services, addresses.format_address(addresses.grpc_port))
    await grpc_server.start()
    http_task = asyncio.create_task(http_server.serve([http_socket]))
    http_task.add_done_callback(lambda _: stop_event.set())
    has_tls = services.config.access.tls is not None
    on_ready(ListenAddresses(addresses.host, http_socket.getsockname()[1], grpc_port, has_tls))

    await stop_event.wait()
    http_server.should_exit = True
    await asyncio.gather(http_task, grpc_server.stop(DRAIN_TIMEOUT_SECONDS))


def _build_http_server(services: "Services") -> _HttpServer:
    from tracesieve.server.asgi import build_app

    tls = services.config.access.tls
    config = uvicorn.Config(
        build_app(services),
        log_config=None,
        access_log=False,  # A URL can contain a search query.
        server_header=False,
        proxy_headers=False,  # A proxy is trusted by its peer address, which a header must not override.
        lifespan="off",
        ws="none",
        interface="asgi3",
        timeout_keep_alive=KEEP_ALIVE_TIMEOUT_SECONDS,
        timeout_graceful_shutdown=DRAIN_TIMEOUT_SECONDS,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )
    return _HttpServer(config)


def _build_grpc_server(services: "Services", address: str) -> tuple["grpc.aio.Server", int]:
    """Return a gRPC server that is bound to `address` but not started, and its port."""
    import grpc

    from tracesieve.collector.receivers.grpc import build_server
    from tracesieve.web.middleware.authentication import AuthenticationInterceptor

    server = build_server(services.ingest, [AuthenticationInterceptor(services)])
    try:
        if tls := services.config.access.tls:
            key_and_certificate = Path(tls.key).read_bytes(), Path(tls.certificate).read_bytes()
            return server, server.add_secure_port(address, grpc.ssl_server_credentials([key_and_certificate]))
        return server, server.add_insecure_port(address)
    except RuntimeError:
        raise UserError(f"cannot listen on {address}. Set --grpc-port.") from None


def _bind_socket(addresses: ListenAddresses, port: int, option_name: str) -> socket.socket:
    server_socket = socket.socket(socket.AF_INET6 if ":" in addresses.host else socket.AF_INET)
    server_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        server_socket.bind((addresses.host, port))
    except OSError as error:
        server_socket.close()
        cause = (error.strerror or "").lower()
        address = addresses.format_address(port)
        raise UserError(f"cannot listen on {address}: {cause}. Set {option_name} or --host.") from None
    return server_socket
