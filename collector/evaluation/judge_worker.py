"""Runs the judges on sampled traces. The queue of pending traces is in the store, so it survives a restart."""

import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from cachetools import TTLCache

from tracesieve.collector.evaluation.fault_isolation import process_isolated
from tracesieve.collector.evaluation.judge_examples import load_judge_examples
from tracesieve.collector.evaluation.run_evaluator import find_pending_judges
from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.jobs import Job
from tracesieve.schemas.config.judging import JudgingConfig
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import StoredRun
from tracesieve.scorers import Judge, JudgeClient, ScorerSet
from tracesieve.store import Store
from tracesieve.store.change_feed import ALL_TRACES, WorkerPartition
from tracesieve.store.queries.judgements import list_pending_judgements
from tracesieve.store.repositories.judge_spend import compute_spend

POLL_SECONDS = 0.5
OVER_BUDGET_POLL_SECONDS = 30.0
NO_JUDGES_POLL_SECONDS = 30.0
MAX_TRACE_IDS_PER_QUERY = 500
MAX_TRACES_PER_LOAD = 32
EXAMPLE_CACHE_SECONDS = 60


class _JudgementKey(NamedTuple):
    trace_id: str
    fingerprint: str
    judge_name: str


class JudgeWorker(Job):
    """The background job that submits runs to the judges, and stores their scores and cost.

    Args:
        store: Provides the pending traces, and receives the scores and the spending.
        run_loader: Loads the runs to judge.
        scorers: Selects the judges for each run.
        client: Makes the model calls. The worker closes it.
        config: The concurrency and the daily budget.
        partition: The traces that this worker is responsible for.
    """

    def __init__(
        self,
        store: Store,
        run_loader: RunLoader,
        scorers: ScorerSet,
        client: JudgeClient,
        config: JudgingConfig,
        partition: WorkerPartition = ALL_TRACES,
    ) -> None:
        self._store = store
        self._run_loader = run_loader
        self._scorers = scorers
        self._client = client
        self._config = config
        self._partition = partition
        self._cursor_ns = 0
        self._judges_with_examples: TTLCache[str, Judge] = TTLCache(len(scorers.judges), EXAMPLE_CACHE_SECONDS)
        self._drained_revision: int | None = None  # The revision of the runs table at which nothing was pending.
        self._last_save_time = 0.0
        # Work moves through these collections in order.
        self._pending_trace_ids: deque[str] = deque()
        self._queued: dict[_JudgementKey, tuple[Judge, Run]] = {}
        self._in_flight: dict[Future[Score], _JudgementKey] = {}
        self._unsaved_scores: dict[_JudgementKey, Score] = {}
        self._unbilled_scores: list[Score] = []  # Saved, but their cost is not yet in the daily spend.

    def run_iteration(self) -> float:
        """Collect finished judgements, submit new ones, and return the seconds until the next iteration."""
        self._collect_results()
        has_work = bool(self._queued) or self._load_next_batch()
        free_slot_count = self._config.concurrency - len(self._in_flight)
        if self._queued and free_slot_count and self._is_over_budget():
            # The queued runs wait for the next day. Dropping them would bias the rates against the end of each day.
            self._save_results()
            return 0.0 if self._in_flight else OVER_BUDGET_POLL_SECONDS
        for key in list(islice(self._queued, free_slot_count)):
            judge, run = self._queued.pop(key)
            self._in_flight[self._client.submit(judge, run)] = key
        if self._in_flight or self._pending_trace_ids:
            return 0.0
        # Without judges, the only work is to clear the traces that an earlier config left pending.
        return POLL_SECONDS if self._scorers.judges or has_work else NO_JUDGES_POLL_SECONDS

    def close(self) -> None:
        """Close the client and save the finished judgements."""
        self._client.close()
        with suppress(StoreUnavailableError):  # The traces are then still pending at the next start.
            self._save_results()

    def _collect_results(self) -> None:
        for future in wait(self._in_flight, POLL_SECONDS, FIRST_COMPLETED).done:
            self._unsaved_scores[self._in_flight.pop(future)] = future.result()
        is_idle = not (self._in_flight or self._queued)
        if is_idle or time.monotonic() - self._last_save_time > POLL_SECONDS:
            self._save_results()

    def _save_results(self) -> None:
        if self._unsaved_scores:
            self._store.records.add_scores(
                (key.trace_id, score, key.fingerprint) for key, score in self._unsaved_scores.items()
            )
            self._unbilled_scores += self._unsaved_scores.values()
            self._unsaved_scores.clear()
            self._last_save_time = time.monotonic()
        self._store.judge_spend.add_spend(str(self._partition.worker_index), compute_spend(self._unbilled_scores))
        self._unbilled_scores.clear()

    def _load_next_batch(self) -> bool:
        """Queue the judgements of the next pending traces. Return False if no trace is pending."""
        self._fetch_pending_trace_ids()
        trace_ids = list(islice(self._pending_trace_ids, MAX_TRACES_PER_LOAD))
        if not trace_ids:
            return False
        started_keys = {*self._in_flight.values(), *self._unsaved_scores}
        stale_trace_ids = []  # Marked as awaiting a judge, although no judge is pending.
        stored_runs = process_isolated(
            trace_ids, lambda batch_ids: list(self._run_loader.load_runs(batch_ids)), self._skip_unreadable_trace
        )
        for stored_run in stored_runs:
            summary = stored_run.summary
            if not summary:
                continue
            final_scores = [score for score in stored_run.scores if not score.is_retryable]
            pending_judges = find_pending_judges(self._scorers, stored_run.run, final_scores)
            for judge in pending_judges:
                key = _JudgementKey(summary.trace_id, summary.fingerprint, judge.name)
                if key not in started_keys:
                    self._queued[key] = (self._add_examples(judge), stored_run.run)
            if not pending_judges and summary.awaits_judge:
                stale_trace_ids.append(summary.trace_id)
        self._store.records.request_rescoring(stale_trace_ids)
        for _ in trace_ids:  # Removed last, so that a store error leaves them pending.
            self._pending_trace_ids.popleft()
        return True

    def _add_examples(self, judge: Judge) -> Judge:
        loaded_judge = self._judges_with_examples.get(judge.name)
        if loaded_judge is None:
            loaded_judge = self._judges_with_examples[judge.name] = load_judge_examples(self._run_loader, judge)
        return loaded_judge

    def _skip_unreadable_trace(self, trace_id: str, error: Exception) -> list[StoredRun]:
        """Hand the trace back to scoring, which records the error or queues it again."""
        self._store.records.request_rescoring([trace_id])
        return []

    def _fetch_pending_trace_ids(self) -> None:
        revision = self._store.database.get_revision("runs")
        if self._pending_trace_ids or (revision is not None and revision == self._drained_revision):
            return
        trace_ids, self._cursor_ns = list_pending_judgements(
            self._store, self._cursor_ns, MAX_TRACE_IDS_PER_QUERY, self._partition
        )
        self._pending_trace_ids.extend(trace_ids)
        self._drained_revision = None if trace_ids else revision

    def _is_over_budget(self) -> bool:
        unrecorded_spend = compute_spend([*self._unsaved_scores.values(), *self._unbilled_scores])
        return self._store.judge_spend.get_spend_today().cost + unrecorded_spend.cost >= self._config.daily_budget
