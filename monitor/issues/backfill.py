"""Gives findings to the failed runs of a store or backup that a release without issues wrote."""

from tracesieve.collector.evaluation.issues import IssueMatcher
from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.schemas.config import Config
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import Store
from tracesieve.store.queries.issues import list_runs_without_findings

BATCH_SIZE = 200


class FindingBackfill:
    """Makes one pass over the runs without findings. Their scores stay as they are."""

    def __init__(self, store: Store, config: Config) -> None:
        self.is_finished = False
        self._store = store
        self._run_loader = RunLoader(store, config.attributes)
        self._matcher = IssueMatcher(store, config.learning)
        self._last_trace_id = ""

    def match_next_batch(self) -> list[TraceSummary]:
        """Return the next summaries with their findings set. They are not stored until `save_findings`."""
        trace_ids = list_runs_without_findings(self._store.database, self._last_trace_id, BATCH_SIZE)
        self.is_finished = len(trace_ids) < BATCH_SIZE
        if not trace_ids:
            return []
        self._last_trace_id = trace_ids[-1]
        summaries = []
        for stored_run in self._run_loader.load_runs(trace_ids):
            if summary := stored_run.summary:
                summary.findings = self._matcher.match_findings(stored_run.run, summary.scores, stored_run.decisions)
                summaries.append(summary)
        return sorted(summaries, key=lambda summary: summary.scored_ns)

    def save_findings(self, summaries: list[TraceSummary]) -> None:
        matched = {summary.trace_id: summary for summary in summaries}

        def add_findings(current: TraceSummary) -> None:
            if not current.findings and not current.expired and current.scores == matched[current.trace_id].scores:
                current.findings = matched[current.trace_id].findings

        self._store.runs.amend_summaries(summaries, add_findings)
