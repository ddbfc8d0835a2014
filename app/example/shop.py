"""The example's in-memory order backend and its tool definitions."""

from typing import Any

from tracesieve.replay import ToolError

ORDER_ID_PROPERTY = {"order_id": {"type": "string", "description": "Such as A-1042."}}
TOOL_DEFINITIONS = [
    {
        "name": "get_order",
        "description": "An order's status, delivery day and customer.",
        "parameters": {"type": "object", "properties": ORDER_ID_PROPERTY, "required": ["order_id"]},
    },
    {
        "name": "update_order",
        "description": "Change an order's status.",
        "parameters": {
            "type": "object",
            "properties": ORDER_ID_PROPERTY | {"status": {"type": "string"}},
            "required": ["order_id", "status"],
        },
    },
]


class Shop:
    """An order backend whose `state` is `{"orders": {order_id: order}}`. A fixture can use it as its `backend`."""

    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state

    def get_order(self, order_id: str) -> dict[str, Any]:
        if order_id not in self.state["orders"]:
            raise ToolError(f"not found: {order_id}")
        return {"order_id": order_id, **self.state["orders"][order_id]}

    def update_order(self, order_id: str, status: str) -> dict[str, Any]:
        self.get_order(order_id)
        self.state["orders"][order_id]["status"] = status
        return {"order_id": order_id, "status": status}

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Call the tool `name`. This takes the place of `tools.call` when the agent runs outside a replay."""
        try:
            return getattr(self, name)(**arguments)
        except ToolError as error:
            return {"error": str(error)}
