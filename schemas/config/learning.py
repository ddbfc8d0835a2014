"""The `learning` section: the embedding models topics and the failure predictor."""

from pydantic import Field

from tracesieve.schemas.base import StrictModel

MULTILINGUAL_MODEL = "minishlab/potion-multilingual-128M"
ENGLISH_MODEL = "minishlab/potion-base-8M"


class LearningConfig(StrictModel):
    embedding_models: list[str] = Field(default_factory=lambda: [MULTILINGUAL_MODEL, ENGLISH_MODEL])
    """Model2Vec models, whose vectors are concatenated. Each is a directory, or `NAME` or `NAME@REVISION` on the
    Hugging Face hub. An empty list turns off topics and grouping by meaning."""
    predictor: bool = True
    """Whether failure predictors are trained and applied."""
    label_scorers: list[str] = Field(default_factory=lambda: ["*"])
    """Patterns for the names of the outside scores that train the predictor."""
