"""Builds the chart of the issue page."""

from tracesieve.presentation.charts import Chart, ChartCategory, ChartSeries, build_bar_chart
from tracesieve.presentation.formatting import (
    choose_time_label_format,
    format_compact_number,
    format_count,
    format_timestamp,
)
from tracesieve.schemas.issue import Issue


def build_trend_chart(issue: Issue) -> Chart:
    """Return the issue's run counts over time."""
    label_format = choose_time_label_format(issue.trend_bucket_ns, issue.trend_bucket_ns * len(issue.trend))
    categories = []
    for index, run_count in enumerate(issue.trend):
        start_ns = issue.trend_start_ns + index * issue.trend_bucket_ns
        tooltip = f"From {format_timestamp(start_ns)} UTC: {format_count(run_count, 'run')}"
        categories.append(ChartCategory(format_timestamp(start_ns, label_format), tooltip))
    series = ChartSeries(list(issue.trend), color_class="failure")
    return build_bar_chart(categories, [series], format_compact_number, integer_ticks=True)
