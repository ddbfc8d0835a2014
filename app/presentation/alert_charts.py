"""Builds the chart of the alert detail page."""

from tracesieve.common.text import format_count
from tracesieve.common.time_units import NS_PER_MINUTE
from tracesieve.presentation.charts import (
    Chart,
    ChartCategory,
    ChartSeries,
    ValueFormatter,
    build_bar_chart,
    build_line_chart,
)
from tracesieve.presentation.formatting import (
    format_compact_number,
    format_dollars,
    format_duration,
    format_number,
    format_percent,
    format_timestamp,
)
from tracesieve.schemas.alert import Alert

HISTOGRAM_BIN_COUNT = 30
_FORMATTERS_BY_UNIT: dict[str, ValueFormatter] = {
    "rate": format_percent,
    "seconds": format_duration,
    "dollars": format_dollars,
}


def build_alert_chart(alert: Alert) -> Chart | None:
    """Return the chart of the monitored quantity, or None if it has too few points."""
    if len(alert.history) < 2:
        return None
    if alert.kind == "critical":
        return _build_failure_histogram(alert)

    measurement = alert.after or alert.before
    format_value = _FORMATTERS_BY_UNIT[measurement.unit] if measurement else format_compact_number
    categories = []
    for point in alert.history:
        tooltip = (
            f"After {format_count(point.runs, alert.counted.removesuffix('s'))}, {format_timestamp(point.time_ns)} UTC"
        )
        categories.append(ChartCategory(format_number(point.runs), f"{tooltip}: {format_value(point.value)}"))
    value_series = ChartSeries([point.value for point in alert.history], color_class="failure")
    baseline = (alert.before.value, "before") if alert.before else None
    return build_line_chart(categories, [value_series], format_value, reference_line=baseline)


def _build_failure_histogram(alert: Alert) -> Chart | None:
    """Bin the history's cumulative failure counts by time. Return None if all failures are in the first bin."""
    times_ns = [point.time_ns for point in alert.history]
    start_ns = min(times_ns) // NS_PER_MINUTE * NS_PER_MINUTE
    bin_width_ns = ((max(times_ns) - start_ns) // (HISTOGRAM_BIN_COUNT * NS_PER_MINUTE) + 1) * NS_PER_MINUTE
    counts = [0.0] * HISTOGRAM_BIN_COUNT
    cumulative_count = 0.0
    for point in alert.history:
        counts[(point.time_ns - start_ns) // bin_width_ns] += point.value - cumulative_count
        cumulative_count = point.value
    if counts[0] == cumulative_count:
        return None
    categories = []
    for index, count in enumerate(counts):
        label = format_timestamp(start_ns + index * bin_width_ns, "%b %d %H:%M")
        categories.append(ChartCategory(label, f"{label} UTC: {count:,.0f}"))
    series = ChartSeries(counts, color_class="failure")
    return build_bar_chart(categories, [series], format_compact_number, integer_ticks=True)
