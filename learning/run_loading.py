"""How background jobs get whole runs. The loader is passed in, because run assembly is in a higher layer."""

from collections.abc import Callable, Iterator, Sequence

from tracesieve.schemas.summary import StoredRun

LoadRuns = Callable[[Sequence[str]], Iterator[StoredRun]]
"""Loads the stored runs with these trace ids, omitting those that are gone."""
