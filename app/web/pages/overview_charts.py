"""Builds the overview page's charts. Each time bucket links to the list of its runs."""

from collections.abc import Callable
from typing import Any

from tracesieve.common.text import format_count
from tracesieve.presentation.charts import (
    Chart,
    ChartCategory,
    ChartSeries,
    build_bar_chart,
    build_line_chart,
    lay_out_markers,
)
from tracesieve.presentation.environment import build_url
from tracesieve.presentation.formatting import (
    ISO_8601_FORMAT,
    choose_time_label_format,
    format_compact_number,
    format_dollars,
    format_duration,
    format_percent,
    format_timestamp,
)
from tracesieve.services.overview import Overview, OverviewQuery, RunStatistics

MAX_RELEASE_MARKERS = 30


def build_overview_charts(overview: Overview, query: OverviewQuery, filters: dict[str, Any]) -> dict[str, Chart]:
    """Return the charts by name, or an empty dict if there are no runs.

    Args:
        overview: The statistics to plot.
        query: The query that produced `overview`.
        filters: The query parameters that links to the trace list preserve.
    """
    if not overview.series:
        return {}
    charts = {
        "failures": _build_failure_chart(overview, query, filters),
        "runs": _build_run_count_chart(overview, filters),
        "latency": _build_latency_chart(overview, query, filters),
        "cost": _build_cost_chart(overview, filters),
    }
    range_ns = _get_range_ns(overview)
    releases = overview.releases[-MAX_RELEASE_MARKERS:]
    markers = lay_out_markers(
        [((release.first_ns - overview.start_ns) / range_ns, release.version) for release in releases]
    )
    for chart in charts.values():
        chart.markers = markers
    return charts


def _build_failure_chart(overview: Overview, query: OverviewQuery, filters: dict[str, Any]) -> Chart:
    failure_filters = {"scorer": query.scorer, "verdict": "fail"} if query.scorer else {"flagged": "true"}
    categories = _build_categories(
        overview, lambda point: str(point.failures), filters | failure_filters | {"finished": "true"}
    )
    all_series = _build_series(overview, lambda point: point.failures.rate)
    for series, time_series in zip(all_series, overview.series, strict=True):
        series.intervals = [
            (point.failures.low, point.failures.high) if point else None for point in time_series.points
        ]
        if not query.by:
            series.color_class = "failure"
    return build_line_chart(categories, all_series, format_percent)


def _build_run_count_chart(overview: Overview, filters: dict[str, Any]) -> Chart:
    categories = _build_categories(overview, lambda point: format_count(point.runs, "run"), filters)
    all_series = _build_series(overview, lambda point: point.runs)
    return build_bar_chart(categories, all_series, format_compact_number, integer_ticks=True)


def _build_latency_chart(overview: Overview, query: OverviewQuery, filters: dict[str, Any]) -> Chart:
    categories = _build_categories(overview, _describe_latency, filters | {"sort": "slowest"})
    all_series = _build_series(overview, lambda point: point.median_seconds)
    if not query.by:
        all_series += _build_series(overview, lambda point: point.p95_seconds, is_dashed=True)
    return build_line_chart(categories, all_series, format_duration)


def _build_cost_chart(overview: Overview, filters: dict[str, Any]) -> Chart:
    categories = _build_categories(overview, lambda point: format_dollars(point.cost), filters | {"sort": "costliest"})
    return build_bar_chart(categories, _build_series(overview, lambda point: point.cost), format_dollars)


def _build_series(
    overview: Overview, get_value: Callable[[RunStatistics], float | None], *, is_dashed: bool = False
) -> list[ChartSeries]:
    return [
        ChartSeries(
            [get_value(point) if point else None for point in time_series.points],
            color_class=f"series{index}",
            is_dashed=is_dashed,
        )
        for index, time_series in enumerate(overview.series)
    ]


def _build_categories(
    overview: Overview, describe_point: Callable[[RunStatistics], str], filters: dict[str, Any]
) -> list[ChartCategory]:
    """Return one category per time bucket, with a tooltip line for each series that has runs in the bucket."""
    label_format = choose_time_label_format(overview.bucket_ns, _get_range_ns(overview))
    categories = []
    last_index = len(overview.series[0].points) - 1
    for index in range(last_index + 1):
        start_ns = overview.start_ns + index * overview.bucket_ns
        descriptions = [
            f"{series.name}: {describe_point(point)}" if series.name else describe_point(point)
            for series in overview.series
            if (point := series.points[index])
        ]
        # The first and last buckets may extend beyond the selected period.
        period = {
            "since": format_timestamp(start_ns, ISO_8601_FORMAT) if index else None,
            "until": format_timestamp(start_ns + overview.bucket_ns, ISO_8601_FORMAT) if index < last_index else None,
        }
        url = (
            build_url("/traces", filters, {name: value for name, value in period.items() if value})
            if descriptions
            else ""
        )
        tooltip = "\n".join([f"{format_timestamp(start_ns)} UTC", *descriptions])
        categories.append(ChartCategory(format_timestamp(start_ns, label_format), tooltip, url))
    return categories


def _get_range_ns(overview: Overview) -> int:
    return len(overview.series[0].points) * overview.bucket_ns


def _describe_latency(point: RunStatistics) -> str:
    return f"median {format_duration(point.median_seconds)}, p95 {format_duration(point.p95_seconds)}"
