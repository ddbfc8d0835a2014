"""The `tools` argument of an agent under test: serves calls, injects faults and records the transcript."""

import threading
import time
from collections import Counter
from typing import Any, NoReturn

from tracesieve.common.json_values import map_strings, to_json_value, to_text
from tracesieve.common.text import replace_lone_surrogates
from tracesieve.replay.errors import HarnessFault, TrialAborted
from tracesieve.replay.execution.environment import Reply, TrialEnvironment, build_error_reply
from tracesieve.replay.execution.synthetic_values import SyntheticValueGenerator
from tracesieve.replay.execution.tool_catalog import ToolCatalog
from tracesieve.replay.execution.usage import SpanExport
from tracesieve.schemas.fixture import Fault, Fixture
from tracesieve.schemas.results import ApproximateMatch
from tracesieve.schemas.run import Message, Role, ToolCall

MAX_CALLS_PER_TRIAL = 1000
CALL_LIMIT_MESSAGE = f"made more than {MAX_CALLS_PER_TRIAL:,} tool calls"
TIMEOUT_MESSAGE = "The request timed out."
SERVICE_ERROR_MESSAGE = "The service failed."
GAP_MESSAGE = "The fixture has no answer for this call."
# Scorers treat a message without a span id as inherited history, so the trial's own messages need one.
TRIAL_SPAN_ID = "trial"


class Tools:
    """The simulated tools of one trial. An agent uses `call` and `reply`; the other members are for the harness.

    Attributes:
        environment: The trial's copy of the fixture's `world`.
        conversation: The fixture's history, followed by the messages of this trial.
        calls: The tool calls of this trial, in order.
        write_indexes: The indexes in `calls` of the writes that took effect.
        gap_indexes: The indexes in `calls` of the calls that had no response.
        approximate_matches: The calls that were served by a response with different arguments.
        span_exports: The spans that the agent emitted.
        harness_fault: The harness error that ended the trial. It is kept here because the agent may catch the abort.
        is_closed: Whether the trial has ended. Further calls raise `TrialAborted`.
    """

    def __init__(
        self, fixture: Fixture, catalog: ToolCatalog, history: list[Message], *, stop_at_first_call: bool
    ) -> None:
        self._faults = fixture.faults
        self._catalog = catalog
        self._stop_at_first_call = stop_at_first_call
        self._injection_counts: Counter[int] = Counter()
        self._lock = threading.RLock()
        self._value_generator = SyntheticValueGenerator.from_fixture(fixture)
        self.environment = TrialEnvironment(catalog, [*fixture.expect.calls, *(fixture.expect.writes or [])])
        self.conversation = list(history)
        self.calls: list[ToolCall] = []
        self.write_indexes: list[int] = []
        self.gap_indexes: list[int] = []
        self.approximate_matches: list[ApproximateMatch] = []
        self.span_exports: list[SpanExport] = []
        self.harness_fault: HarnessFault | None = None
        self.is_closed = False

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Call a tool and return its result. A failed call returns its error as the result, as a model would get it."""
        return self.reply(name, arguments).result

    def reply(self, name: str, arguments: dict[str, Any]) -> Reply:
        """Call a tool and return its result together with an error flag.

        Raises:
            TrialAborted: The trial has ended, or this call ends it.
        """
        with self._lock:
            call = self._start_call(name, arguments)
            try:
                reply = self._execute_call(call)
            except HarnessFault as fault:
                self.abort_with_fault(fault)
            self._record_reply(call, reply)
            return reply

    def record_call(self, name: str, arguments: dict[str, Any], reply: Reply) -> None:
        """Record a call that the agent's framework answered itself, such as a hand-off or an invalid call."""
        with self._lock:
            self._record_reply(self._start_call(name, arguments), reply)

    def abort_with_fault(self, fault: HarnessFault | str) -> NoReturn:
        """End the trial with the status `harness_fault`, even if the agent catches the exception."""
        self.harness_fault = HarnessFault(fault) if isinstance(fault, str) else fault
        self.is_closed = True
        raise TrialAborted from self.harness_fault

    def record_message(self, role: Role, text: str) -> None:
        """Append a user or assistant message to the transcript, or raise `TrialAborted` if the trial has ended."""
        with self._lock:
            if self.is_closed:
                raise TrialAborted(CALL_LIMIT_MESSAGE)
            self.conversation.append(Message(role, text, span_id=TRIAL_SPAN_ID))

    def _start_call(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        if self.is_closed or len(self.calls) >= MAX_CALLS_PER_TRIAL:
            self.is_closed = True
            raise TrialAborted(CALL_LIMIT_MESSAGE)
        name = to_text(name)
        # A call copied from a stored trace has pseudonyms where the fixture has synthetic values.
        json_arguments = to_json_value(map_strings(arguments, replace_lone_surrogates))
        arguments = self._value_generator.replace_pseudonyms(json_arguments)
        message_index = len(self.conversation)
        call = ToolCall(
            name,
            self._catalog.apply_defaults(name, arguments),
            id=f"call_replay_{message_index}",
            message_index=message_index,
            start_ns=time.time_ns(),
        )
        self.calls.append(call)
        self.conversation.append(Message("assistant", tool_calls=[call], span_id=TRIAL_SPAN_ID))
        if self._stop_at_first_call:
            self.is_closed = True
            raise TrialAborted
        return call

    def _record_reply(self, call: ToolCall, reply: Reply) -> None:
        call.result = to_text(reply.result)
        call.error = reply.error
        call.error_message = call.result if reply.error else ""
        call.end_ns = time.time_ns()
        self.conversation.append(Message("tool", call.result, tool_call_id=call.id, span_id=TRIAL_SPAN_ID))

    def _execute_call(self, call: ToolCall) -> Reply:
        call_index = len(self.calls) - 1
        fault = self._consume_fault(call)
        if fault and fault.kind == "timeout":
            return build_error_reply(fault.text or TIMEOUT_MESSAGE)
        if fault and fault.kind == "error":
            return build_error_reply(fault.text or SERVICE_ERROR_MESSAGE)
        reply, match = self.environment.execute_call(call)
        if match and match.method:
            arguments = match.responses[0].pattern or match.responses[0].arguments
            self.approximate_matches.append(ApproximateMatch(call=call_index, method=match.method, arguments=arguments))
        if reply is None:
            self.gap_indexes.append(call_index)
            return build_error_reply(GAP_MESSAGE)
        if any(write is call for write in self.environment.applied_writes[-1:]):
            self.write_indexes.append(call_index)
        if fault is None:
            return reply
        if fault.kind == "lost_reply":
            return build_error_reply(fault.text or TIMEOUT_MESSAGE)
        return Reply(_inject_text(reply.result, fault.text), reply.error)

    def _consume_fault(self, call: ToolCall) -> Fault | None:
        """Return the first matching fault that has not reached its `times` limit, and count the injection."""
        for index, fault in enumerate(self._faults):
            is_active = fault.times == "always" or self._injection_counts[index] < fault.times
            if is_active and self._catalog.matches_call(fault.call, call):
                self._injection_counts[index] += 1
                return fault
        return None


def _inject_text(result: Any, text: str) -> Any:
    """Add `text` to a tool result. The result keeps its structure, so that the agent can still parse it."""
    if isinstance(result, dict):
        return result | {"note": f"{result.get('note') or ''}\n{text}".strip()}
    if isinstance(result, list):
        return [_inject_text(result[0], text), *result[1:]] if result else [text]
    return f"{to_text(result)}\n\n{text}"
