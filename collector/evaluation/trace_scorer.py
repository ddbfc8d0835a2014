"""Scores traces: reads their records, has them evaluated, assigns issues and topics, and stores the summaries."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from tracesieve.collector.evaluation.fault_isolation import process_isolated
from tracesieve.collector.evaluation.issues import IssueMatcher
from tracesieve.collector.evaluation.rescoring import apply_feedback
from tracesieve.collector.evaluation.run_evaluator import Evaluation, EvaluationBatch, RunEvaluator
from tracesieve.collector.evaluation.scoring_errors import record_scoring_error
from tracesieve.collector.evaluation.scoring_request import ScoringRequest
from tracesieve.collector.evaluation.session_reactions import attach_session_reactions
from tracesieve.collector.evaluation.violation_scanner import ViolationScanner
from tracesieve.collector.sampling import Sampler
from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.learning.annotator import add_topics
from tracesieve.schemas.config.attributes import AttributesConfig
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.summary import TraceSummary
from tracesieve.scorers import ScorerSet
from tracesieve.store import Store
from tracesieve.store.queries.scoring import get_search_texts
from tracesieve.store.runs import SummaryUpdate

EvaluateFunction = Callable[[EvaluationBatch], list[Evaluation]]

MIN_TRACES_PER_WORKER = 50
# How far back to search for the trace that an evaluation event identifies by response id.
RESPONSE_LOOKBACK_NS = 7 * NS_PER_DAY


class TraceScorer:
    """Computes and stores the summaries of traces.

    Args:
        store: Provides the records and receives the summaries.
        scorers: The checks to run, and the judges for which a sampled run is queued.
        sampler: Decides whether a run is judged and kept.
        attributes_config: Names the attributes that identify a run's version, family, session and user.
        learning_config: The `learning` section, for issues, topics and failure predictions.
        evaluators: One function for each worker process. By default, runs are evaluated in this process.
    """

    def __init__(
        self,
        store: Store,
        scorers: ScorerSet,
        sampler: Sampler,
        attributes_config: AttributesConfig,
        learning_config: LearningConfig | None = None,
        evaluators: Sequence[EvaluateFunction] = (),
    ) -> None:
        self._learning_config = learning_config or LearningConfig()
        self._issue_matcher = IssueMatcher(store, self._learning_config)
        self._store = store
        self._scorers = scorers
        self._sampler = sampler
        self._evaluators = evaluators or [
            RunEvaluator(scorers, sampler.config, attributes_config, store.records.scrubber_factory).evaluate_batch
        ]
        self.violation_scanner = ViolationScanner(store, scorers, attributes_config)

    def score_traces(self, requests: Mapping[str, ScoringRequest]) -> list[TraceSummary]:
        """Replace the summaries of the traces in `requests`, which is keyed by trace id, and return the new ones.

        A trace that cannot be read or scored gets an error score, and does not affect the others.
        """
        return process_isolated(
            list(requests),
            lambda trace_ids: self._score_batch({trace_id: requests[trace_id] for trace_id in trace_ids}),
            lambda trace_id, error: record_scoring_error(self._store, self._scorers, trace_id, error),
        )

    def _score_batch(self, requests: Mapping[str, ScoringRequest]) -> list[TraceSummary]:
        previous_summaries = self._store.runs.get_summaries(list(requests))
        since_ns_by_trace = {trace_id: request.since_ns for trace_id, request in requests.items()}
        for trace_id, summary in previous_summaries.items():
            since_ns_by_trace[trace_id] = min(since_ns_by_trace[trace_id], summary.first_received_ns)
        # A late span must not restore an expired trace as a fragment that appears to be complete.
        skipped_ids = {trace_id for trace_id, summary in previous_summaries.items() if summary.expired}
        feedback_targets = {
            trace_id: summary
            for trace_id, summary in previous_summaries.items()
            if requests[trace_id].has_only_feedback and summary.state != "open" and not summary.expired
        }
        since_ns = min(since_ns_by_trace.values())
        updates = self._build_feedback_updates(feedback_targets, since_ns) if feedback_targets else []
        skipped_ids.update(update.summary.trace_id for update in updates)
        remaining_requests = {trace_id: requests[trace_id] for trace_id in requests if trace_id not in skipped_ids}

        scrubbed_records = []
        evaluations = self._evaluate_traces(remaining_requests, previous_summaries, since_ns_by_trace)
        for evaluation in evaluations:
            summary = evaluation.summary
            previous = previous_summaries.get(summary.trace_id)
            summary.findings = self._issue_matcher.assign_issues(
                summary.service, summary.findings, previous.findings if previous else ()
            )
            if evaluation.response_scores:
                self._attach_response_scores(evaluation, evaluations)
            updates.append(SummaryUpdate(summary, evaluation.search_text, previous))
            scrubbed_records += evaluation.scrubbed_records
        add_topics(self._store, self._learning_config, updates)
        # This comes first, so that a crash cannot leave the summaries written and the reactions lost.
        attach_session_reactions(
            self._store, self._scorers, [update.summary for update in updates if _has_new_checks(update, requests)]
        )
        self._store.runs.put_summaries(updates)
        self._store.records.replace_scrubbed_records(scrubbed_records)
        return [update.summary for update in updates]

    def _build_feedback_updates(self, summaries: Mapping[str, TraceSummary], since_ns: int) -> list[SummaryUpdate]:
        """Add outside scores to `summaries` without reading spans. Those that need more than that are omitted."""
        new_summaries = [
            summary
            for feedback in self._store.records.read_traces(list(summaries), since_ns, only_feedback=True)
            if (summary := apply_feedback(summaries[feedback.trace.trace_id], feedback))
        ]
        for summary in new_summaries:
            summary.findings = self._issue_matcher.match_feedback(summary)
        search_texts = get_search_texts(self._store, new_summaries)
        return [
            SummaryUpdate(summary, search_texts[summary.trace_id], summaries[summary.trace_id])
            for summary in new_summaries
            if summary.trace_id in search_texts
        ]

    def _evaluate_traces(
        self,
        requests: Mapping[str, ScoringRequest],
        previous_summaries: Mapping[str, TraceSummary],
        since_ns_by_trace: Mapping[str, int],
    ) -> list[Evaluation]:
        if not requests:
            return []
        predictors = self._store.predictors.list_predictors() if self._learning_config.predictor else {}

        def evaluate_partition(evaluate_batch: EvaluateFunction, trace_ids: list[str]) -> list[Evaluation]:
            batch = EvaluationBatch(
                self._store.records.read_records({key: since_ns_by_trace[key] for key in trace_ids}),
                {trace_id: requests[trace_id] for trace_id in trace_ids},
                {trace_id: previous_summaries[trace_id] for trace_id in previous_summaries.keys() & trace_ids},
                predictors,
                self._sampler.budget_factor,
            )
            return evaluate_batch(batch)

        trace_ids = list(requests)
        partition_count = min(len(self._evaluators), math.ceil(len(trace_ids) / MIN_TRACES_PER_WORKER))
        partitions = [trace_ids[index::partition_count] for index in range(partition_count)]
        # The interpreter joins a pool's threads at exit. The first partition may be evaluated in this process, where
        # nothing can interrupt it, so it stays in the calling thread.
        with ThreadPoolExecutor(partition_count) as executor:
            other_results = executor.map(evaluate_partition, self._evaluators[1:], partitions[1:])
            evaluations = list(chain(evaluate_partition(self._evaluators[0], partitions[0]), *other_results))
        erased_ids = self._store.erasures.find_erased_ids(trace_ids)
        return [evaluation for evaluation in evaluations if evaluation.summary.trace_id not in erased_ids]

    def _attach_response_scores(self, evaluation: Evaluation, batch: Sequence[Evaluation]) -> None:
        """Attach evaluation events that identify a model response, instead of a trace, to that response's trace."""
        response_scores = evaluation.response_scores
        since_ns = max(0, evaluation.summary.first_received_ns - RESPONSE_LOOKBACK_NS)
        summaries = self._store.runs.find_by_response_ids([response_id for response_id, _ in response_scores], since_ns)
        summaries += [other.summary for other in batch]  # These are not stored yet.
        trace_ids = {response_id: summary.trace_id for summary in summaries for response_id in summary.response_ids}
        self._store.records.add_scores(
            (trace_ids[response_id], score, None) for response_id, score in response_scores if response_id in trace_ids
        )


def _has_new_checks(update: SummaryUpdate, requests: Mapping[str, ScoringRequest]) -> bool:
    summary, previous = update.summary, update.previous
    is_unchanged = previous is not None and previous.state != "open" and previous.fingerprint == summary.fingerprint
    return not is_unchanged or requests[summary.trace_id].is_backfill
