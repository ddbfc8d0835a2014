"""The background job that fits topics as traffic grows, and gives a topic to the runs that scoring left without."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from tracesieve.common.jobs import Job
from tracesieve.common.time_units import NS_PER_MINUTE, SECONDS_PER_HOUR
from tracesieve.learning.embedding import TextEmbedder, find_embedder
from tracesieve.learning.run_loading import LoadRuns
from tracesieve.learning.titles import find_opening_request, is_greeting, truncate_preview
from tracesieve.learning.topics.assignment import MIN_OUTLIER_SHARE, find_nearest_topics
from tracesieve.learning.topics.fitting import fit_topics
from tracesieve.learning.topics.labels import find_label
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.topic import TopicModel
from tracesieve.store import Store
from tracesieve.store.queries import topics as queries
from tracesieve.store.queries.topics import TitledRun

POLL_SECONDS = 4.0
# Scoring gives most runs their topic, so during traffic the store is queried only this often.
BUSY_POLL_SECONDS = 15.0
MAX_FITTED_RUNS = 5000
MAX_ASSIGNED_RUNS = 20_000
MAX_LOADED_RUNS = 200
# A fit that runs are waiting for is delayed at most this long, which keeps their wait under a minute.
MAX_FIT_DELAY_SECONDS = 30.0
# Any other fit waits this multiple of the previous one's CPU time.
FIT_INTERVAL_FACTOR = 100
# More of the same traffic hardly changes a model that was fitted to `MAX_FITTED_RUNS`.
FULL_MODEL_INTERVAL_SECONDS = 600.0
# The growth, relative to the runs of the previous fit, that causes a fit in a pause and during traffic.
IDLE_GROWTH = 0.1
BUSY_GROWTH = 1.0
MIN_OUTLIER_COUNT = 5
# A turn that only greets waits this long for the request of its session.
GREETING_WAIT_NS = 10 * NS_PER_MINUTE

_Outcome = Literal["complete", "added_titles", "awaiting_fit", "fitted"]


@dataclass(slots=True)
class _Backlog:
    """What happened in one service since its last fit."""

    start_time: float = field(default_factory=time.monotonic)
    fit_seconds: float = 0.0
    new_run_count: int = 0
    outlier_count: int = 0
    is_idle: bool = True
    is_model_invalid: bool = False

    def is_fit_due(self, model: TopicModel | None) -> bool:
        elapsed_seconds = time.monotonic() - self.start_time
        if model is None or self.is_model_invalid:
            # Each run that is stored before the fit has to be rewritten after it.
            return self.is_idle or self.new_run_count >= MAX_FITTED_RUNS or elapsed_seconds >= MAX_FIT_DELAY_SECONDS
        interval_seconds = FIT_INTERVAL_FACTOR * self.fit_seconds
        has_outliers = self.outlier_count >= max(
            min(MIN_OUTLIER_COUNT, model.run_count), MIN_OUTLIER_SHARE * self.new_run_count
        )
        if not has_outliers and model.run_count >= MAX_FITTED_RUNS and elapsed_seconds < FULL_MODEL_INTERVAL_SECONDS:
            return False
        if has_outliers or (self.is_idle and self.new_run_count >= IDLE_GROWTH * model.run_count):
            return elapsed_seconds >= min(interval_seconds, MAX_FIT_DELAY_SECONDS)
        return self.new_run_count >= BUSY_GROWTH * model.run_count and elapsed_seconds >= interval_seconds


class TopicJob(Job):
    """Maintains the topics of every service. It must run in exactly one process.

    Args:
        store: Provides the runs, and stores the topics.
        config: Names the embedding models.
        load_runs: Loads the runs that an earlier release stored without a title.
    """

    def __init__(self, store: Store, config: LearningConfig, load_runs: LoadRuns) -> None:
        self._store = store
        self._config = config
        self._load_runs = load_runs
        self._backlogs: dict[str, _Backlog] = defaultdict(_Backlog)
        self._counted_ns: int | None = None
        self._assigned_ns = 0
        self._runs_revision: int | None = None
        self._polled_revision: int | None = None
        self._busy_poll_time = 0.0
        self._validation_time = 0.0

    def run_iteration(self) -> float:
        database = self._store.database
        revision, watermark_ns = database.get_revision("runs"), database.get_watermark_ns()
        is_busy, self._polled_revision = revision != self._polled_revision, revision
        if is_busy and time.monotonic() < self._busy_poll_time:
            return POLL_SECONDS
        pending_services = self._count_new_runs(watermark_ns, revision is None or revision != self._runs_revision)
        if not (pending_services or self._backlogs or self._store.topics.list_models()):
            self._runs_revision = revision
            return POLL_SECONDS
        if not (embedder := find_embedder(self._config)):
            return POLL_SECONDS
        self._validate_models(embedder)
        outcomes = {
            self._update_service(service, service in pending_services, embedder, watermark_ns)
            for service in list(self._backlogs)
        }
        if outcomes <= {"complete"}:
            self._runs_revision, self._assigned_ns = revision, watermark_ns
            has_traffic = not all(backlog.is_idle for backlog in self._backlogs.values())
            self._busy_poll_time = time.monotonic() + BUSY_POLL_SECONDS if has_traffic else 0.0
        else:
            self._busy_poll_time = 0.0
        return 0 if "added_titles" in outcomes else POLL_SECONDS

    @property
    def _pending_since_ns(self) -> int:
        return max(0, self._assigned_ns - GREETING_WAIT_NS)

    def _count_new_runs(self, watermark_ns: int, has_changed: bool) -> set[str]:
        """Update the backlogs, and return the services that have runs without a topic."""
        if self._counted_ns is None:
            self._counted_ns = max((model.fitted_ns for model in self._store.topics.list_models().values()), default=0)
        rows = []
        if has_changed:
            rows = queries.count_new_runs(self._store.database, self._counted_ns, watermark_ns, self._pending_since_ns)
        self._counted_ns = watermark_ns
        counts = {row.service: row.run_count for row in rows}
        for service in counts.keys() | self._backlogs.keys():
            backlog = self._backlogs[service]
            backlog.new_run_count += counts.get(service, 0)
            backlog.is_idle = not counts.get(service)
        return {row.service for row in rows if row.pending_count}

    def _add_titles(self, runs: Sequence[TitledRun]) -> bool:
        """Add titles to some of the `runs` that an earlier release stored without, and return whether any got one."""
        if not (runs := [run for run in runs if not run.title][-MAX_LOADED_RUNS:]):
            return False
        stored_runs = self._load_runs([run.trace_id for run in runs])
        titles = {stored.run.trace_id: truncate_preview(find_opening_request(stored.run)) for stored in stored_runs}

        def set_title(summary: TraceSummary) -> None:
            summary.title = titles[summary.trace_id]

        self._store.runs.amend_summaries([run for run in runs if titles.get(run.trace_id)], set_title)
        return any(titles.values())

    def _validate_models(self, embedder: TextEmbedder) -> None:
        """Mark the models that another embedder fitted, or in which erasure or retention left a topic unusable."""
        if time.monotonic() < self._validation_time:
            return
        for service, model in self._store.topics.list_models().items():
            topics = [topic for topic in model.topics if topic.is_active]
            sources = [source for topic in topics for source in topic.label_sources]
            titles = queries.get_titles(self._store.database, sources)
            is_usable = all(topic.centroid and find_label(topic, titles) is not None for topic in topics)
            if not is_usable or model.embedder_id != embedder.model_id:
                self._backlogs[service].is_model_invalid = True
        self._validation_time = time.monotonic() + SECONDS_PER_HOUR

    def _update_service(
        self, service: str, has_pending_runs: bool, embedder: TextEmbedder, watermark_ns: int
    ) -> _Outcome:
        """Fit the service's model if that is due, and assign its pending runs. Titles are read only for these steps."""
        database, model = self._store.database, self._store.topics.list_models().get(service)
        if (model or has_pending_runs) and self._backlogs[service].is_fit_due(model):
            start_seconds = time.thread_time()
            runs = queries.list_latest_runs(database, service, MAX_FITTED_RUNS)
            if self._add_titles(runs):
                return "added_titles"
            model = self._fit_model(service, [run for run in runs if run.title], model, embedder, watermark_ns)
            self._backlogs[service] = _Backlog(fit_seconds=time.thread_time() - start_seconds)
            # After a fit, the next poll counts the runs that still have no topic, which are usually none.
            return "fitted" if model else "complete"
        if has_pending_runs and (model is None or self._backlogs[service].is_model_invalid):
            return "awaiting_fit"
        if has_pending_runs and model:
            runs = queries.list_runs_without_topic(database, service, self._pending_since_ns, MAX_ASSIGNED_RUNS)
            if self._add_titles(runs):
                return "added_titles"
            runs = [run for run in runs if run.title]
            self._backlogs[service].outlier_count += self._assign_runs(runs, model, embedder)
        return "complete"

    def _fit_model(
        self,
        service: str,
        runs: Sequence[TitledRun],
        previous: TopicModel | None,
        embedder: TextEmbedder,
        watermark_ns: int,
    ) -> TopicModel | None:
        """Save the new model and the topics of `runs`. Return the model, or None if there are no `runs`."""
        if not runs:
            if previous:
                self._store.topics.save_model(service, None)
            return None
        previous_topics = previous.topics if previous else []
        if previous and previous.embedder_id != embedder.model_id:
            previous_topics = [replace(topic, centroid=b"") for topic in previous_topics]
        fit = fit_topics(runs, embedder, previous_topics)
        model = TopicModel(service, embedder.model_id, watermark_ns, len(runs), fit.topics)
        self._store.topics.save_model(service, model)
        self._save_topic_ids(runs, fit.topic_ids)
        return model

    def _assign_runs(self, runs: Sequence[TitledRun], model: TopicModel, embedder: TextEmbedder) -> int:
        """Give each run the topic of its session, or else the nearest one. Return the number that are far from it."""
        if not runs:
            return 0
        session_ids = list({run.session_id for run in runs if run.session_id})
        session_topics = queries.get_session_topics(self._store.database, session_ids, runs[0].start_ns)
        openings: dict[str, TitledRun] = {}
        for run in runs:
            if (run.service, run.session_id) not in session_topics and not (run.session_id and is_greeting(run.title)):
                openings.setdefault(run.session_id or run.trace_id, run)
        nearest_topics = find_nearest_topics([model], embedder, [run.title for run in openings.values()])
        nearest_ids = {key: topic.id for key, topic in zip(openings, nearest_topics, strict=True)}
        topic_ids = {
            run.trace_id: topic_id
            for run in runs
            if (
                topic_id := session_topics.get((run.service, run.session_id))
                or nearest_ids.get(run.session_id or run.trace_id)
            )
        }
        self._save_topic_ids(runs, topic_ids)
        return sum(not topic.is_match for topic in nearest_topics)

    def _save_topic_ids(self, runs: Sequence[TitledRun], topic_ids: Mapping[str, str]) -> None:
        changed_runs = [run for run in runs if topic_ids.get(run.trace_id, run.topic) != run.topic]
        self._store.runs.set_topics(changed_runs, topic_ids)
