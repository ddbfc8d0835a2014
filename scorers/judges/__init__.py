"""Judges: scorers that call a model to grade a run against a rubric."""
