"""The Python client of a tracesieve server."""

from tracesieve.client.client import Client
from tracesieve.client.inputs import DecisionInput, RunFilters, ScoreInput
from tracesieve.common.errors import UserError
from tracesieve.schemas.issue import Issue
from tracesieve.schemas.scored_run import ScoredRun

__all__ = ["Client", "DecisionInput", "Issue", "RunFilters", "ScoreInput", "ScoredRun", "UserError"]
