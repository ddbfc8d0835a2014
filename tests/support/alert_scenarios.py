"""Streams of run summaries with no real change between versions, on which any alert is a false alarm."""

from collections.abc import Iterator, Mapping, Sequence

from tests.support.simulated_traffic import CHECK_FAILURE_RATES, TOOL_CALL_RATES, TrafficGenerator
from tracesieve.schemas.summary import TraceSummary

ONE_FAMILY = ["support"]
FOUR_FAMILIES = ["orders", "refunds", "returns", "billing"]
RUNS_PER_VERSION = 5000
TURNS_PER_SESSION = 10


def generate_unchanged_versions(traffic: TrafficGenerator, families: Sequence[str]) -> Iterator[TraceSummary]:
    """Yield independent runs of version 1 and then of version 2, with the same rates."""
    yield from traffic.generate_runs(RUNS_PER_VERSION, "1", families)
    yield from traffic.generate_runs(RUNS_PER_VERSION, "2", families)


def generate_conversations(traffic: TrafficGenerator) -> Iterator[TraceSummary]:
    """Yield sessions of ten turns. Within a session, failures and tool calls have a correlation of 0.5."""
    sessions_per_version = RUNS_PER_VERSION // TURNS_PER_SESSION
    for session_index in range(2 * sessions_per_version):
        version = "1" if session_index < sessions_per_version else "2"
        failure_rates = _draw_session_rates(traffic, CHECK_FAILURE_RATES)
        call_rates = _draw_session_rates(traffic, TOOL_CALL_RATES)
        for _ in range(TURNS_PER_SESSION):
            summary = traffic.generate_run(version, rates=failure_rates, tools=call_rates)
            summary.session_id = str(session_index)
            yield summary


def _draw_session_rates(traffic: TrafficGenerator, mean_rates: Mapping[str, float]) -> dict[str, float]:
    return {name: traffic.random.betavariate(mean, 1 - mean) for name, mean in mean_rates.items()}
