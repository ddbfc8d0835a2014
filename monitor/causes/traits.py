"""Finds what failing runs have in common that passing runs do not."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tracesieve.schemas.causes import SharedTrait, TraitKind
from tracesieve.schemas.summary import TraceSummary
from tracesieve.stats.contingency import compute_enrichment_p_value

FALSE_DISCOVERY_PROBABILITY = 0.01
MAX_TRAITS = 8
_MIN_RATE_DIFFERENCE = 0.15
_MIN_FAILING_COUNT = 3

_Trait = tuple[TraitKind, str]


def find_shared_traits(failing_runs: Sequence[TraceSummary], passing_runs: Sequence[TraceSummary]) -> list[SharedTrait]:
    """Return the traits that are more frequent in `failing_runs` beyond chance, the most distinctive first.

    With a Bonferroni correction, groups that do not differ yield any trait with `FALSE_DISCOVERY_PROBABILITY` at most.
    The turns of a session are not independent, so only one run of each is counted. A topic's value is its id.
    """
    # An id that never changes does not identify a conversation.
    if len({run.session_id for run in (*failing_runs, *passing_runs)}) > 1:
        failing_runs = _keep_one_per_session(failing_runs)
        failing_sessions = {run.session_id for run in failing_runs} - {None}
        passing_runs = [run for run in _keep_one_per_session(passing_runs) if run.session_id not in failing_sessions]
    if not failing_runs or not passing_runs:
        return []
    failing_counts = Counter(trait for run in failing_runs for trait in _list_traits(run))
    passing_counts = Counter(trait for run in passing_runs for trait in _list_traits(run))
    test_count = sum(count >= _MIN_FAILING_COUNT for count in (failing_counts + passing_counts).values())
    traits = []
    for (kind, value), failing_count in failing_counts.items():
        counts = failing_count, len(failing_runs), passing_counts[kind, value], len(passing_runs)
        trait = SharedTrait(kind, value, *counts)
        is_large = failing_count >= _MIN_FAILING_COUNT and _compute_rate_difference(trait) >= _MIN_RATE_DIFFERENCE
        if is_large and compute_enrichment_p_value(*counts) * test_count <= FALSE_DISCOVERY_PROBABILITY:
            traits.append(trait)
    return sorted(traits, key=lambda trait: (-_compute_rate_difference(trait), trait.kind, trait.value))[:MAX_TRAITS]


def _keep_one_per_session(runs: Sequence[TraceSummary]) -> list[TraceSummary]:
    return list({run.session_id or run.trace_id: run for run in reversed(runs)}.values())


def _compute_rate_difference(trait: SharedTrait) -> float:
    return trait.failing_count / trait.failing_total - trait.passing_count / trait.passing_total


def _list_traits(run: TraceSummary) -> Iterable[_Trait]:
    traits: list[tuple[TraitKind, str | None]] = [
        ("topic", run.topic),
        ("model", run.versions.get("model")),
        ("version", run.version),
    ]
    traits += [("tool", tool) for tool in run.tools]
    traits += [("attribute", f"{key} = {value}") for key, value in run.attributes.items()]
    errors = dict.fromkeys(run.failed_tools, "failed") | {item.tool: item.error for item in run.findings if item.error}
    traits += [("error", f"{tool}: {error}") for tool, error in errors.items()]
    return {(kind, value) for kind, value in traits if value}
