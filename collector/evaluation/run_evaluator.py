"""Turns a trace's stored records into its summary. It uses no store, so that it can run in a worker process."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import repeat

from tracesieve.collector.assembly import add_derived_spans, assemble_run
from tracesieve.collector.evaluation.issues.findings import extract_findings
from tracesieve.collector.evaluation.rescoring import (
    can_reuse_checks,
    count_content_logs,
    list_late_scorers,
    record_late_spans,
    reuse_check_scores,
    withhold_passes_if_truncated,
)
from tracesieve.collector.evaluation.run_loader import merge_scores
from tracesieve.collector.evaluation.scoring_request import ScoringRequest
from tracesieve.collector.evaluation.summary_builder import build_summary, extract_search_words
from tracesieve.collector.sampling import Sampler
from tracesieve.learning.annotator import add_prediction
from tracesieve.schemas.config.attributes import AttributesConfig
from tracesieve.schemas.config.sampling import SamplingConfig
from tracesieve.schemas.predictor import Predictor
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score, ScoringState, format_versioned_name
from tracesieve.schemas.span import Trace
from tracesieve.schemas.summary import TraceState, TraceSummary
from tracesieve.scorers import Judge, ScorerSet
from tracesieve.store.records import Record, TraceRecords, decode_traces
from tracesieve.store.scrubbing import ScrubberFactory

RESPONSE_ID_ATTRIBUTE = "gen_ai.response.id"
# These bound the traces that are held in memory with their message histories expanded.
MAX_GROUP_TRACE_COUNT = 16
MAX_GROUP_CHARACTER_COUNT = 4_000_000


@dataclass(slots=True)
class EvaluationBatch:
    """Everything from the store that the evaluation of some traces needs.

    Attributes:
        records: The result of `RecordTable.read_records`.
        requests: The scoring request of each trace, by trace id.
        previous_summaries: The stored summary of each trace that has one.
        predictors: The failure predictors, by service and family.
        budget_factor: The current `Sampler.budget_factor`.
    """

    records: list[Record]
    requests: Mapping[str, ScoringRequest]
    previous_summaries: Mapping[str, TraceSummary]
    predictors: Mapping[tuple[str, str], Predictor]
    budget_factor: float


@dataclass(slots=True)
class Evaluation:
    """The result for one trace.

    Attributes:
        summary: Its findings have no issue yet, and it has no topic.
        search_text: The words by which search finds the run.
        scrubbed_records: See `TraceRecords`.
        response_scores: Evaluation events that identify a model response instead of a trace, with that response's id.
    """

    summary: TraceSummary
    search_text: str
    scrubbed_records: list[tuple[Record, str]]
    response_scores: list[tuple[str, Score]] = field(default_factory=list)


class RunEvaluator:
    """Assembles runs, and applies the checks, the predictor and the sampling policy.

    Args:
        scorers: The checks to run, and the judges for which a sampled run is queued.
        sampling_config: Decides whether a run is judged and kept.
        attributes_config: Names the attributes that identify a run's version, family, session and user.
        scrubber_factory: Removes the values that only some requests of a trace identified.
    """

    def __init__(
        self,
        scorers: ScorerSet,
        sampling_config: SamplingConfig,
        attributes_config: AttributesConfig,
        scrubber_factory: ScrubberFactory | None,
    ) -> None:
        self._scorers = scorers
        self._sampler = Sampler(sampling_config)
        self._attributes_config = attributes_config
        self._scrubber_factory = scrubber_factory

    def evaluate_batch(self, batch: EvaluationBatch) -> list[Evaluation]:
        self._sampler.budget_factor = batch.budget_factor
        evaluations: list[Evaluation] = []
        for traces in _group_traces(decode_traces(batch.records, self._scrubber_factory)):
            # Each step processes the whole group, while its code is in the CPU cache.
            for records in traces:
                records.trace = add_derived_spans(records.trace)
            runs = [assemble_run(records.trace, self._attributes_config) for records in traces]
            search_words = list(map(extract_search_words, runs))
            summaries = self._score_runs(runs, traces, batch)
            evaluations += map(self._build_evaluation, summaries, traces, search_words)
        return evaluations

    def _build_evaluation(self, summary: TraceSummary, records: TraceRecords, search_words: str) -> Evaluation:
        trace = records.trace
        # Erasure also finds a person in attributes and system prompts, so search must too.
        search_text = " ".join([search_words, *map(str.lower, records.identifier_pseudonyms)])
        response_scores = [
            (response_id, score)
            for log in (() if trace.spans else trace.logs)
            if isinstance(response_id := log.attributes.get(RESPONSE_ID_ATTRIBUTE), str)
            for score in assemble_run(Trace(log.trace_id, logs=[log]), self._attributes_config).outside_scores
        ]
        return Evaluation(summary, search_text, records.scrubbed_records, response_scores)

    def _score_runs(self, runs: list[Run], traces: list[TraceRecords], batch: EvaluationBatch) -> list[TraceSummary]:
        states = list(map(_determine_state, runs, traces, repeat(batch)))
        unchecked_runs = [
            run
            for run, records, state in zip(runs, traces, states, strict=True)
            if run.is_agent_run and _is_scorable(records, state) and not _has_reusable_checks(records, batch)
        ]
        new_scores = dict(zip(map(id, unchecked_runs), self._scorers.run_checks_in_batch(unchecked_runs), strict=True))
        return [
            self._score_run(run, records, state, new_scores.get(id(run), []), batch)
            for run, records, state in zip(runs, traces, states, strict=True)
        ]

    def _score_run(
        self, run: Run, records: TraceRecords, state: TraceState, check_scores: list[Score], batch: EvaluationBatch
    ) -> TraceSummary:
        request, previous = batch.requests[run.trace_id], batch.previous_summaries.get(run.trace_id)
        if not _is_scorable(records, state):
            return build_summary(run, records, state, [])

        scoring = ScoringState(count_content_logs(records.trace))
        may_queue_judges = True
        if previous and _has_reusable_checks(records, batch):
            check_scores = reuse_check_scores(previous, run, self._scorers, request)
            scoring.retry_count = previous.scoring.retry_count + request.is_retry
            # Feedback must not select a run for a new judge, which would bias the judge's rate.
            may_queue_judges = previous.awaits_judge or previous.fingerprint != records.fingerprint
        scores = merge_scores(withhold_passes_if_truncated(check_scores, records), run, records)
        summary = build_summary(run, records, state, scores)
        summary.scoring = scoring
        summary.findings = list(extract_findings(run, scores, records.decisions))
        add_prediction(summary, run, batch.predictors)
        previous_decision = previous.sampling if previous else None
        summary.sampling = self._sampler.decide(
            run,
            scores,
            reviewed=summary.reviewed,
            previous=previous_decision,
            failure_probability=summary.failure_probability,
        )

        pending_judges = []
        if summary.sampling.judge and run.is_agent_run:
            pending_judges = find_pending_judges(self._scorers, run, scores) if may_queue_judges else []
            is_judge_retry = request.is_retry and any(score.kind == "judge" and score.is_retryable for score in scores)
            summary.awaits_judge = bool(pending_judges) or is_judge_retry
        if previous:
            pending_judge_ids = [format_versioned_name(judge.name, judge.version) for judge in pending_judges]
            backfilled_scorers = self._scorers if request.is_backfill else ()
            scoring.late_scorers = list_late_scorers(previous, scores, pending_judge_ids, backfilled_scorers)
            record_late_spans(summary, previous)
        return summary


def find_pending_judges(scorers: ScorerSet, run: Run, scores: Iterable[Score]) -> list[Judge]:
    """Return the judges that apply to `run` and whose current version has no score in `scores`."""
    scored_versions = {(score.scorer, score.version) for score in scores if score.kind == "judge"}
    return [judge for judge in scorers.select_judges(run) if (judge.name, judge.version) not in scored_versions]


def _group_traces(traces: Iterable[TraceRecords]) -> Iterator[list[TraceRecords]]:
    group, character_count = [], 0
    for records in traces:
        group.append(records)
        character_count += records.expanded_character_count
        if len(group) >= MAX_GROUP_TRACE_COUNT or character_count >= MAX_GROUP_CHARACTER_COUNT:
            yield group
            group, character_count = [], 0
    yield group


def _is_scorable(records: TraceRecords, state: TraceState) -> bool:
    return state != "open" and bool(records.trace.spans)


def _has_reusable_checks(records: TraceRecords, batch: EvaluationBatch) -> bool:
    previous = batch.previous_summaries.get(records.trace.trace_id)
    return previous is not None and can_reuse_checks(previous, records, batch.requests[previous.trace_id])


def _determine_state(run: Run, records: TraceRecords, batch: EvaluationBatch) -> TraceState:
    request, previous = batch.requests[run.trace_id], batch.previous_summaries.get(run.trace_id)
    if request.is_provisional and not (previous and previous.settled_ns):
        return "incomplete"
    is_final = request.is_final or request.is_provisional or (previous is not None and previous.state != "open")
    state = _determine_span_state(run, records.trace, is_final)
    return "paused" if state == "complete" and run.paused else state


def _determine_span_state(run: Run, trace: Trace, is_final: bool) -> TraceState:
    """`is_final` means that the wait for more spans has ended, so the state cannot be "open"."""
    if is_final:
        return "complete" if run.complete else "incomplete"
    if not run.complete:
        return "open"
    if any(span.parent_span_id is None for span in trace.spans):
        return "complete"
    # The root is in another service. With a model call, these spans are the agent. Without one, they may be only a
    # tool that the agent is still waiting for.
    span_ids = {span.span_id for span in trace.spans}
    top_level_spans = [span for span in trace.spans if span.parent_span_id not in span_ids]
    return "complete" if run.model_calls and all(span.remote_parent for span in top_level_spans) else "open"
