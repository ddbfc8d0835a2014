"""Lets the checks of one run share what they derive from it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from tracesieve.schemas.run import Run

ParametersT = ParamSpec("ParametersT")
ResultT = TypeVar("ResultT")
# The cached results of each run, by the id of the run.
_cache: ContextVar[dict[int, dict[Any, Any]]] = ContextVar("run_cache")
_NO_CACHE: dict[int, dict[Any, Any]] = {}


@contextmanager
def open_run_cache(*runs: Run) -> Iterator[None]:
    """Enable `cache_per_run` for `runs`, which must not change inside the block."""
    token = _cache.set({id(run): {} for run in runs})
    try:
        yield
    finally:
        _cache.reset(token)


def cache_per_run(
    function: Callable[Concatenate[Run, ParametersT], ResultT],
) -> Callable[Concatenate[Run, ParametersT], ResultT]:
    """Cache `function` inside `open_run_cache`. Its arguments after the run are compared by identity."""

    @wraps(function)
    def call_cached(run: Run, /, *arguments: ParametersT.args, **options: ParametersT.kwargs) -> ResultT:
        results = _cache.get(_NO_CACHE).get(id(run))
        if results is None or options:
            return function(run, *arguments, **options)
        key = (function, *map(id, arguments)) if arguments else function
        if (entry := results.get(key)) is None:
            entry = results[key] = function(run, *arguments, **options), arguments  # The reference keeps ids unique.
        result: ResultT = entry[0]
        return result

    return call_cached
