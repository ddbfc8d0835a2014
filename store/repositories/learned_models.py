"""The topic model of each service, and the failure predictor of each service and family."""

from collections.abc import Set
from dataclasses import replace
from typing import ClassVar, Generic, TypeVar

import msgspec

from tracesieve.schemas.predictor import Predictor, PredictorStatus
from tracesieve.schemas.topic import TopicModel
from tracesieve.store.connection.base import Database
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository

ModelT = TypeVar("ModelT")


class _ModelRepository(ErasableRepository, Generic[ModelT]):
    """Models are large and read often, so each version is decoded once per process."""

    kind: ClassVar[str]

    def __init__(self, database: Database, model_type: type[ModelT]) -> None:
        super().__init__(database)
        self._model_type = model_type
        self._cache: dict[str, tuple[int, ModelT]] = {}
        self._cached_revision: int | None = None

    def _list_models(self) -> list[ModelT]:
        """Return the current models. An unchanged model is the same object each time, and must not be modified."""
        revision, cache = self._documents.get_revision(self.kind), self._cache
        if revision is None or revision != self._cached_revision:
            sql = "SELECT key, written_ns FROM documents FINAL WHERE kind = {kind:String} ORDER BY key"
            versions = {row["key"]: row["written_ns"] for row in self._database.query_rows(dict, sql, kind=self.kind)}
            cache = {key: entry for key, entry in cache.items() if versions.get(key) == entry[0]}
            models = self._documents.get_documents(self.kind, sorted(versions.keys() - cache), self._model_type)
            cache |= {key: (versions[key], model) for key, model in models.items()}
            self._cache, self._cached_revision = cache, revision
        return [model for _, model in cache.values()]


class TopicRepository(_ModelRepository[TopicModel]):
    kind = "topic_model"
    erasable_kinds = (kind,)

    def __init__(self, database: Database) -> None:
        super().__init__(database, TopicModel)

    def list_models(self) -> dict[str, TopicModel]:
        """Return the topic model of each service that has one."""
        return {model.service: model for model in self._list_models()}

    def save_model(self, service: str, model: TopicModel | None) -> None:
        """Replace the topic model of `service`, or delete it if `model` is None."""
        self._documents.put_document(self.kind, service, model)

    def prepare_erasure(self, row: dict[str, str], trace_ids: Set[str]) -> DocumentWrite:
        """Also clear the centroid of a topic that loses a label source: in a small topic, it describes that request."""
        model = msgspec.json.decode(row["body"], type=TopicModel)
        for index, topic in enumerate(model.topics):
            remaining_sources = [source for source in topic.label_sources if source.trace_id not in trace_ids]
            if remaining_sources != topic.label_sources:
                model.topics[index] = replace(topic, centroid=b"", label_sources=remaining_sources)
        return DocumentWrite(self.kind, row["key"], model)


class PredictorRepository(_ModelRepository[Predictor]):
    kind = "predictor"
    erasable_kinds = (kind,)

    def __init__(self, database: Database) -> None:
        super().__init__(database, Predictor)

    def list_predictors(self) -> dict[tuple[str, str], Predictor]:
        """Return the predictor of each pair of service and family that has labels."""
        return {(model.status.service, model.status.family): model for model in self._list_models()}

    def save_predictor(self, predictor: Predictor) -> None:
        self._documents.put_document(self.kind, _build_key(predictor.status), predictor)

    def delete_predictor(self, predictor: Predictor) -> None:
        self._documents.put_document(self.kind, _build_key(predictor.status), None)

    def prepare_erasure(self, row: dict[str, str], trace_ids: Set[str]) -> DocumentWrite:
        """Delete the whole predictor, because its weights derive from the erased runs. It is then trained again."""
        return DocumentWrite(self.kind, row["key"], None)


def _build_key(status: PredictorStatus) -> str:
    return msgspec.json.encode([status.service, status.family]).decode()
