"""Reduces a run's failed scores to findings, one for each fault, and assigns each finding to an issue."""

from tracesieve.collector.evaluation.issues.matcher import IssueMatcher

__all__ = ["IssueMatcher"]
