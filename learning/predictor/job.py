"""The background job that trains predictors when labels change, and brings stored predictions up to date."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from tracesieve.common.jobs import Job
from tracesieve.common.time_units import NS_PER_MINUTE
from tracesieve.learning.predictor.feature_cache import FeatureCache
from tracesieve.learning.predictor.features import FEATURE_VERSION
from tracesieve.learning.predictor.labels import Label, list_labels
from tracesieve.learning.predictor.model import predict_failure
from tracesieve.learning.predictor.training import train_predictor
from tracesieve.learning.run_loading import LoadRuns
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.predictor import Predictor
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import Store
from tracesieve.store.queries import predictions as queries
from tracesieve.store.queries.predictions import FamilyKey, PredictedRun

POLL_SECONDS = 4.0
# Training and refreshing each wait this multiple of their previous CPU time, which limits their share of a core.
INTERVAL_FACTOR = 20
MAX_TRAINING_INTERVAL_SECONDS = 30.0
# When this share of the labels has changed, stored predictions are refreshed without waiting.
URGENT_LABEL_SHARE = 0.1
MAX_REFRESHED_RUNS = 10_000
RUNS_PER_ITERATION = 500
# A smaller change is not worth rewriting a row.
MIN_PROBABILITY_CHANGE = 0.005
# A batch that was being scored when a predictor changed may be written this much later.
_SCORING_OVERLAP_NS = NS_PER_MINUTE


@dataclass(slots=True)
class _FamilyState:
    """`refreshed_labels` are those of the predictor that stored predictions come from."""

    labels: set[tuple[str, bool]] = field(default_factory=set)
    refreshed_labels: set[tuple[str, bool]] = field(default_factory=set)
    next_training_time: float = 0.0
    next_refresh_time: float = 0.0
    needs_refresh: bool = False
    pending_runs: list[PredictedRun] = field(default_factory=list)

    @property
    def is_refresh_due(self) -> bool:
        is_urgent = len(self.labels ^ self.refreshed_labels) >= URGENT_LABEL_SHARE * len(self.labels)
        return self.needs_refresh and (is_urgent or time.monotonic() >= self.next_refresh_time)


class PredictorJob(Job):
    """Maintains the predictor of every service and family. It must run in exactly one process.

    Args:
        store: Provides the labels, and stores the predictors.
        config: The `learning` section.
        load_runs: Loads the runs whose features are needed.
    """

    def __init__(self, store: Store, config: LearningConfig, load_runs: LoadRuns) -> None:
        self._store = store
        self._config = config
        self._features = FeatureCache(load_runs)
        self._states: dict[FamilyKey, _FamilyState] = defaultdict(_FamilyState)
        self._runs_revision: int | None = None
        self._next_poll_time = 0.0
        self._checked_ns = 0
        self._has_orphans = True

    def run_iteration(self) -> float:
        """Do one step: train one predictor, or update one batch of runs for each family."""
        if time.monotonic() >= self._next_poll_time:
            if self._poll_store():
                return 0
            self._next_poll_time = time.monotonic() + POLL_SECONDS
        active_predictors = self._list_active_predictors() if self._states else {}
        for key, predictor in active_predictors.items():
            self._refresh_predictions(key, predictor)
        if self._has_orphans:
            self._has_orphans = self._clear_orphans(scored_since_ns=0)
        is_busy = self._has_orphans or any(self._states[key].pending_runs for key in active_predictors)
        return 0 if is_busy else max(0, self._next_poll_time - time.monotonic())

    def _poll_store(self) -> bool:
        """Train a predictor whose labels changed and return True, or else find the runs that scoring missed."""
        database = self._store.database
        revision, watermark_ns = database.get_revision("runs"), database.get_watermark_ns()
        if revision is not None and revision == self._runs_revision:
            return False
        settings = f"{FEATURE_VERSION}/{self._config.label_scorers}"
        fingerprints = queries.get_label_fingerprints(database) if self._config.predictor else {}
        predictors = self._store.predictors.list_predictors()
        # An erasure deletes the predictor itself, and then only its state shows that it has left predictions.
        for key in {*predictors, *self._states} - fingerprints.keys():
            if key in predictors:
                self._store.predictors.delete_predictor(predictors[key])
            self._states.pop(key, None)
            self._has_orphans = True
        outdated = {
            key: f"{settings}/{fingerprint}"
            for key, fingerprint in fingerprints.items()
            if key not in predictors or predictors[key].label_fingerprint != f"{settings}/{fingerprint}"
        }
        for key, fingerprint in outdated.items():
            if time.monotonic() >= self._states[key].next_training_time:
                self._train_predictor(key, fingerprint, predictors.get(key))
                return True
        if predictors:
            since_ns = max(0, self._checked_ns - _SCORING_OVERLAP_NS)
            self._has_orphans |= self._clear_orphans(since_ns) if since_ns else False
            for key in self._list_active_predictors():
                if not self._states[key].pending_runs and not self._states[key].is_refresh_due:
                    runs = queries.list_predictable_runs(database, key, MAX_REFRESHED_RUNS, since_ns)
                    self._states[key].pending_runs = runs
        self._runs_revision, self._checked_ns = None if outdated else revision, watermark_ns
        return False

    def _train_predictor(self, key: FamilyKey, fingerprint: str, previous: Predictor | None) -> None:
        state, start_seconds = self._states[key], time.thread_time()
        labels: list[Label] = list_labels(self._store, key, self._config.label_scorers)
        features = self._features.get_features(labels)
        examples = [(label, features[label.trace_id]) for label in labels if label.trace_id in features]
        predictor = train_predictor(*key, examples)
        predictor.label_fingerprint, predictor.status.trained_ns = fingerprint, self._store.database.get_time_ns()
        self._store.predictors.save_predictor(predictor)
        interval_seconds = INTERVAL_FACTOR * (time.thread_time() - start_seconds)
        state.next_training_time = time.monotonic() + min(
            MAX_TRAINING_INTERVAL_SECONDS, max(POLL_SECONDS, interval_seconds)
        )
        state.labels = {(label.trace_id, label.failed) for label in labels}
        state.needs_refresh = predictor.status.active
        if not predictor.status.active:
            state.pending_runs, state.refreshed_labels = [], set()
            self._has_orphans |= previous is None or previous.status.active

    def _refresh_predictions(self, key: FamilyKey, predictor: Predictor) -> None:
        """Update the next batch of the family's runs, newest first."""
        state, start_seconds = self._states[key], time.thread_time()
        if state.is_refresh_due:
            state.pending_runs = queries.list_predictable_runs(self._store.database, key, MAX_REFRESHED_RUNS)
            state.needs_refresh, state.refreshed_labels = False, state.labels
        if not (runs := state.pending_runs[-RUNS_PER_ITERATION:]):
            return
        del state.pending_runs[-RUNS_PER_ITERATION:]
        features = self._features.get_features(runs)
        predictions = {trace_id: predict_failure(predictor, trace_id, value) for trace_id, value in features.items()}

        def has_changed(run: PredictedRun) -> bool:
            stored = run.failure_probability
            return stored is None or abs(predictions[run.trace_id].probability - stored) >= MIN_PROBABILITY_CHANGE

        def set_prediction(summary: TraceSummary) -> None:
            if not summary.expired:
                summary.failure_probability, summary.failure_evidence = predictions[summary.trace_id]

        changed_runs = [run for run in runs if run.trace_id in predictions and has_changed(run)]
        self._store.runs.amend_summaries(changed_runs, set_prediction)
        interval_seconds = INTERVAL_FACTOR * (time.thread_time() - start_seconds)
        state.next_refresh_time = max(state.next_refresh_time, time.monotonic()) + interval_seconds

    def _clear_orphans(self, scored_since_ns: int) -> bool:
        """Clear a batch of predictions whose predictor is not active, and return whether there may be more."""

        def clear_prediction(summary: TraceSummary) -> None:
            summary.failure_probability, summary.failure_evidence = None, []

        active_keys = self._list_active_predictors().keys()
        runs = queries.list_orphaned_predictions(self._store.database, active_keys, scored_since_ns, RUNS_PER_ITERATION)
        self._store.runs.amend_summaries(runs, clear_prediction)
        return len(runs) == RUNS_PER_ITERATION

    def _list_active_predictors(self) -> dict[FamilyKey, Predictor]:
        return {key: model for key, model in self._store.predictors.list_predictors().items() if model.parameters}
