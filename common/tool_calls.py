"""Parses, normalizes and formats the arguments of tool calls."""

import json
from typing import Any

from tracesieve.common.errors import UserError


def apply_argument_defaults(arguments: dict[str, Any], parameters: dict[str, Any] | None) -> dict[str, Any]:
    """Return the arguments with a default value added for each omitted one.

    Args:
        arguments: The arguments of a tool call.
        parameters: The JSON Schema of the tool's arguments, which declares the defaults.
    """
    properties = (parameters or {}).get("properties")
    if not isinstance(properties, dict):
        return arguments
    defaults = {name: schema.get("default") for name, schema in properties.items() if isinstance(schema, dict)}
    return arguments | {name: value for name, value in defaults.items() if value is not None and name not in arguments}


def format_call(name: str, arguments: dict[str, Any]) -> str:
    """Format a tool call as `get_order(order_id="A-1")`."""
    argument_list = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
    return f"{name}({argument_list})"


def parse_call(text: str) -> dict[str, Any]:
    """Parse `update_order` or `update_order {"status": "cancelled"}` into a dict with `name` and `arguments`."""
    name, opening_brace, remainder = text.partition("{")
    try:
        arguments = json.loads(opening_brace + remainder) if opening_brace else {}
    except ValueError:
        arguments = None
    if arguments is None or len(name.split()) != 1 or "(" in name or "," in name:
        raise UserError("""write each call as NAME, or as 'NAME {"argument": "value"}' with JSON after the name.""")
    return {"name": name.strip(), "arguments": arguments}
