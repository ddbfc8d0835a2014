"""Builds the charts of the judges page."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from tracesieve.common.text import format_count
from tracesieve.presentation.charts import Chart, ChartCategory, ChartSeries, build_bar_chart, build_line_chart
from tracesieve.presentation.formatting import format_dollars, format_percent
from tracesieve.schemas.calibration import Calibration

SPEND_CHART_DAYS = 14


def build_agreement_chart(calibration: Calibration) -> Chart | None:
    """Plot a judge's agreement with reviewers in each successive group of labels, if there are at least two."""
    rates = calibration.agreement_history
    if len(rates) < 2:
        return None
    categories = [ChartCategory(f"group {number}", str(rate)) for number, rate in enumerate(rates, 1)]
    series = ChartSeries([rate.rate for rate in rates], intervals=[(rate.low, rate.high) for rate in rates])
    return build_line_chart(categories, [series], format_percent)


def build_spend_chart(spend_by_day: Mapping[str, tuple[float, int]]) -> Chart:
    """Plot the cost of each of the last `SPEND_CHART_DAYS` days.

    Args:
        spend_by_day: The cost in dollars and the number of calls, by UTC date in ISO format.
    """
    today = datetime.now(UTC).date()
    categories = []
    costs = []
    for days_ago in reversed(range(SPEND_CHART_DAYS)):
        day = today - timedelta(days=days_ago)
        cost, call_count = spend_by_day.get(day.isoformat(), (None, 0))
        tooltip = "" if cost is None else f"{day}: {format_dollars(cost)}, {format_count(call_count, 'call')}"
        categories.append(ChartCategory(f"{day:%b %d}", tooltip))
        costs.append(cost)
    return build_bar_chart(categories, [ChartSeries(costs)], format_dollars)
