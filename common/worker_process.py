"""A child process that runs functions for its parent, so that CPU-bound work does not contend for the GIL."""

import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate, Generic, Literal, NamedTuple, ParamSpec, Protocol, TypeVar

from tracesieve.common.errors import (
    StoreUnavailableError,
    UserError,
    WorkerError,
    WorkerExitedError,
    WorkerTimeoutError,
)
from tracesieve.common.jobs import describe_failure
from tracesieve.common.memory import configure_gc, defer_gc

ContextT = TypeVar("ContextT")
ContextT_co = TypeVar("ContextT_co", covariant=True)
ResultT = TypeVar("ResultT")
Parameters = ParamSpec("Parameters")
StartMethod = Literal["fork", "spawn"]

SOCKET_BUFFER_BYTES = 4 << 20
# Far longer than the largest request takes, so that it only ends a call that hangs.
CALL_TIMEOUT_SECONDS = 600.0
STARTUP_TIMEOUT_SECONDS = 60.0
_ALARM_GRACE_SECONDS = 5
_STDERR_DESCRIPTOR = 2
# The messages of these errors contain no trace content, so they are passed on as they are.
_SAFE_ERROR_TYPES = (UserError, StoreUnavailableError, MemoryError)


class Worker(Protocol[ContextT_co]):
    """Runs functions whose first parameter is the worker's context."""

    def call(
        self,
        function: Callable[Concatenate[ContextT_co, Parameters], ResultT],
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> ResultT:
        """Return `function(context, *args, **kwargs)`."""


class InlineWorker(Generic[ContextT]):
    """A `Worker` that runs each function in the calling thread."""

    def __init__(self, context: ContextT) -> None:
        self._context = context

    def call(
        self,
        function: Callable[Concatenate[ContextT, Parameters], ResultT],
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> ResultT:
        return function(self._context, *args, **kwargs)


class WorkerProcess(Generic[ContextT]):
    """A `Worker` in a child process, which runs one call at a time. Thread-safe. The child exits when its parent does.

    Args:
        context: A forked child inherits it, and a spawned one unpickles it.
        start_method: How to start the first child. "fork" is immediate and shares loaded data, but is safe only while
            the parent has no other threads. The replacement of a child that died is therefore always spawned.
        initializer: Each child calls this with the context before its first call, without the parent waiting.
    """

    def __init__(
        self,
        context: ContextT,
        start_method: StartMethod,
        initializer: Callable[[ContextT], object] | None = None,
    ) -> None:
        self._initializer = initializer
        self._context = context
        self._call_lock = threading.Lock()
        self._lifecycle_lock = threading.Lock()  # Separate, so that `close` can interrupt a call.
        self._is_closed = self._is_ready = False
        self._process: _ForkedProcess | subprocess.Popen[bytes]
        self._start_child(start_method)

    def call(
        self,
        function: Callable[Concatenate[ContextT, Parameters], ResultT],
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> ResultT:
        """Call `call_with_timeout` with `CALL_TIMEOUT_SECONDS`."""
        return self.call_with_timeout(CALL_TIMEOUT_SECONDS, function, *args, **kwargs)

    def call_with_timeout(
        self,
        timeout_seconds: float,
        function: Callable[Concatenate[ContextT, Parameters], ResultT],
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> ResultT:
        """Return `function(context, *args, **kwargs)`. The function, its arguments and its result must be picklable.

        Raises:
            WorkerError: The function raised an unexpected error.
            WorkerExitedError: The child died or could not be replaced, or the worker is closed.
            WorkerTimeoutError: The call took over `timeout_seconds`, not counting the child's startup.
        """
        with self._call_lock:
            self._ensure_child()
            try:
                if not self._is_ready:
                    self._channel.set_timeout(STARTUP_TIMEOUT_SECONDS)
                    self._is_ready = self._channel.receive()
                self._channel.set_timeout(timeout_seconds)
                self._channel.send((timeout_seconds, function, args, kwargs))
                reply = self._channel.receive()
            except BaseException as error:  # The channel may hold part of a message, so it cannot be used again.
                with self._lifecycle_lock:
                    self._stop_child()
                if isinstance(error, TimeoutError) and self._is_ready:
                    raise WorkerTimeoutError(f"a worker process did not finish within {timeout_seconds:g} s") from None
                if isinstance(error, EOFError | OSError | pickle.UnpicklingError) or self._is_closed:
                    raise WorkerExitedError(f"a worker process ended with exit code {self._process.poll()}") from None
                raise
        if isinstance(reply, _Failure):
            raise reply.error
        return reply  # type: ignore[no-any-return]

    def close(self) -> None:
        """Stop the child, which holds no state that has to be saved. A call in progress fails, and so do later ones."""
        with self._lifecycle_lock:
            self._is_closed = True
            self._stop_child()

    @property
    def pid(self) -> int:
        return self._process.pid

    def _ensure_child(self) -> None:
        with self._lifecycle_lock:
            if self._is_closed:  # The interpreter would wait for a new child forever when it exits.
                raise WorkerExitedError("the worker process is closed")
            if self._process.poll() is not None:
                self._stop_child()
                try:
                    self._start_child("spawn")
                except OSError as error:
                    raise WorkerExitedError(f"a worker process could not be started: {error.strerror}") from None

    def _stop_child(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()

    def _start_child(self, start_method: StartMethod) -> None:
        parent_socket, child_socket = socket.socketpair()
        self._channel, self._is_ready = _Channel(parent_socket), False
        with child_socket:
            if start_method == "fork":
                self._process = _ForkedProcess(child_socket, parent_socket, self._context, self._initializer)
            else:
                self._process = _spawn_process(child_socket)
                self._channel.send((self._context, self._initializer))


class _ForkedProcess:
    """A forked child, with the part of the interface of `subprocess.Popen` that `WorkerProcess` uses."""

    def __init__(self, child_socket: socket.socket, parent_socket: socket.socket, *arguments: Any) -> None:
        def serve_parent() -> None:
            socket.close(parent_socket.detach())  # Otherwise the parent's exit would not end the stream.
            _serve_calls(_Channel(child_socket), *arguments)

        self._process = multiprocessing.get_context("fork").Process(target=serve_parent)
        self._process.start()
        self.pid, self.kill, self.wait = self._process.pid or 0, self._process.kill, self._process.join

    def poll(self) -> int | None:
        return self._process.exitcode


def _spawn_process(child_socket: socket.socket) -> "subprocess.Popen[bytes]":
    """Start an interpreter. `multiprocessing` would also run the caller's main script in it."""
    descriptor = child_socket.fileno()
    return subprocess.Popen(
        # With -P and PYTHONPATH, the child resolves imports exactly as this process does.
        [sys.executable, "-P", "-c", f"import {__name__} as module; module._serve_descriptor({descriptor})"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=_STDERR_DESCRIPTOR,  # Keeps a command's standard output machine-readable.
        pass_fds=[descriptor],
    )


class _Failure(NamedTuple):
    error: BaseException


class _Channel:
    """Streams pickles over a socket. Unlike `multiprocessing.Connection`, it does not copy a large value first."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BUFFER_BYTES)
        self._connection = connection
        self._reader, self._writer = connection.makefile("rb"), connection.makefile("wb")

    def set_timeout(self, seconds: float) -> None:
        self._connection.settimeout(seconds)

    def send(self, message: Any) -> None:
        pickle.dump(message, self._writer, pickle.HIGHEST_PROTOCOL)
        self._writer.flush()

    def receive(self) -> Any:
        return pickle.load(self._reader)

    def close(self) -> None:
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)  # Closing the writer flushes it, which must not block.
        for resource in (self._reader, self._writer, self._connection):
            with suppress(OSError):
                resource.close()


def _serve_descriptor(descriptor: int) -> None:
    """The entry point of a spawned child."""
    _set_signal_handlers()
    channel = _Channel(socket.socket(fileno=descriptor))
    _serve_calls(channel, *channel.receive())


def _serve_calls(channel: _Channel, context: Any, initializer: Callable[[Any], object] | None) -> None:
    _set_signal_handlers()
    if initializer:
        _run_function(context, STARTUP_TIMEOUT_SECONDS, initializer, (), {})  # A call reports the error if it recurs.
    configure_gc()
    with suppress(EOFError, OSError, pickle.UnpicklingError, MemoryError):
        channel.send(True)
        while True:
            with defer_gc():
                channel.send(_run_function(context, *channel.receive()))


def _set_signal_handlers() -> None:
    # A terminal or a service manager signals the whole process group, and the parent needs its workers to drain.
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: None)
    # The default action ends the process even inside a C extension, and even if the parent is gone.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)


def _run_function(
    context: Any, timeout_seconds: float, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    signal.setitimer(signal.ITIMER_REAL, timeout_seconds + _ALARM_GRACE_SECONDS)
    try:
        return function(context, *args, **kwargs)
    except _SAFE_ERROR_TYPES as error:
        return _Failure(error)
    except BaseException as error:  # A panic in a Rust extension is not an `Exception`.
        return _Failure(WorkerError(describe_failure(error)))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
