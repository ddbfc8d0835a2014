"""Checks that limit a run's duration, token usage and cost."""

from pydantic import PositiveFloat, PositiveInt

from tracesieve.schemas.run import Run
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.result import Result, failed, not_applicable, passed


@scorer(stage="execution", must_not=True)
def check_latency(run: Run, *, max_seconds: PositiveFloat = 120) -> Result:
    """Check that the run's duration is within the limit.

    Args:
        max_seconds: The maximum duration.
    """
    return _compare_with_limit(run.duration_seconds if run.end_ns else None, max_seconds, "seconds")


@scorer(stage="execution", must_not=True)
def check_tokens(run: Run, *, max_tokens: PositiveInt) -> Result:
    """Check that the run's token usage is within the limit.

    Args:
        max_tokens: The maximum sum of input and output tokens.
    """
    token_counts = [count for count in (run.input_tokens, run.output_tokens) if count is not None]
    return _compare_with_limit(sum(token_counts) if token_counts else None, max_tokens, "tokens")


@scorer(stage="execution", must_not=True)
def check_cost(run: Run, *, max_dollars: PositiveFloat) -> Result:
    """Check that the cost of the run's model calls is within the limit.

    Args:
        max_dollars: The maximum cost in US dollars.
    """
    # One unknown price makes the total unknown, but the priced calls alone may exceed the limit.
    partial_cost = sum(call.cost or 0 for call in run.model_calls)
    cost = partial_cost if run.cost is None and partial_cost > max_dollars else run.cost
    return _compare_with_limit(cost, max_dollars, "dollars")


def _compare_with_limit(usage: float | None, limit: float, unit: str) -> Result:
    if usage is None:
        return not_applicable(f"The run does not say how many {unit} it took.")
    if usage > limit:
        return failed(f"Took {usage:,.7g} {unit}, over the limit of {limit:,.7g} (max_{unit}).", value=usage)
    return passed(f"Within {limit:,.7g} {unit}.", value=usage)
