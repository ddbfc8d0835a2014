"""Assigns requests to the topics of an existing model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracesieve.learning.embedding import TextEmbedder, Vectors
from tracesieve.schemas.topic import Topic, TopicModel

# A request that is less similar to every centroid may start a new topic.
MIN_TOPIC_SIMILARITY = 0.35
# Such outliers cause a fit if they are this share of the new runs.
MIN_OUTLIER_SHARE = 0.1


class NearestTopic(NamedTuple):
    """The topic whose centroid is nearest to a text. `is_match` is False if the text may start a new topic."""

    id: str | None = None
    is_match: bool = False


def match_topics(models: Sequence[TopicModel], embedder: TextEmbedder, texts: Sequence[str]) -> list[str | None]:
    """Return the id of each text's nearest topic, or None if it is no match. See `find_nearest_topics`."""
    return [topic.id if topic.is_match else None for topic in find_nearest_topics(models, embedder, texts)]


def find_nearest_topics(
    models: Sequence[TopicModel], embedder: TextEmbedder, texts: Sequence[str]
) -> list[NearestTopic]:
    """Return the nearest active topic for each of `texts`.

    Args:
        models: The models whose topics are candidates.
        embedder: Embeds `texts`. Models that were fitted with another one are ignored.
        texts: Opening requests.
    """
    models = [model for model in models if model.embedder_id == embedder.model_id]
    topics = [topic for model in models for topic in model.topics if topic.is_active and topic.centroid]
    if not topics or not texts:
        return [NearestTopic()] * len(texts)
    similarities = embedder.embed_texts(texts) @ decode_centroids(topics).T
    nearest = zip(similarities.argmax(axis=1).tolist(), similarities.max(axis=1).tolist(), strict=True)
    return [NearestTopic(topics[index].id, similarity >= MIN_TOPIC_SIMILARITY) for index, similarity in nearest]


def encode_centroid(centroid: Vectors) -> bytes:
    return centroid.astype("<f2").tobytes()


def decode_centroids(topics: Sequence[Topic]) -> Vectors:
    """Return one row for each of `topics`, all of which must have a centroid."""
    values = np.frombuffer(b"".join(topic.centroid for topic in topics), "<f2")
    return values.reshape(len(topics), -1).astype(np.float32)
