"""The Jinja environment, with its filters and globals."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tracesieve.common.text import format_count
from tracesieve.presentation import formatting
from tracesieve.presentation.markup import ContentRenderer, render_lang_attribute
from tracesieve.schemas.trace_query import NO_VALUE

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
STATIC_DIRECTORY = Path(__file__).parent / "static"


def render_template(template_name: str, **context: Any) -> str:
    """Render a template. `context` may override `renderer`, which defaults to a `ContentRenderer` without texts."""
    return _get_environment().get_template(template_name).render({"renderer": ContentRenderer(), **context})


def build_url(path: str, *parameter_sets: dict[str, Any], **overrides: Any) -> str:
    """Append a query string to `path`.

    Args:
        path: The URL's path.
        *parameter_sets: Query parameters. A later set overrides an earlier one.
        **overrides: Parameters that override all sets. A parameter whose final value is None or "" is omitted.
    """
    parameters: dict[str, Any] = {}
    for parameter_set in (*parameter_sets, overrides):
        parameters.update(parameter_set)
    query_string = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query_string}" if query_string else path


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        format_compact_number=formatting.format_compact_number,
        format_count=format_count,
        format_dollars=formatting.format_dollars,
        format_duration=formatting.format_duration,
        format_identifier=formatting.format_identifier,
        format_number=formatting.format_number,
        format_percent=formatting.format_percent,
        format_period=formatting.format_period,
        format_relative_time=formatting.format_relative_time,
        format_timestamp=formatting.format_timestamp,
        render_lang_attribute=render_lang_attribute,
    )
    environment.globals.update(build_url=build_url, NO_VALUE=NO_VALUE)
    return environment
