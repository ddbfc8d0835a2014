"""Builds, validates and deduplicates fixtures from stored runs."""

from collections.abc import Sequence
from functools import partial

from tracesieve.common.errors import UserError
from tracesieve.common.tool_calls import parse_call
from tracesieve.replay.authoring import FixtureBuilder, group_duplicate_runs
from tracesieve.replay.fixtures.editing import add_outcome
from tracesieve.schemas.fixture_draft import FixtureDraft, FixtureDraftOptions
from tracesieve.services.container import Services
from tracesieve.services.fixture_sources import FixtureSources
from tracesieve.services.traces import get_summaries, iter_runs


def build_draft(services: Services, trace_id: str, options: FixtureDraftOptions) -> FixtureDraft:
    """Build a sanitized fixture from a stored run. Nothing is stored."""
    return _create_fixture_builder(services, FixtureSources(services)).build_draft(trace_id, options)


def build_drafts(services: Services, requests: Sequence[tuple[str, FixtureDraftOptions]]) -> list[FixtureDraft]:
    """Build a draft for each trace id and its options, sharing the queries. An error becomes the draft's `problem`."""
    sources = FixtureSources(services)
    sources.preload_runs([trace_id for trace_id, _ in requests])
    builder = _create_fixture_builder(services, sources)
    drafts = []
    for trace_id, options in requests:
        try:
            drafts.append(builder.build_draft(trace_id, options))
        except UserError as error:
            drafts.append(FixtureDraft(problem=str(error)))
    return drafts


def validate_draft(services: Services, trace_id: str, fixture_yaml: str) -> FixtureDraft:
    """Check that an edited fixture is valid, has no personal data, and gives the recorded run the same verdict."""
    return _create_fixture_builder(services, FixtureSources(services)).validate_draft(trace_id, fixture_yaml)


def apply_outcome(fixture_yaml: str, fact_lines: str, write_lines: str) -> str:
    """Return `fixture_yaml` with the outcome that a reviewer stated.

    Args:
        fixture_yaml: The fixture in the editor.
        fact_lines: One fact on each line.
        write_lines: One call on each line, as `NAME` or `NAME {"argument": "value"}`.

    Raises:
        UserError: The fixture or a call is malformed.
    """
    facts = [line.strip() for line in fact_lines.splitlines() if line.strip()]
    writes = [parse_call(line) for line in write_lines.splitlines() if line.strip()]
    return add_outcome(fixture_yaml, facts, writes) if facts or writes else fixture_yaml


def group_duplicate_traces(services: Services, trace_ids: list[str]) -> list[list[str]]:
    """Return the trace ids in one group for each issue."""
    return group_duplicate_runs(trace_ids, get_summaries(services, trace_ids), partial(iter_runs, services))


def _create_fixture_builder(services: Services, sources: FixtureSources) -> FixtureBuilder:
    return FixtureBuilder(
        services.config, services.scorers, services.redactor, sources.load_scored_run, sources.find_related_runs
    )
