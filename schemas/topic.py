"""Topics: the clusters of one service's opening requests."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class LabelSource:
    """A sentence in a stored run's title. A topic stores no text, so erasure and retention also remove its label."""

    trace_id: str
    start_ns: int
    sentence_index: int


@dataclass(slots=True)
class Topic:
    """One cluster.

    Attributes:
        centroid: The mean embedding of its requests, as float16. It is empty after an erasure.
        label_sources: The sentences that describe it, best first.
        is_active: Whether the latest fit found it. An inactive topic gets no new runs, but can become active again.
    """

    id: str
    centroid: bytes = b""
    label_sources: list[LabelSource] = field(default_factory=list)
    is_active: bool = True


@dataclass(slots=True)
class TopicModel:
    """The topics of one service.

    Attributes:
        embedder_id: The `model_id` of the embedder that the centroids belong to.
        fitted_ns: The store's watermark when the runs were read.
        run_count: The number of runs that were clustered.
    """

    service: str
    embedder_id: str
    fitted_ns: int
    run_count: int
    topics: list[Topic]
