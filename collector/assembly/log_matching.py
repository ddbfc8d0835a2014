"""Finds the model call of a log record that has a trace id but no span id."""

from bisect import bisect_right
from collections import defaultdict

from tracesieve.collector.dialects.genai_events import MODEL_CALL_EVENT_NAMES
from tracesieve.collector.dialects.parsers.values import to_label
from tracesieve.schemas.span import Event, Span

MAX_CONCURRENT_CALLS = 16


def match_logs_to_calls(
    events: list[Event], spans: list[Span], response_ids: list[str | None]
) -> dict[int, list[Event]]:
    """Return the GenAI events of each model call, by the call's index.

    An event is matched by its response id, or else by its time.

    Args:
        events: The log records, in time order.
        spans: The spans of the model calls.
        response_ids: The response id of each of `spans`, if it has one.
    """
    indexes_by_id = {response_id: index for index, response_id in enumerate(response_ids) if response_id}
    indexes = sorted(range(len(spans)), key=lambda index: spans[index].start_ns)
    start_times = [spans[index].start_ns for index in indexes]
    events_by_index: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        if event.name not in MODEL_CALL_EVENT_NAMES:
            continue
        response_id = to_label(event.attributes.get("gen_ai.response.id"))
        if response_id in indexes_by_id:
            events_by_index[indexes_by_id[response_id]].append(event)
            continue
        position = bisect_right(start_times, event.time_ns)
        nearby_indexes = indexes[max(0, position - MAX_CONCURRENT_CALLS) : position + 1]
        if candidates := [index for index in nearby_indexes if not (response_id and response_ids[index])]:
            events_by_index[min(candidates, key=lambda index: _measure_distance(event, spans[index]))].append(event)
    return events_by_index


def _measure_distance(event: Event, span: Span) -> tuple[bool, int]:
    """Rank spans that contain the event first. A prompt is logged near the start, and a reply near the end."""
    is_prompt = event.name.endswith(".message") or "gen_ai.input.messages" in event.attributes
    is_reply = not is_prompt or "gen_ai.output.messages" in event.attributes
    if is_reply:
        return not span.start_ns < event.time_ns <= span.end_ns, abs(event.time_ns - span.end_ns)
    return not span.start_ns <= event.time_ns < span.end_ns, abs(event.time_ns - span.start_ns)
