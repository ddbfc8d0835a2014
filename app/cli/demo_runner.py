"""Runs the demo: a walkthrough from traces to a release gate, using the commands that a user would type."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from rich.console import Console

from tracesieve.client import Client
from tracesieve.common.errors import UserError
from tracesieve.example import run_conversations

SERVICE_NAME = "order-support"
CONVERSATION_COUNTS_BY_VERSION = {1: 400, 2: 200}
MAX_SPANS_PER_CONVERSATION = 16
STEP_TIMEOUT_SECONDS = 180
POLL_INTERVAL_SECONDS = 0.25


class DemoRunner:
    """Runs the demo against the server at `url`, and writes the fixture and the results to `output_directory`."""

    def __init__(self, url: str, output_directory: Path) -> None:
        self._url = url
        self._output_directory = output_directory
        self._client = Client(url)
        self._console = Console(highlight=False, markup=False)

    def run(self) -> None:
        suite_directory = self._output_directory / "evals"
        shutil.rmtree(suite_directory, ignore_errors=True)
        self._output_directory.mkdir(parents=True, exist_ok=True)

        self._print_heading("1. An order-status agent sends its traces. Its model is scripted, so it needs no API key.")
        for version, count in CONVERSATION_COUNTS_BY_VERSION.items():
            with self._console.status(f"Sending {count} conversations with version {version}"):
                self._send_conversations(version, count)
            print(f"Version {version}: {count} conversations sent over OTLP, redacted and stored.", flush=True)
        self._wait_until("Scoring", self._is_scoring_complete)

        self._print_heading("2. Version 2 sometimes updates an order without being asked. Those runs are flagged.")
        self._run_command("traces", "list", "--flagged", "--limit", "5")
        page = self._client.get("/api/v1/traces", flagged=True, scorer="forbidden_tools", verdict="fail")
        trace_id = next(summary["trace_id"] for summary in page["traces"] if summary["input"].isascii())

        self._print_heading("3. One flagged run. Personal data was replaced with pseudonyms before it was stored.")
        self._run_command("traces", "show", trace_id)

        self._print_heading("The config has no rule for this fault: a default check found an invented link.")
        page = self._client.get("/api/v1/traces", scorer="unsupported_value", verdict="fail")
        self._run_command("traces", "show", page["traces"][0]["trace_id"])

        self._print_heading("4. The alert: version 2 is worse than version 1, by more than chance explains.")
        self._wait_until("Comparing versions", lambda: self._client.get("/api/v1/alerts", kind="regression")["alerts"])
        self._run_command("alerts", "list")

        self._print_heading("5. What is failing, and which of it is new? Failures are grouped into issues.")
        self._run_command("issues", "list")
        issue_id = self._client.get("/api/v1/issues")["issues"][0]["id"]

        self._print_heading("6. Why did the top issue start? Version 2 changed one line of the system prompt.")
        self._run_command("issues", "show", issue_id)

        self._print_heading("7. The issue becomes a fixture, with synthetic values in place of the pseudonyms.")
        self._run_command("fixture", "create", "--issue", issue_id, "--out", "evals", "--fact", "delayed")
        for path in suite_directory.glob("*.yaml"):
            print(path.read_text(encoding="utf-8"), flush=True)

        self._print_heading("8. Replayed offline, version 2 fails the fixture and version 1 passes it.")
        self._evaluate_version(2, "candidate.json", expected_exit_code=1)
        self._evaluate_version(1, "baseline.json")

        self._print_heading("9. The gate passes a new build of version 1, and rejects version 2, which has the issue.")
        self._evaluate_version(1, "rebuilt.json", quiet=True)
        self._run_command("gate", "baseline.json", "rebuilt.json")
        self._run_command("gate", "baseline.json", "candidate.json", expected_exit_code=1)
        print(f"\nThe fixture and the results are in {self._output_directory}.", flush=True)

    def _send_conversations(self, version: int, count: int) -> None:
        resource = Resource({"service.name": SERVICE_NAME, "service.version": str(version)})
        provider = TracerProvider(ALWAYS_ON, resource)
        exporter = OTLPSpanExporter(f"{self._url}/v1/traces", timeout=STEP_TIMEOUT_SECONDS)
        provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=count * MAX_SPANS_PER_CONVERSATION))
        run_conversations(version, count, provider)
        provider.force_flush(timeout_millis=STEP_TIMEOUT_SECONDS * 1000)
        provider.shutdown()

    def _is_scoring_complete(self) -> bool:
        stats = self._client.get("/api/v1/stats")
        return bool(stats["scored"] == stats["traces"])

    def _evaluate_version(
        self, version: int, results_file: str, expected_exit_code: int = 0, quiet: bool = False
    ) -> None:
        arguments = ("eval", "evals", "--agent", f"tracesieve.example:v{version}", "--out", results_file)
        self._run_command(*arguments, expected_exit_code=expected_exit_code, quiet=quiet)

    def _run_command(self, *arguments: str, expected_exit_code: int = 0, quiet: bool = False) -> None:
        """Print a `tracesieve` command and run it in a subprocess, ignoring the user's TRACESIEVE_* variables."""
        self._console.print(f"$ tracesieve {shlex.join(arguments)}", style="cyan", soft_wrap=True)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TRACESIEVE_")}
        exit_code = subprocess.call(
            [sys.executable, "-m", "tracesieve", *arguments],
            cwd=self._output_directory,
            env=environment | {"TRACESIEVE_URL": self._url},
            stdout=subprocess.DEVNULL if quiet else None,
        )
        if exit_code != expected_exit_code:
            raise UserError(
                f"the demo expected `tracesieve {arguments[0]}` to exit {expected_exit_code}, not {exit_code}"
            )

    def _wait_until(self, step_name: str, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + STEP_TIMEOUT_SECONDS
        with self._console.status(step_name):
            while not condition():
                if time.monotonic() > deadline:
                    raise UserError(f"the demo step '{step_name}' timed out after {STEP_TIMEOUT_SECONDS} seconds")
                time.sleep(POLL_INTERVAL_SECONDS)

    def _print_heading(self, text: str) -> None:
        self._console.print(f"\n{text}", style="bold", soft_wrap=True)
