"""Keeps the features of recently used runs, because loading a run costs ten times as much as predicting it."""

from collections.abc import Sequence
from typing import Protocol

from cachetools import LRUCache

from tracesieve.learning.predictor.features import RunFeatures, extract_features
from tracesieve.learning.run_loading import LoadRuns

MAX_CACHE_BYTES = 48 * 2**20
_ENTRY_OVERHEAD_BYTES = 600
# Bounds the memory of one read.
_MAX_SPANS_PER_LOAD = 3000


class RunVersion(Protocol):
    """Identifies the content of a run: spans are only ever added."""

    @property
    def trace_id(self) -> str: ...
    @property
    def span_count(self) -> int: ...


class FeatureCache:
    """Provides the features of stored runs, which `load_runs` loads on a cache miss."""

    def __init__(self, load_runs: LoadRuns) -> None:
        self._load_runs = load_runs
        self._cache: LRUCache[tuple[str, int], RunFeatures] = LRUCache(
            MAX_CACHE_BYTES, lambda features: _ENTRY_OVERHEAD_BYTES + sum(map(len, features))
        )

    def get_features(self, runs: Sequence[RunVersion]) -> dict[str, RunFeatures]:
        """Return the features of `runs` by trace id, without those that can no longer be loaded."""
        features: dict[str, RunFeatures] = {}
        batches: list[dict[str, int]] = [{}]
        for run in runs:
            if cached_features := self._cache.get((run.trace_id, run.span_count)):
                features[run.trace_id] = cached_features
                continue
            if sum(batches[-1].values()) + run.span_count > _MAX_SPANS_PER_LOAD:
                batches.append({})
            batches[-1][run.trace_id] = run.span_count
        for span_counts in filter(None, batches):
            for stored in self._load_runs(list(span_counts)):
                trace_id = stored.run.trace_id
                features[trace_id] = extract_features(stored.run, stored.scores)
                self._cache[trace_id, span_counts[trace_id]] = features[trace_id]
        return features
