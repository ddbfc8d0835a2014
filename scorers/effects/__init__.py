"""Classifies the effect of a tool call. Checks, fixtures and replay share this classifier."""

from tracesieve.scorers.effects.classifier import classify_call
from tracesieve.scorers.effects.model import Effect, EffectKind, Operation
from tracesieve.scorers.effects.scripts import Script, find_script
from tracesieve.scorers.effects.shell_parser import Redirection, ShellCommand, parse_shell
from tracesieve.scorers.effects.sql import parse_sql

__all__ = [
    "Effect",
    "EffectKind",
    "Operation",
    "Redirection",
    "Script",
    "ShellCommand",
    "classify_call",
    "find_script",
    "parse_shell",
    "parse_sql",
]
