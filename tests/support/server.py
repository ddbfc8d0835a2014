"""Runs `tracesieve serve` and other commands as subprocesses, for tests and benchmarks."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

READY_MESSAGE = re.compile(r"ready at (\S+), with gRPC on (\S+:\d+)")
FAST_COMPLETION_CONFIG = {"quiet_seconds": 0.1, "timeout_seconds": 3}
CONTENT_TYPES = {".pb": "application/x-protobuf", ".json": "application/json"}
POLL_INTERVAL_SECONDS = 0.1
LONG_TIMEOUT_SECONDS = 600
SHUTDOWN_TIMEOUT_SECONDS = 90
MAX_SEND_ATTEMPTS = 60
# For tests of the judges' daily spend, which would otherwise reset at midnight UTC.
FIXED_SPEND_DAY_LAUNCHER = (
    "-c",
    """
import runpy
from tracesieve.store.repositories import judge_spend

judge_spend._get_utc_day = lambda: "2027-01-01"
runpy.run_module("tracesieve", run_name="__main__")
""",
)


def wait_until(condition, timeout_seconds=120):
    """Poll `condition` every 0.1 s and return its first truthy result."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition!r} was not truthy within timeout_seconds={timeout_seconds}"
        time.sleep(POLL_INTERVAL_SECONDS)
    return result


class Server:
    """A `tracesieve serve` subprocess and an HTTP client for it.

    Args:
        directory: The working directory, which holds the config file, the log and the data directory.
        config: The content of the config file. Unless it has a `settling` section, traces complete quickly.
        arguments: Additional command-line arguments.
        env: Additional environment variables.
        launcher: The interpreter's arguments that run `tracesieve`.
    """

    def __init__(self, directory, config=None, *, arguments=(), env=None, launcher=("-m", "tracesieve")):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.directory / "data"
        self.log_file = self.directory / "server.log"
        self.config_file = self.directory / "config.yaml"
        self.config_file.write_text(json.dumps({"settling": FAST_COMPLETION_CONFIG, **(config or {})}))
        self.arguments = list(arguments)
        self.env = env or {}
        self.launcher = launcher
        self.ports = ("0", "0")

    def start(self):
        """Start the process and wait until it is ready. A restart reuses the previous ports."""
        http_port, grpc_port = self.ports
        command = [sys.executable, *self.launcher, "serve", "--config", self.config_file]
        command += ["--data-dir", self.data_dir, "--http-port", http_port, "--grpc-port", grpc_port]
        with self.log_file.open("ab") as log:
            log_offset = log.tell()
            self.process = subprocess.Popen(
                command + self.arguments, stdout=log, stderr=log, cwd=self.directory, env=os.environ | self.env
            )

        def find_ready_message():
            assert self.process.poll() is None, self.log
            return READY_MESSAGE.search(self.log_file.read_bytes()[log_offset:].decode())

        self.url, self.grpc_address = wait_until(find_ready_message, LONG_TIMEOUT_SECONDS).groups()
        self.ports = (self.url.rpartition(":")[2], self.grpc_address.rpartition(":")[2])
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        return self

    def stop(self, signal_number=signal.SIGTERM):
        """Send `signal_number` to the process and return its exit code."""
        if self.process.poll() is None:
            self.process.send_signal(signal_number)
        try:
            return self.process.wait(SHUTDOWN_TIMEOUT_SECONDS)
        finally:
            self.process.kill()

    @property
    def log(self):
        return self.log_file.read_text()

    def get(self, path, **parameters):
        """GET `path` with query `parameters`, assert status 200, and return the parsed JSON."""
        response = self.http.get(path, params=parameters or None)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, body, signal="traces", content_type=CONTENT_TYPES[".pb"], **headers):
        """POST one OTLP request and return the response, whatever its status.

        Args:
            body: Bytes or a protobuf message.
            signal: `traces` or `logs`.
            content_type: The Content-Type header.
            **headers: Further headers. Underscores in their names become hyphens.
        """
        content = body if isinstance(body, bytes) else body.SerializeToString()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.http.post(f"/v1/{signal}", content=content, headers={"content-type": content_type, **headers})

    def send(self, body, signal="traces", content_type=CONTENT_TYPES[".pb"]):
        """Call `post`, retry on status 503 as an exporter does, and assert that the request is acknowledged."""
        for _ in range(MAX_SEND_ATTEMPTS):
            response = self.post(body, signal, content_type)
            if response.status_code != 503:
                break
            time.sleep(1)
        assert response.status_code == 200, response.content
        return response

    def send_directory(self, directory):
        """Send the files in `directory` in name order. They are named like `01.traces.pb` and `02.logs.json`."""
        for path in sorted(Path(directory).glob("*.*.*")):
            self.send(path.read_bytes(), path.suffixes[-2].removeprefix("."), CONTENT_TYPES[path.suffix])

    def wait_until_scored(self):
        """Wait until every trace is scored, and return the response of `/api/v1/stats`."""

        def get_final_stats():
            stats = self.get("/api/v1/stats")
            return stats if stats["scored"] == stats["traces"] else None

        return wait_until(get_final_stats, LONG_TIMEOUT_SECONDS)

    def wait_for_trace(self, trace_id):
        """Wait until the trace is scored, and return it."""

        def get_scored_trace():
            trace = self.get(f"/api/v1/traces/{trace_id}")
            return trace if trace["state"] != "open" else None

        return wait_until(get_scored_trace)

    def run_cli(self, *arguments, **options):
        """Run a `tracesieve` command against this server, by default in its working directory."""
        return run_cli(*arguments, env={"TRACESIEVE_URL": self.url}, **{"cwd": self.directory, **options})

    def query_store(self, *queries):
        """Return the rows of each SQL query as a list of dicts. The server must be stopped."""
        process = subprocess.run(
            [sys.executable, Path(__file__).with_name("sql.py"), self.data_dir / "clickhouse", *queries],
            capture_output=True,
            check=True,
        )
        return json.loads(process.stdout)

    def dump_store(self):
        """Return every value in every table as text. The server must be stopped."""
        (tables,) = self.query_store("SELECT name FROM system.tables WHERE database = 'tracesieve'")
        rows_by_table = self.query_store(*(f"SELECT * FROM {table['name']}" for table in tables))
        return "\n".join(str(value) for rows in rows_by_table for row in rows for value in row.values())


@contextmanager
def run_server(directory, config=None, **options):
    """Run a `Server` for the duration of the context. The arguments are those of `Server`."""
    server = Server(directory, config, **options).start()
    try:
        yield server
    finally:
        server.stop()


def has_exited(pid):
    """Return whether the process is gone or a zombie."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def run_cli(*arguments, env=None, **options):
    """Run a `tracesieve` command and return its `CompletedProcess`.

    Args:
        *arguments: The command-line arguments.
        env: Additional environment variables.
        **options: Passed to `subprocess.run`.
    """
    command = [sys.executable, "-m", "tracesieve", *map(str, arguments)]
    options.setdefault("timeout", LONG_TIMEOUT_SECONDS)
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), **options)
