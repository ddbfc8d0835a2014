import errno
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import patch

import pytest

from tracesieve.common.errors import UserError, WorkerError, WorkerExitedError, WorkerTimeoutError
from tracesieve.common.worker_process import WorkerProcess


@pytest.fixture
def worker():
    """A worker whose context is a string, so that methods of `str` can be its functions."""
    with closing(WorkerProcess("secret {}", "spawn")) as worker:
        yield worker


def test_call_large_argument_returns_result(worker):
    assert worker.call(str.format, "x" * 5_000_000) == "secret " + "x" * 5_000_000


def test_call_unexpected_error_omits_its_message(worker):
    with pytest.raises(WorkerError, match="ValueError at") as error:
        worker.call(int)
    assert "secret" not in str(error.value)


def test_call_returned_exception_is_not_raised(worker):
    assert isinstance(worker.call(UserError), UserError)


def test_call_child_dies_raises_and_next_call_succeeds():
    with closing(WorkerProcess(7, "spawn")) as worker:
        with pytest.raises(WorkerExitedError, match="exit code 7"):
            worker.call(os._exit)
        assert worker.call(str) == "7"


def test_initializer_runs_in_child_before_first_call():
    with closing(WorkerProcess([1, 2], "spawn", initializer=list.reverse)) as worker:
        assert worker.call(str) == "[2, 1]"


def test_initializer_error_does_not_end_child():
    with closing(WorkerProcess("text", "spawn", initializer=int)) as worker:
        assert worker.call(len) == 4


def test_child_ignores_sigterm(worker):
    worker.call(len)
    pid = worker.pid
    os.kill(pid, signal.SIGTERM)
    assert (worker.call(len), worker.pid) == (9, pid)


def test_call_past_timeout_raises():
    worker = WorkerProcess(60, "spawn")
    with closing(worker), pytest.raises(WorkerTimeoutError, match=r"did not finish within 0\.05 s"):
        worker.call_with_timeout(0.05, time.sleep)


def test_call_after_failed_restart_starts_another_child():
    with closing(WorkerProcess(7, "spawn")) as worker:
        with pytest.raises(WorkerExitedError):
            worker.call(os._exit)
        start_failure = patch("subprocess.Popen", side_effect=OSError(errno.ENOMEM, "no memory"))
        with start_failure, pytest.raises(WorkerExitedError, match="could not be started: no memory"):
            worker.call(str)
        assert worker.call(str) == "7"


def test_call_after_close_starts_no_child(worker):
    worker.close()
    with pytest.raises(WorkerExitedError, match="closed"):
        worker.call(len)


def test_call_from_several_threads_returns_each_result(worker):
    texts = [str(index) * 100_000 for index in range(20)]
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(lambda text: worker.call(str.format, text), texts))
    assert results == [f"secret {text}" for text in texts]
