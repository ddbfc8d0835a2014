"""Runs a custom check in a subprocess, so that a hang, a crash or a mutation of the run affects nothing else.

A thread is not sufficient: it cannot be killed, and a backtracking regular expression in it would hold the GIL.
"""

import threading
import time
import weakref
from typing import Any

import msgspec

from tracesieve.common.errors import UserError, WorkerError, WorkerTimeoutError
from tracesieve.common.worker_process import WorkerProcess
from tracesieve.schemas.run import Run
from tracesieve.scorers.matching import RedactFunction
from tracesieve.scorers.result import Result, build_error_result
from tracesieve.scorers.subprocess_worker import load_check_function, run_check

MAX_CONSECUTIVE_FAILURES = 3
PAUSE_SECONDS = 60


class SubprocessCheckRunner:
    """A callable that replaces a custom check's function and forwards each run to a worker process.

    After `MAX_CONSECUTIVE_FAILURES` timeouts or crashes, the check is paused for `PAUSE_SECONDS`, so that it cannot
    keep delaying the other scorers.

    Args:
        type_name: The check's config `type`, which the worker resolves.
        options: The validated keyword arguments of the check.
        timeout_seconds: The time limit for one run.
        redact: Applied to the reason and details of each result.
    """

    def __init__(self, type_name: str, options: dict[str, Any], timeout_seconds: float, redact: RedactFunction) -> None:
        self._type_name = type_name
        self._options = options
        self._timeout_seconds = timeout_seconds
        self._redact = redact
        self._lock = threading.Lock()
        self._worker: WorkerProcess[str] | None = None
        self._failure_count = 0
        self._paused_until = 0.0

    def __call__(self, run: Run) -> Result:
        with self._lock:
            if time.monotonic() < self._paused_until:
                reason = f"The scorer hung or crashed {self._failure_count} times in a row, and is paused."
                return build_error_result(reason, is_retryable=True)
            try:
                if self._worker is None:
                    self._worker = WorkerProcess(self._type_name, "spawn", load_check_function)
                    weakref.finalize(self, self._worker.close)
                response = self._worker.call_with_timeout(self._timeout_seconds, run_check, run, self._options)
            except WorkerTimeoutError:
                return self._record_failure(f"The scorer did not finish within {self._timeout_seconds:g} seconds.")
            except (WorkerError, UserError, MemoryError, OSError):
                return self._record_failure("The scorer's process died, or could not load the scorer.")
            self._failure_count = 0
        result = msgspec.json.decode(response, type=Result)
        # The check may have read unredacted data from another source.
        if result.reason or result.details:
            result.reason, result.details = self._redact([result.reason, result.details])
        return result

    def _record_failure(self, reason: str) -> Result:
        self._failure_count += 1
        if self._failure_count >= MAX_CONSECUTIVE_FAILURES:
            self._paused_until = time.monotonic() + PAUSE_SECONDS
        return build_error_result(reason, is_retryable=True)
