"""Computes chart geometry, which `chart.html` draws as SVG.

Coordinates are percentages of the plot area, with y = 0 at the top.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

ValueFormatter = Callable[[float], str]

MAX_X_TICK_COUNT = 5
MAX_Y_INTERVAL_COUNT = 4
MAX_BAR_HALF_WIDTH = 4
BAR_FILL_FRACTION = 0.76
SINGLE_POINT_BAND_HALF_WIDTH = 0.8
# The y axis covers only this fraction of the confidence intervals' upper bounds. A bucket with two runs has a bound
# of nearly 100%, which would flatten the rest of the chart.
VISIBLE_UPPER_BOUND_FRACTION = 0.8
MAX_MARKER_LABEL_LENGTH = 24
MARKER_LABEL_CHARACTER_WIDTH = 1.25
MARKER_LABEL_PADDING = 2
MAX_MARKER_LABEL_X = 108.0  # A label may extend into the plot's right margin.
_EPSILON = 1e-9


@dataclass(slots=True)
class ChartSeries:
    """One value per category, with None for a gap. `color_class` is a CSS class, and `intervals` are (low, high)."""

    values: Sequence[float | None]
    color_class: str = "series0"
    intervals: Sequence[tuple[float, float] | None] = ()
    is_dashed: bool = False


@dataclass(slots=True)
class ChartCategory:
    """One position on the x axis. If `url` is set, the category's column links to it."""

    label: str
    tooltip: str = ""
    url: str = ""


class ChartShape(NamedTuple):
    """An SVG path. `kind` is the CSS class that selects its style: line, dashed, dot, band or bar."""

    kind: str
    color_class: str
    path: str


class ChartMarker(NamedTuple):
    """A vertical line that marks an event."""

    x: float
    label: str
    is_label_visible: bool


@dataclass(slots=True)
class Chart:
    """Each tick, and the horizontal `reference_line`, is a pair of a coordinate and a label."""

    categories: Sequence[ChartCategory]
    y_ticks: list[tuple[float, str]]
    x_ticks: list[tuple[float, str]]
    shapes: list[ChartShape] = field(default_factory=list)
    markers: list[ChartMarker] = field(default_factory=list)
    reference_line: tuple[float, str] | None = None


class _YAxis:
    """An axis from 0 to a round number that covers `values`."""

    def __init__(self, values: Sequence[float], *, integer_ticks: bool = False) -> None:
        high = max(values, default=0) or 1
        step = math.ceil(_choose_round_step(high)) if integer_ticks else _choose_round_step(high)
        interval_count = max(1, math.ceil(high * (1 - 2 * _EPSILON) / step))
        self._tick_positions = [step * index for index in range(interval_count + 1)]

    def compute_y(self, value: float) -> float:
        """Return the coordinate of `value`, clamped to the plot."""
        return round(100 - 100 * min(1, max(0, value / self._tick_positions[-1])), 2)

    def build_ticks(self, format_value: ValueFormatter) -> list[tuple[float, str]]:
        return [(self.compute_y(value), format_value(value) if value else "0") for value in self._tick_positions]


def build_line_chart(
    categories: Sequence[ChartCategory],
    all_series: Sequence[ChartSeries],
    format_value: ValueFormatter,
    *,
    reference_line: tuple[float, str] | None = None,
) -> Chart:
    """Build a chart with one line per series, and a band for each series that has intervals.

    Args:
        categories: The positions on the x axis.
        all_series: The data. Each series has one value per category.
        format_value: Formats the labels of the y axis.
        reference_line: The value and the label of a horizontal line.
    """
    axis_values = [value for series in all_series for value in series.values if value is not None]
    upper_bounds = sorted(interval[1] for series in all_series for interval in series.intervals if interval)
    axis_values += upper_bounds[: math.ceil(VISIBLE_UPPER_BOUND_FRACTION * len(upper_bounds))]
    if reference_line:
        axis_values.append(reference_line[0])
    y_axis = _YAxis(axis_values)

    chart = Chart(categories, y_axis.build_ticks(format_value), _build_x_ticks(categories))
    if reference_line:
        reference_value, reference_label = reference_line
        chart.reference_line = (y_axis.compute_y(reference_value), reference_label)
    for series in all_series:
        for has_value, indexes in groupby(range(len(categories)), key=lambda index: series.values[index] is not None):
            if has_value:
                chart.shapes += _build_segment_shapes(series, list(indexes), len(categories), y_axis)
    chart.shapes.sort(key=lambda shape: shape.kind != "band")  # Draw bands first, behind the lines.
    return chart


def build_bar_chart(
    categories: Sequence[ChartCategory],
    all_series: Sequence[ChartSeries],
    format_value: ValueFormatter,
    *,
    integer_ticks: bool = False,
) -> Chart:
    """Build a chart with the series stacked in one bar per category.

    Args:
        categories: The positions on the x axis.
        all_series: The data. Each series has one value per category.
        format_value: Formats the labels of the y axis.
        integer_ticks: Whether the ticks of the y axis must be whole numbers.
    """
    category_count = len(categories)
    totals = [sum(series.values[index] or 0 for series in all_series) for index in range(category_count)]
    y_axis = _YAxis(totals, integer_ticks=integer_ticks)
    chart = Chart(categories, y_axis.build_ticks(format_value), _build_x_ticks(categories))
    half_width = min(MAX_BAR_HALF_WIDTH, 50 * BAR_FILL_FRACTION / category_count)
    stack_heights = [0.0] * category_count
    for series in all_series:
        path = ""
        for index, value in enumerate(series.values):
            if value:
                left = _compute_x(index, category_count) - half_width
                bottom = y_axis.compute_y(stack_heights[index])
                stack_heights[index] += value
                top = y_axis.compute_y(stack_heights[index])
                path += f"M{left:.2f} {bottom}V{top}h{2 * half_width:.2f}V{bottom}Z"
        chart.shapes.append(ChartShape("bar", series.color_class, path))
    return chart


def lay_out_markers(events: Sequence[tuple[float, str]]) -> list[ChartMarker]:
    """Position markers. Where labels would overlap, only the rightmost is visible.

    Args:
        events: Each marker's position, as a fraction of the x axis, and its label.
    """
    markers = []
    max_label_x = MAX_MARKER_LABEL_X
    for fraction, label in sorted(events, reverse=True):
        x = round(100 * fraction, 2)
        label_width = len(label[:MAX_MARKER_LABEL_LENGTH]) * MARKER_LABEL_CHARACTER_WIDTH + MARKER_LABEL_PADDING
        is_label_visible = x + label_width / 2 <= max_label_x
        if is_label_visible:
            max_label_x = x - label_width / 2
        markers.append(ChartMarker(x, label, is_label_visible))
    return markers


def _choose_round_step(max_value: float) -> float:
    """Return the smallest round step that reaches `max_value` in `MAX_Y_INTERVAL_COUNT` intervals."""
    magnitude = 10 ** math.floor(math.log10(max_value / MAX_Y_INTERVAL_COUNT))
    steps: list[float] = [magnitude * factor for factor in (1, 2, 2.5, 5, 10)]
    return next(step for step in steps if step * MAX_Y_INTERVAL_COUNT >= max_value * (1 - _EPSILON))


def _build_segment_shapes(
    series: ChartSeries, indexes: list[int], category_count: int, y_axis: _YAxis
) -> list[ChartShape]:
    """Return the line and band of consecutive points. A single point is a dot, and its band a narrow column."""
    kind = "dashed" if series.is_dashed else "line"
    if len(indexes) == 1:
        kind = "dot"
    if series.is_dashed:
        kind += " translucent"
    points = [(_compute_x(index, category_count), series.values[index] or 0) for index in indexes]
    # The zero-length "h0" gives a single point a stroke to draw.
    shapes = [ChartShape(kind, series.color_class, f"{_format_path(points, y_axis)}h0")]

    intervals = [
        (_compute_x(index, category_count), interval)
        for index in indexes
        if series.intervals and (interval := series.intervals[index])
    ]
    if len(intervals) == 1:
        center_x, bounds = intervals[0]
        half_width = SINGLE_POINT_BAND_HALF_WIDTH
        intervals = [(center_x - half_width, bounds), (center_x + half_width, bounds)]
    if intervals:
        outline = [(x, high) for x, (_, high) in intervals] + [(x, low) for x, (low, _) in reversed(intervals)]
        shapes.append(ChartShape("band", series.color_class, f"{_format_path(outline, y_axis)}Z"))
    return shapes


def _format_path(points: Sequence[tuple[float, float]], y_axis: _YAxis) -> str:
    """Return an SVG path through `points`, each of which is an x coordinate and a data value."""
    return "M" + "L".join(f"{x:.2f} {y_axis.compute_y(value)}" for x, value in points)


def _compute_x(index: int, category_count: int) -> float:
    return 100 * (index + 0.5) / category_count


def _build_x_ticks(categories: Sequence[ChartCategory]) -> list[tuple[float, str]]:
    category_count = len(categories)
    stride = math.ceil(category_count / MAX_X_TICK_COUNT)
    indexes = range(stride // 2, category_count, stride)
    return [(round(_compute_x(index, category_count), 2), categories[index].label) for index in indexes]
