"""Applies the critical must-not checks to traces that are still arriving, so that a violation alerts at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tracesieve.collector.assembly import add_derived_spans, assemble_run
from tracesieve.collector.evaluation.fault_isolation import process_isolated
from tracesieve.schemas.config.attributes import AttributesConfig
from tracesieve.schemas.span import Trace
from tracesieve.scorers import ScorerSet
from tracesieve.store import Store
from tracesieve.store.queries.scoring import read_trace_fragment


@dataclass(slots=True)
class ScanResult:
    """`has_new_violation` means that a check fails, and that the trace's summary does not say so yet."""

    trace_id: str
    span_count: int
    has_new_violation: bool


class ViolationScanner:
    """Looks for violations without storing anything. A trace that cannot be read is left to scoring, which reports it.

    Args:
        store: Provides the records and the summaries.
        scorers: The configured scorers, of which only the critical must-not checks run.
        attributes_config: Names the attributes that identify a run, which the checks' filters match on.
    """

    def __init__(self, store: Store, scorers: ScorerSet, attributes_config: AttributesConfig) -> None:
        self._store = store
        self._scorers = scorers
        self._attributes_config = attributes_config

    @property
    def check_names(self) -> set[str]:
        return {check.name for check in self._scorers.checks if check.must_not and check.severity == "critical"}

    def scan_traces(self, trace_ids: Sequence[str]) -> list[ScanResult]:
        """Scan everything that has arrived for each of `trace_ids`."""

        def scan_batch(batch_ids: Sequence[str]) -> list[ScanResult]:
            traces = self._store.records.read_traces(batch_ids, is_size_limited=True)
            return [self._scan_trace(records.trace) for records in traces]

        return process_isolated(trace_ids, scan_batch, lambda trace_id, error: [])

    def scan_fragments(self, since_ns_by_trace: Mapping[str, int]) -> list[ScanResult]:
        """Scan only the spans that each trace received from the given time on. They lack the earlier context."""

        def scan_batch(batch_ids: Sequence[str]) -> list[ScanResult]:
            return [
                self._scan_trace(read_trace_fragment(self._store, trace_id, since_ns_by_trace[trace_id]), True)
                for trace_id in batch_ids
            ]

        return process_isolated(list(since_ns_by_trace), scan_batch, lambda trace_id, error: [])

    def _scan_trace(self, trace: Trace, is_fragment: bool = False) -> ScanResult:
        trace = add_derived_spans(trace)
        run = assemble_run(trace, self._attributes_config)
        if is_fragment and (summary := self._store.runs.get_summaries([trace.trace_id]).get(trace.trace_id)):
            run.service, run.family, run.version = summary.service, summary.family, summary.version
        scores = self._scorers.run_checks(run, self.check_names) if run.is_agent_run else []
        failed_names = {score.scorer for score in scores if score.verdict == "fail"}
        if failed_names and (summary := self._store.runs.get_summaries([trace.trace_id]).get(trace.trace_id)):
            failed_names -= {score.scorer for score in summary.scores if score.verdict == "fail"}
        return ScanResult(trace.trace_id, len(trace.spans), bool(failed_names))
