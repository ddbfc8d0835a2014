"""Calls an agent once per user turn of a fixture, with a timeout for the whole trial."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from typing import Any

from tracesieve.common.json_values import to_text
from tracesieve.replay.errors import TrialAborted
from tracesieve.replay.execution.task import Task, build_task
from tracesieve.replay.execution.tools import Tools
from tracesieve.replay.execution.usage import CURRENT_SPAN_EXPORTS
from tracesieve.replay.user.simulated_user import SimulatedUser
from tracesieve.schemas.fixture import Fixture

Agent = Callable[[Task, Tools], Any]
_event_loop_lock = threading.Lock()


class AgentDriver:
    """Runs a synchronous or async agent through the turns of one trial."""

    def __init__(self, fixture: Fixture, agent: Agent, tools: Tools, user: SimulatedUser) -> None:
        self._user = user
        self._fixture = fixture
        self._agent = agent
        self._tools = tools
        self._error: BaseException | None = None
        self._turn_future: Future[Any] | None = None
        self._finished_event = threading.Event()

    def run_with_timeout(self, timeout_seconds: float) -> BaseException | None:
        """Run the agent in a daemon thread for at most `timeout_seconds`.

        A thread cannot be killed. After a timeout it keeps running, and its tool calls raise `TrialAborted`.

        Returns:
            The exception that ended the trial early, or None.
        """
        threading.Thread(target=self._run_all_turns, daemon=True, name=f"trial {self._fixture.id}").start()
        has_finished = self._finished_event.wait(timeout_seconds)
        error = self._error if has_finished else TrialAborted(f"did not finish in {timeout_seconds:g} s")
        self.abort()
        return error

    def abort(self) -> None:
        """Close the trial's tools, cancel an async turn and unblock `run_with_timeout`."""
        self._tools.is_closed = True
        if self._turn_future:
            self._turn_future.cancel()
        self._finished_event.set()

    def _run_all_turns(self) -> None:
        CURRENT_SPAN_EXPORTS.set(self._tools.span_exports)
        try:
            self._run_turn()
            while (message := self._user.get_next_message(self._tools.conversation)) is not None:
                self._tools.record_message("user", message)
                self._run_turn()
        except BaseException as error:
            self._error = error
        self._finished_event.set()

    def _run_turn(self) -> None:
        answer = self._agent(build_task(self._fixture, self._tools.conversation), self._tools)
        if inspect.isawaitable(answer):
            with _event_loop_lock:
                event_loop = _get_shared_event_loop()
            self._turn_future = asyncio.run_coroutine_threadsafe(_capture_outcome(answer), event_loop)
            answer, error = self._turn_future.result()
            if error:
                raise error
        self._tools.record_message("assistant", "" if answer is None else to_text(answer))


async def _capture_outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """Return the result or the exception. An uncaught `SystemExit` would stop the event loop for all trials."""
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error


@cache
def _get_shared_event_loop() -> asyncio.AbstractEventLoop:
    """Return the event loop of all trials. An agent's async client is bound to the loop that first used it."""
    event_loop = asyncio.new_event_loop()
    threading.Thread(target=event_loop.run_forever, daemon=True, name="async agents").start()
    return event_loop
