"""Assembles the spans and log records of a trace into a framework-independent `Run`."""

from tracesieve.collector.assembly.evaluations import build_evaluation_score
from tracesieve.collector.assembly.event_spans import add_derived_spans
from tracesieve.collector.assembly.run import assemble_run

__all__ = ["add_derived_spans", "assemble_run", "build_evaluation_score"]
