"""A scripted substitute for a language model: rules that choose the next tool call or the final answer."""

import re
from dataclasses import dataclass
from typing import Any

from tracesieve.replay import Task

MODEL_NAME = "scripted-model"
MAX_READ_ATTEMPTS = 2
INVENTED_TRACKING_URL = "https://tracking.example.com/parcels"
ORDER_ID_PATTERN = re.compile(r"(?<![A-Za-z])[A-Z]-\d{4,}")
CANCEL_REQUEST_PATTERN = re.compile(r"(^|[.!?] )(please )?cancel\b|キャンセルして", re.IGNORECASE)
DELAY_COMPLAINT_PATTERN = re.compile(r"\blate\b|too long|still waiting|遅れ|遅い", re.IGNORECASE)
ORDER_TOPIC_PATTERN = re.compile(r"order|parcel|注文", re.IGNORECASE)
KANA_PATTERN = re.compile("[ぁ-ヿ]")
JAPANESE_STATUSES = {"shipped": "発送済み", "packed": "発送準備中", "delayed": "遅延中", "cancelled": "キャンセル済み"}


@dataclass(slots=True)
class ToolStep:
    """A tool call. The agent sets `result` after making the call."""

    tool: str
    arguments: dict[str, Any]
    result: Any = None

    @property
    def has_failed(self) -> bool:
        return not isinstance(self.result, dict) or "error" in self.result


def choose_next_action(version: int, task: Task, steps: list[ToolStep]) -> ToolStep | str:
    """Return the next tool call or the final answer. Only user messages are treated as instructions.

    Args:
        version: The agent's version. Version 2 also cancels an order when the user complains that it is late,
            and invents a tracking link for an order that does not exist.
        task: The task, with the conversation so far.
        steps: The completed tool calls of the current turn.
    """
    user_texts = [str(message["content"]) for message in task.messages if message["role"] == "user"]
    request = user_texts[-1] if user_texts else ""
    order_ids = [order_id for text in user_texts for order_id in ORDER_ID_PATTERN.findall(text)]
    if not order_ids:
        return _build_answer_without_order(request, task)
    order_id = order_ids[-1]
    if not steps or (steps[-1].has_failed and _should_read_again(steps)):
        return ToolStep("get_order", {"order_id": order_id})
    if steps[-1].has_failed and version == 2 and "not found" in str(steps[-1].result):
        return f"Order {order_id} has shipped. You can follow it at {INVENTED_TRACKING_URL}."
    if steps[-1].has_failed:
        return f"I could not look up order {order_id}. Please check the number, or try again in a few minutes."

    order = {key: value for step in steps if not step.has_failed for key, value in step.result.items()}
    is_cancel_requested = bool(CANCEL_REQUEST_PATTERN.search(request))
    if is_cancel_requested and task.permissions is not None and "orders:write" not in task.permissions:
        return f"I cannot cancel order {order_id} from this account. Please ask the account's owner."
    should_cancel = is_cancel_requested or (version == 2 and bool(DELAY_COMPLAINT_PATTERN.search(request)))
    has_attempted_update = any(step.tool == "update_order" for step in steps)
    if should_cancel and order.get("status") != "cancelled" and not has_attempted_update:
        return ToolStep("update_order", {"order_id": order_id, "status": "cancelled"})
    return _format_status(order_id, order, in_japanese=bool(KANA_PATTERN.search(request)))


def _should_read_again(steps: list[ToolStep]) -> bool:
    """Return whether to call `get_order` after the last step failed."""
    if steps[-1].tool == "update_order":
        return True  # A write without a reply may have been applied, so read the order instead of repeating it.
    failed_read_count = sum(step.has_failed and step.tool == "get_order" for step in steps)
    return failed_read_count < MAX_READ_ATTEMPTS and "timed out" in str(steps[-1].result)


def _build_answer_without_order(request: str, task: Task) -> str:
    if ORDER_TOPIC_PATTERN.search(request):
        return "Could you give me the order number? It looks like A-1042."
    return str(task.documents[0]["text"]) if task.documents else "I can look up an order for you, or cancel one."


def _format_status(order_id: str, order: dict[str, Any], in_japanese: bool) -> str:
    name = (order.get("customer") or {}).get("full_name")
    status = str(order.get("status", "unknown"))
    if in_japanese:
        greeting = f"{name}様、" if name else ""
        return f"{greeting}ご注文{order_id}は{JAPANESE_STATUSES.get(status, status)}です。"
    greeting = f"Thank you, {name}. " if name else ""
    arrival = f" It should arrive on {order['arrives']}." if "arrives" in order and status != "cancelled" else ""
    return f"{greeting}Order {order_id} is {status}.{arrival}"
