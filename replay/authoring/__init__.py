"""Creates fixtures from stored runs."""

from tracesieve.replay.authoring.deduplication import group_duplicate_runs
from tracesieve.replay.authoring.fixture_builder import FixtureBuilder
from tracesieve.replay.authoring.related_reads import compute_request_overlap, extract_customer_pseudonyms

__all__ = ["FixtureBuilder", "compute_request_overlap", "extract_customer_pseudonyms", "group_duplicate_runs"]
