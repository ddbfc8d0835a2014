"""Loads assembled runs, with their scores, from the store."""

from collections.abc import Iterator, Sequence

from tracesieve.collector.assembly import add_derived_spans, assemble_run
from tracesieve.schemas.config.attributes import AttributesConfig
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import StoredRun
from tracesieve.store import Store
from tracesieve.store.records import TraceRecords


class RunLoader:
    """Reads traces and assembles them into runs.

    Args:
        store: The store to read from.
        attributes_config: Names the attributes that identify a run's version, family, session and user.
    """

    def __init__(self, store: Store, attributes_config: AttributesConfig) -> None:
        self._store = store
        self._attributes_config = attributes_config

    def load_runs(self, trace_ids: Sequence[str]) -> Iterator[StoredRun]:
        """Yield the runs, scored or not, in no particular order. Expired traces and those without spans are skipped."""
        summaries = self._store.runs.get_summaries(trace_ids)
        since_ns = min(
            (summaries[trace_id].first_received_ns if trace_id in summaries else 0 for trace_id in trace_ids), default=0
        )
        for records in self._store.records.read_traces(trace_ids, since_ns):
            trace = add_derived_spans(records.trace)
            summary = summaries.get(trace.trace_id)
            if not trace.spans or (summary and summary.expired):
                continue
            run = assemble_run(trace, self._attributes_config)
            check_scores = [score for score in summary.scores if score.kind == "check"] if summary else []
            scores = merge_scores(check_scores, run, records)
            yield StoredRun(run, trace.spans, trace.logs, scores, records.decisions, summary)


def merge_scores(check_scores: list[Score], run: Run, records: TraceRecords) -> list[Score]:
    """Combine the scores of a run, keeping the latest score of each scorer.

    Args:
        check_scores: The results of the checks. Only an attached failure of the same check replaces one, which is how
            a later turn of a session blames this one.
        run: Provides the scores that arrived as OTLP evaluation events.
        records: Provides the scores from judges and from the API. A judge's score is included only if the trace has
            not changed since it was judged.
    """
    attached_scores = [item.score for item in records.scores if item.fingerprint in (None, records.fingerprint)]
    latest_scores = {(score.kind, score.scorer): score for score in [*run.outside_scores, *attached_scores]}
    if not latest_scores:
        return list(check_scores)
    scores = {(score.kind, score.scorer): score for score in check_scores}
    scores |= {key: score for key, score in latest_scores.items() if key not in scores or score.verdict == "fail"}
    return list(scores.values())
