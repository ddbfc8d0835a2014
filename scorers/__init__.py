"""Scorers grade a run and return a score. The same scorers grade production traces and replayed trials."""

from tracesieve.schemas.run import Message, Run, ToolCall
from tracesieve.scorers.base import Check, Scorer
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.effects.tool_names import is_handoff_tool
from tracesieve.scorers.factory import ScorerConfigError, build_scorers
from tracesieve.scorers.judges.client import JudgeClient
from tracesieve.scorers.judges.rubric import Judge
from tracesieve.scorers.matching import CallPattern
from tracesieve.scorers.registry import list_builtin_types
from tracesieve.scorers.result import Result, failed, not_applicable, passed
from tracesieve.scorers.scorer_set import ScorerExplanation, ScorerSet

__all__ = [
    "CallPattern",
    "Check",
    "Judge",
    "JudgeClient",
    "Message",
    "Result",
    "Run",
    "Scorer",
    "ScorerConfigError",
    "ScorerExplanation",
    "ScorerSet",
    "ToolCall",
    "build_scorers",
    "failed",
    "is_handoff_tool",
    "list_builtin_types",
    "not_applicable",
    "passed",
    "scorer",
]
