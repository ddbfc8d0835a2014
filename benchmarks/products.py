"""Starts tracesieve and its peers (MLflow and Phoenix), and reads the resource use of their process trees."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil

from tests.support.server import Server, wait_until

PEER_PACKAGES = {"mlflow": ["mlflow"], "phoenix": ["arize-phoenix", "opentelemetry-sdk<1.46"]}
# Limits tracesieve to the work that the peers do.
STORAGE_ONLY_CONFIG = {"redaction": {"enabled": False}, "default_scorers": False}
MAX_IDLE_CPU_FRACTION = 0.05
IDLE_TIMEOUT_SECONDS = 120


class Product:
    """Base class of a server under test. A subclass's `start` sets `process` and `url`."""

    headers = ()

    def list_processes(self):
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def get_cpu_seconds(self):
        """Return the user and system time of the process tree, including terminated children."""
        return self._sum_over_processes(lambda process: sum(process.cpu_times()[:4]))

    def get_memory_mb(self):
        return self._sum_over_processes(lambda process: process.memory_info().rss) / 1e6

    def wait_until_idle(self):
        """Wait for background work to end, so that a measurement excludes startup and includes merges."""
        for _ in range(IDLE_TIMEOUT_SECONDS):
            start_cpu_seconds = self.get_cpu_seconds()
            time.sleep(1)
            if self.get_cpu_seconds() - start_cpu_seconds < MAX_IDLE_CPU_FRACTION:
                return

    def _sum_over_processes(self, read_metric):
        total = 0
        for process in self.list_processes():
            with suppress(psutil.NoSuchProcess):
                total += read_metric(process)
        return total


class TracesieveProduct(Product):
    """tracesieve with the production `settling` defaults."""

    def __init__(self, directory, config=None):
        self.server = Server(directory, {"settling": {}, **(config or {})})

    def start(self):
        self.server.start()
        self.process, self.url = self.server.process, self.server.url

    def has_processed(self, span_count):
        """Return whether `span_count` spans are queryable and every trace is scored."""
        stats = self.server.get("/api/v1/stats")
        return stats["spans"] >= span_count and stats["scored"] == stats["traces"]

    def stop(self):
        self.server.stop()

    def get_disk_mb(self):
        return _get_directory_mb(self.server.data_dir)


class PeerProduct(Product):
    """MLflow or Phoenix on a new SQLite database, in its lightest configuration and with telemetry disabled.

    Args:
        name: A key of `PEER_PACKAGES`.
        peers_directory: The directory that was passed to `install_peer`.
        directory: The working directory, for the data and the log.
    """

    def __init__(self, name, peers_directory, directory):
        self._name = name
        self._bin_directory = Path(peers_directory, name, "bin").absolute()
        self._directory = Path(directory)
        self._log_path = self._directory / "server.log"
        self._data_directory = self._directory / "data"
        self._data_directory.mkdir(parents=True)
        self._database_path = self._data_directory / "peer.db"
        self.headers = {"x-mlflow-experiment-id": "0"} if name == "mlflow" else {}

    def start(self):
        port = str(_find_free_port())
        database_url = f"sqlite:///{self._database_path}"
        if self._name == "mlflow":
            arguments = ["server", "--host", "127.0.0.1", "--port", port, "--workers", "1"]
            arguments += ["--backend-store-uri", database_url]
            arguments += ["--artifacts-destination", self._data_directory / "artifacts"]
            environment = {
                "MLFLOW_DISABLE_TELEMETRY": "true",
                "MLFLOW_MODEL_CATALOG_URI": "",
                "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            }
        else:
            arguments = ["serve"]
            environment = {
                "PHOENIX_HOST": "127.0.0.1",
                "PHOENIX_PORT": port,
                "PHOENIX_GRPC_PORT": str(_find_free_port()),
                "PHOENIX_SQL_DATABASE_URL": database_url,
                "PHOENIX_WORKING_DIR": str(self._data_directory),
                "PHOENIX_TELEMETRY_ENABLED": "false",
                "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
                "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
            }
        environment |= {
            "PATH": f"{self._bin_directory}:{os.defpath}",
            "HOME": str(self._directory),
            "DO_NOT_TRACK": "true",
        }
        command = [self._bin_directory / self._name, *arguments]
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(command, env=environment, cwd=self._directory, stdout=log, stderr=log)
        self.url = f"http://127.0.0.1:{port}"
        wait_until(self._is_ready, timeout_seconds=300)

    def has_processed(self, span_count):
        """Return whether `span_count` spans are stored. Queries SQLite directly, so the peer spends no CPU on it."""
        return self._query_scalar("SELECT count(*) FROM spans") >= span_count

    def stop(self):
        processes = self.list_processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGTERM)
        _, surviving_processes = psutil.wait_procs(processes, timeout=20)
        for process in surviving_processes:
            process.kill()

    def get_disk_mb(self):
        self._query_scalar("PRAGMA wal_checkpoint(TRUNCATE)")
        return _get_directory_mb(self._data_directory)

    def _is_ready(self):
        assert self.process.poll() is None, self._log_path.read_text()
        health_path = "/health" if self._name == "mlflow" else "/readyz"
        try:
            return httpx.get(self.url + health_path, trust_env=False).is_success
        except httpx.TransportError:
            return False

    def _query_scalar(self, sql):
        with closing(sqlite3.connect(self._database_path, timeout=60)) as database:
            return database.execute(sql).fetchone()[0]


def install_peer(name, peers_directory):
    """Install the peer `name` in its own virtual environment under `peers_directory`, and return its version."""
    environment_directory = Path(peers_directory, name)
    python = environment_directory / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, environment_directory], check=True)
    packages = PEER_PACKAGES[name]
    subprocess.run(
        ["uv", "pip", "install", "-q", "--no-config", "--compile-bytecode", "-p", python, *packages], check=True
    )
    script = f"from importlib.metadata import version; print(version('{packages[0]}'))"
    return subprocess.check_output([python, "-c", script], text=True).strip()


def _get_directory_mb(directory):
    return sum(path.stat().st_size for path in Path(directory).rglob("*") if path.is_file()) / 1e6


def _find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
