"""Applies the learned models to runs while they are scored, so that most summaries are written only once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tracesieve.learning.embedding import find_embedder
from tracesieve.learning.predictor.features import extract_features
from tracesieve.learning.predictor.model import predict_failure
from tracesieve.learning.titles import is_greeting
from tracesieve.learning.topics.assignment import MIN_OUTLIER_SHARE, find_nearest_topics
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.predictor import Predictor
from tracesieve.schemas.run import Run
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import Store
from tracesieve.store.queries.topics import get_session_topics
from tracesieve.store.runs import SummaryUpdate


def add_prediction(summary: TraceSummary, run: Run, predictors: Mapping[tuple[str, str], Predictor]) -> None:
    """Set the prediction in the scored `summary` of `run`, if its service and family have an active predictor."""
    predictor = predictors.get((run.service, run.family))
    if predictor and predictor.parameters and run.is_agent_run and summary.state not in ("open", "paused"):
        prediction = predict_failure(predictor, run.trace_id, extract_features(run, summary.scores))
        summary.failure_probability, summary.failure_evidence = prediction


def add_topics(store: Store, config: LearningConfig, updates: Sequence[SummaryUpdate]) -> None:
    """Set the topic of each summary that clearly has one. `TopicJob` handles the others."""
    summaries_by_service: dict[str, list[TraceSummary]] = defaultdict(list)
    for update in updates:
        summary, previous = update.summary, update.previous
        if previous and previous.topic and previous.title == summary.title:
            summary.topic = previous.topic
        elif summary.title and summary.is_agent_run and summary.state != "open":
            summaries_by_service[summary.service].append(summary)
    models = store.topics.list_models() if summaries_by_service else {}
    services = summaries_by_service.keys() & models.keys()
    if not services or not (embedder := find_embedder(config)):
        return
    summaries = [summary for service in services for summary in summaries_by_service[service]]
    session_ids = list({summary.session_id for summary in summaries if summary.session_id})
    start_ns = min(summary.start_ns for summary in summaries)
    session_topics: dict[tuple[str, str], str | None] = {**get_session_topics(store.database, session_ids, start_ns)}
    for service in services:
        turns = sorted(summaries_by_service[service], key=lambda summary: summary.start_ns)
        topics = find_nearest_topics([models[service]], embedder, [turn.title or "" for turn in turns])
        # `TopicJob` counts outliers and then rewrites them with the nearest topic. Too few to cause a fit skip that.
        has_few_outliers = sum(not topic.is_match for topic in topics) < MIN_OUTLIER_SHARE * len(topics)
        for turn, topic in zip(turns, topics, strict=True):
            topic_id = topic.id if topic.is_match or has_few_outliers else None
            if not turn.session_id:
                turn.topic = topic_id
            elif (service, turn.session_id) in session_topics or not is_greeting(turn.title or ""):
                turn.topic = session_topics.setdefault((service, turn.session_id), topic_id)
