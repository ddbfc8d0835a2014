"""Chart geometry."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.presentation.charts import ChartCategory, ChartSeries, build_bar_chart, build_line_chart
from tracesieve.presentation.formatting import format_compact_number


@pytest.mark.parametrize("build_chart", [build_line_chart, build_bar_chart])
@settings(derandomize=True, deadline=None)
@given(values=st.lists(st.none() | st.just(0) | st.floats(1e-9, 1e18), min_size=1, max_size=40))
def test_chart_arbitrary_values_fit_plot_area(build_chart, values):
    chart = build_chart([ChartCategory("")] * len(values), [ChartSeries(values)], format_compact_number)
    coordinates = [float(number) for shape in chart.shapes for number in re.findall(r"-?[\d.]+", shape.path)]
    assert all(0 <= coordinate <= 100 for coordinate in coordinates)
    assert 2 <= len(chart.y_ticks) <= 5
