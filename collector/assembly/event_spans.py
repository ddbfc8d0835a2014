"""Derives spans from the events of a coding agent, so that a turn with only log records is assembled like any other."""

from collections import deque
from collections.abc import Iterator

import xxhash

from tracesieve.collector.dialects.coding_agents.event import AgentEvent
from tracesieve.collector.dialects.coding_agents.registry import (
    TURN_END_NAME,
    get_session_id,
    is_turn_span,
    parse_agent_event,
    parse_agent_log,
)
from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.values import to_label, to_text
from tracesieve.schemas.span import Attributes, Log, Scope, Span, Status, Trace

DERIVED_SCOPE_PREFIX = "tracesieve.events."
# The parent of a turn that is still in progress. Like any trace whose root is missing, it is not complete.
_MISSING_PARENT_ID = "f" * 16
_MAX_OPEN_REQUESTS = 16
_IDENTITY_KEYS = ("user.id", "app.version")
_RESPONSE_ID = "gen_ai.response.id"
_DELEGATED = "tracesieve.delegated"
_USER_MESSAGE = "tracesieve.user.message"


def is_derived_span(span: Span) -> bool:
    return span.scope.name.startswith(DERIVED_SCOPE_PREFIX)


def add_derived_spans(trace: Trace) -> Trace:
    """Return `trace` with a span for the turn and for each prompt, model call and tool call in its agent events.

    `trace` is not modified. It is returned as it is if it has no such events, or has the derived spans already.
    """
    events = [(log, *parsed) for log in trace.logs if (parsed := parse_agent_log(log))]
    if events and (end_times_ns := [log.time_ns for log in trace.logs if log.name == TURN_END_NAME]):
        events = [item for item in events if item[2].turn_id or item[0].time_ns < min(end_times_ns)]
    events = events or list(_iter_span_events(trace))
    if not events or any(map(is_derived_span, trace.spans)):
        return trace
    events.sort(key=lambda item: (item[0].time_ns, _get_sequence_number(item[0])))
    builder = _TurnBuilder(trace, *events[0][:2])
    for log, _, event in events:
        builder.add_event(log.time_ns, event)
    return Trace(trace.trace_id, trace.spans + builder.build_spans(), trace.logs)


def _iter_span_events(trace: Trace) -> Iterator[tuple[Log, str, AgentEvent]]:
    for span in trace.spans:
        for event in span.events:
            if parsed := parse_agent_event(event.attributes.get("event.name"), event.attributes):
                log = Log(span.trace_id, time_ns=event.time_ns, attributes=event.attributes, resource=span.resource)
                yield log, *parsed


def _get_sequence_number(log: Log) -> int:
    number = log.attributes.get("event.sequence")
    return number if isinstance(number, int) else 0


class _TurnBuilder:
    def __init__(self, trace: Trace, first_log: Log, agent_name: str) -> None:
        self._trace, self._resource = trace, first_log.resource
        self._scope = Scope(DERIVED_SCOPE_PREFIX + agent_name)
        self._spans: list[Span] = []
        attributes = {key: first_log.attributes[key] for key in _IDENTITY_KEYS if key in first_log.attributes}
        attributes |= {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent_name}
        if session_id := get_session_id(first_log.attributes, first_log.resource):
            attributes["session.id"] = session_id
        self._parent_id = next((span.span_id for span in trace.spans if is_turn_span(span)), None)
        self._root = self._add_span(f"invoke_agent {agent_name}", first_log.time_ns, first_log.time_ns, attributes)
        self._parent_id = self._root.span_id
        self._requests: deque[tuple[int, Attributes]] = deque(maxlen=_MAX_OPEN_REQUESTS)
        self._last_call: Span | None = None
        self._last_main_call: Span | None = None
        self._calls_by_response_id: dict[str | None, Span] = {}
        self._approved_calls: dict[str, Span] = {}
        self._last_tool_start_ns = -1
        self._is_finished = False

    def add_event(self, time_ns: int, event: AgentEvent) -> None:
        """Add an event that was logged at `time_ns`. Events must be added in time order."""
        start_ns, attributes = max(0, time_ns - event.duration_ns), event.attributes
        if event.kind in ("prompt", "follow_up"):
            self._add_span("user_message", time_ns, time_ns, attributes)
            if _USER_MESSAGE in attributes:
                self._root.attributes["gen_ai.prompt"] = [{"role": "user", "content": attributes[_USER_MESSAGE]}]
            self._is_finished = False
        elif event.kind == "request":
            self._requests.append((start_ns, attributes))
            self._is_finished &= bool(attributes.get(_DELEGATED))
        elif event.kind == "response":
            self._add_model_call(start_ns, time_ns, event)
        elif event.kind == "reply":
            self._add_reply(attributes)
        elif event.kind in ("decision", "tool"):
            self._add_tool_call(start_ns, time_ns, event)

    def build_spans(self) -> list[Span]:
        if len(self._spans) == 1:
            return []
        root = self._root
        root.end_ns = max(span.end_ns for span in self._spans)
        # No sender reports the end of a turn. It has ended if the last reply requested no tool.
        if self._is_finished and self._last_main_call:
            root.status = self._last_main_call.status
        elif root.parent_span_id is None:
            root.parent_span_id = _MISSING_PARENT_ID
        return self._spans

    def _add_model_call(self, start_ns: int, end_ns: int, event: AgentEvent) -> None:
        attributes = {"gen_ai.operation.name": "chat"} | event.attributes
        model = attributes.get("gen_ai.request.model")
        requests = [request for request in self._requests if request[1].get(_DELEGATED) == attributes.get(_DELEGATED)]
        if requests:
            self._requests.remove(requests[-1])
            start_ns = start_ns if event.duration_ns else requests[-1][0]
            attributes = requests[-1][1] | attributes
        call = self._last_call = self._add_span(f"chat {to_text(model)}", start_ns, end_ns, attributes, event.error)
        if response_id := to_label(attributes.get(_RESPONSE_ID)):
            self._calls_by_response_id[response_id] = call
        if not attributes.get(_DELEGATED):
            self._last_main_call = call
            # Codex starts a tool before the response that requests it has ended.
            self._is_finished = self._last_tool_start_ns <= start_ns and not _requests_tool(attributes)

    def _add_reply(self, attributes: Attributes) -> None:
        call = self._calls_by_response_id.get(to_label(attributes.get(_RESPONSE_ID)))
        if call is None and (self._requests or self._last_call is None) and _DELEGATED not in attributes:
            # Codex logs the text while the response is still streaming.
            start_ns, request = self._requests.pop() if self._requests else (self._root.start_ns, {})
            self._requests.append((start_ns, request | attributes))
        elif call := call or self._last_call:
            call.attributes = attributes | call.attributes
            self._is_finished &= call is not self._last_main_call or not _requests_tool(call.attributes)

    def _add_tool_call(self, start_ns: int, end_ns: int, event: AgentEvent) -> None:
        attributes = {"gen_ai.operation.name": "execute_tool"} | event.attributes
        caller = self._calls_by_response_id.get(to_label(attributes.pop(_RESPONSE_ID, None)))
        if caller and caller.attributes.get(_DELEGATED):
            attributes[_DELEGATED] = True
        else:
            self._last_tool_start_ns, self._is_finished = max(self._last_tool_start_ns, start_ns), False
        name = to_text(attributes.get("gen_ai.tool.name"))
        call_key = to_label(attributes.get("gen_ai.tool.call.id")) or name
        call = self._approved_calls.pop(call_key, None)
        if call is None:
            call = self._add_span(f"execute_tool {name}", start_ns, end_ns, attributes)
        call.end_ns, call.attributes = end_ns, call.attributes | attributes
        if event.error:
            call.status = Status("error", event.error)
        elif event.kind == "decision":
            self._approved_calls[call_key] = call

    def _add_span(
        self, name: str, start_ns: int, end_ns: int, attributes: Attributes, error: str | None = None
    ) -> Span:
        span = Span(
            self._trace.trace_id,
            xxhash.xxh3_64_hexdigest(f"{self._trace.trace_id} {len(self._spans)}".encode()),
            self._parent_id,
            name,
            start_ns=max(start_ns, self._spans[0].start_ns) if self._spans else start_ns,
            end_ns=end_ns,
            attributes=dict(attributes),
            status=Status("error", error) if error else Status(),
            scope=self._scope,
            resource=self._resource,
        )
        self._spans.append(span)
        return span


def _requests_tool(attributes: Attributes) -> bool:
    return any(message.tool_calls for message in parse_messages(attributes.get("gen_ai.output.messages"), "assistant"))
