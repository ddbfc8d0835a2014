import pytest

from tests.store.conftest import store  # noqa: F401
from tracesieve.learning.embedding import find_embedder
from tracesieve.learning.embedding.loader import fetch_embedding_model
from tracesieve.schemas.config.learning import LearningConfig


@pytest.fixture(scope="session")
def embedder():
    """The default embedder, whose models are downloaded first if they are not cached."""
    config = LearningConfig()
    for model in config.embedding_models:
        fetch_embedding_model(model)
    return find_embedder(config)
