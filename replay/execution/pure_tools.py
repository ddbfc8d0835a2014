"""Answers calls to a calculator or a scratchpad. They read no state, and two agents rarely make the same call."""

import ast
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from tracesieve.schemas.fixture import Response
from tracesieve.scorers.effects.tool_names import split_tool_name
from tracesieve.scorers.word_lists import load_word_lists

MAX_EXPRESSION_CHARACTERS = 500
# Enough for any amount, and few enough to drop the error of binary floating point.
SIGNIFICANT_DIGITS = 12
# A recorded result may be rounded to cents.
ROUNDING_TOLERANCE = 0.0051
_WORD_LISTS = {name: frozenset(words) for name, words in load_word_lists(__file__).items()}
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def compute_result(tool_name: str, arguments: dict[str, Any], responses: Sequence[Response]) -> Any:
    """Return the result of a call to a calculator or a scratchpad, or None if it is neither.

    Args:
        tool_name: The tool's name.
        arguments: The arguments of the call.
        responses: The tool's recorded responses. They supply the result's shape, and must be what arithmetic gives.
    """
    if "".join(split_tool_name(tool_name)) in _WORD_LISTS["scratchpad_names"]:
        return ""
    if (value := _evaluate_call(tool_name, arguments)) is None:
        return None
    result: Any = str(value)
    for response in responses:
        if not response.error and (recorded_value := _evaluate_call(tool_name, response.arguments)) is not None:
            result = _replace_value(response.result, recorded_value, value)
            if result is None:
                return None
    return result


def _evaluate_call(tool_name: str, arguments: dict[str, Any]) -> float | None:
    words = set(split_tool_name(tool_name))
    if len(arguments) != 1 or words.isdisjoint(_WORD_LISTS["calculator_words"]):
        return None
    ((name, expression),) = arguments.items()
    is_expression = name in _WORD_LISTS["expression_arguments"] or words <= _WORD_LISTS["calculator_words"]
    if not is_expression or not isinstance(expression, str) or len(expression) > MAX_EXPRESSION_CHARACTERS:
        return None
    try:
        value = _evaluate_node(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ValueError, ArithmeticError, RecursionError):
        return None
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}") if math.isfinite(value) else None


def _evaluate_node(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate_node(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate_node(left), _evaluate_node(right))
    raise ValueError(f"{type(node).__name__} is not an arithmetic operation")


def _replace_value(result: Any, recorded_value: float, value: float) -> Any:
    """Return `result` with `value` in place of `recorded_value`, or None if it holds anything else."""
    if isinstance(result, dict) and len(result) == 1:
        ((name, member),) = result.items()
        replacement = _replace_value(member, recorded_value, value)
        return None if replacement is None else {name: replacement}
    try:
        is_equal = math.isclose(float(result), recorded_value, abs_tol=ROUNDING_TOLERANCE)
    except (TypeError, ValueError, OverflowError):
        return None
    return (str(value) if isinstance(result, str) else value) if is_equal else None
