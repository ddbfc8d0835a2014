"""Offline evaluation of agents: fixtures, the trial runner, reports and the release gate.

This module exports the names that an agent under test or a fixture backend needs.
"""

from tracesieve.replay.errors import ProviderFault, ToolError
from tracesieve.replay.execution.environment import Reply
from tracesieve.replay.execution.task import Task
from tracesieve.replay.execution.tools import Tools

__all__ = ["ProviderFault", "Reply", "Task", "ToolError", "Tools"]
