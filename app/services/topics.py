"""Reports the volume, failures, cost and trend of each topic, and finds the topics of given texts."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from tracesieve.learning.embedding import find_embedder
from tracesieve.learning.titles import extract_request
from tracesieve.learning.topics.assignment import match_topics
from tracesieve.learning.topics.labels import find_label
from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.rate import Rate
from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.services.container import Services
from tracesieve.stats.intervals import WeightedTally
from tracesieve.store.queries.topics import TopicTotals, get_titles, sum_topics

TopicTrend = Literal["new", "growing"]

# The probability that any of a service's topics is marked although none has changed.
TREND_FALSE_POSITIVE_RATE = 0.01
MIN_GROWTH_RATIO = 1.5


@dataclass(slots=True)
class TopicReport:
    """One topic among the selected runs.

    Attributes:
        failure_count: The number of flagged runs.
        failure_rate: Their share of the finished runs, weighted for sampling.
        cost: The total in US dollars, or None if no run has a known cost.
        trend: Set if more of its conversations are among the service's most recent than chance explains: `new` if all
            of them are, and otherwise `growing`.
    """

    id: str
    label: str
    service: str
    run_count: int
    conversation_count: int
    failure_count: int
    failure_rate: Rate
    cost: float | None
    first_ns: int
    last_ns: int
    trend: TopicTrend | None


class TopicMatchRequest(StrictModel):
    texts: list[Annotated[str, Field(max_length=100_000)]] = Field(max_length=2000)
    """Opening requests. They are not stored."""
    service: str | None = None
    """The service whose topics are matched. Default: every service."""


def list_topics(services: Services, selection: TraceSelection) -> list[TopicReport]:
    """Return the topics of the runs in `selection`, largest first."""
    totals = sum_topics(services.store.database, selection)
    labels = get_topic_labels(services, {row.topic for row in totals})
    trends = _find_trends(totals)
    return [
        TopicReport(
            id=row.topic,
            label=labels[row.topic],
            service=row.service,
            run_count=row.run_count,
            conversation_count=row.conversation_count,
            failure_count=row.tally[0],
            failure_rate=WeightedTally(*row.tally).to_rate(),
            cost=row.cost,
            first_ns=row.first_ns,
            last_ns=row.last_ns,
            trend=trends.get(row.topic),
        )
        for row in totals
    ]


def get_topic_labels(services: Services, topic_ids: Collection[str] | None = None) -> dict[str, str]:
    """Return the label of each of `topic_ids`, or of every topic. A topic whose text is gone is named by its id."""
    topics = [topic for model in services.store.topics.list_models().values() for topic in model.topics]
    topic_ids = [topic.id for topic in topics] if topic_ids is None else topic_ids
    topics = [topic for topic in topics if topic.id in topic_ids]
    titles = get_titles(services.store.database, [source for topic in topics for source in topic.label_sources])
    labels = {topic.id: find_label(topic, titles) for topic in topics}
    return {topic_id: labels.get(topic_id) or f"Topic {topic_id}" for topic_id in topic_ids}


def find_topics(services: Services, service: str | None, texts: Sequence[str]) -> list[str | None]:
    """Return the topic id of each of `texts`, or None if it is unlike every topic of `service` or of any service."""
    models = [model for model in services.store.topics.list_models().values() if service in (None, model.service)]
    if not models or not (embedder := find_embedder(services.config.learning)):
        return [None] * len(texts)
    return match_topics(models, embedder, [extract_request([text]) or "" for text in texts])


def _find_trends(totals: Sequence[TopicTotals]) -> dict[str, TopicTrend]:
    """Compare each topic's share of recent conversations with that of its service, by a binomial test."""
    from scipy.special import bdtrc

    topic_counts = Counter(row.service for row in totals)
    conversation_counts: Counter[str] = Counter()
    recent_counts: Counter[str] = Counter()
    for row in totals:
        conversation_counts[row.service] += row.conversation_count
        recent_counts[row.service] += row.recent_conversation_count
    trends: dict[str, TopicTrend] = {}
    for row in totals:
        recent_share = recent_counts[row.service] / conversation_counts[row.service]
        recent_count, count = row.recent_conversation_count, row.conversation_count
        p_value = bdtrc(recent_count - 1, count, recent_share)
        is_significant = p_value * topic_counts[row.service] < TREND_FALSE_POSITIVE_RATE
        if is_significant and recent_count >= MIN_GROWTH_RATIO * recent_share * count:
            trends[row.topic] = "new" if recent_count == count else "growing"
    return trends
