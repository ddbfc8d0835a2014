"""Provides the embedding models without ever making the caller wait for a download."""

import atexit
import logging
import subprocess
import sys
import threading
import time
from functools import cache
from pathlib import Path

from tracesieve.common.errors import UserError
from tracesieve.common.model_cache import ModelCache, PinnedModel
from tracesieve.learning.embedding.converter import convert_checkpoint
from tracesieve.learning.embedding.embedder import TextEmbedder
from tracesieve.schemas.config.learning import ENGLISH_MODEL, MULTILINGUAL_MODEL, LearningConfig

logger = logging.getLogger(__name__)

RETRY_SECONDS = 600
_MODEL_CACHE = ModelCache(
    prefix="embeddings",
    description="embedding model",
    setting="learning.embedding_models",
    pinned_models={
        MULTILINGUAL_MODEL: PinnedModel(
            "73908c3438cf03b6a01bcb9611d62b23d0726f08",
            {
                "model.safetensors": "14b5eb39cb4ce5666da8ad1f3dc6be4346e9b2d601c073302fa0a31bf7943397",
                "tokenizer.json": "19f1909063da3cfe3bd83a782381f040dccea475f4816de11116444a73e1b6a1",
            },
        ),
        ENGLISH_MODEL: PinnedModel(
            "bf8b056651a2c21b8d2565580b8569da283cab23",
            {
                "model.safetensors": "f65d0f325faadc1e121c319e2faa41170d3fa07d8c89abd48ca5358d9a223de2",
                "tokenizer.json": "e67e803f624fb4d67dea1c730d06e1067e1b14d830e2c2202569e3ef0f70bb50",
            },
        ),
    },
    file_names=["model.safetensors", "tokenizer.json"],
    convert_checkpoint=convert_checkpoint,
)
_FETCH_SCRIPT = f"import sys, {__name__} as loader; list(map(loader.fetch_embedding_model, sys.argv[1:]))"


def find_embedder(config: LearningConfig) -> TextEmbedder | None:
    """Return the process's embedder, or None while its models are turned off, downloading or unavailable.

    If a model is not cached, the first call starts its download in the background. Call again later.
    """
    return _get_loader(tuple(config.embedding_models)).find_embedder() if config.embedding_models else None


def fetch_embedding_model(model: str) -> Path:
    """Download and convert `model`, an item of `learning.embedding_models`, and return its directory in the cache.

    Raises:
        UserError: The model cannot be downloaded or converted.
    """
    try:
        return _MODEL_CACHE.ensure_model(*_split_revision(model))
    except UserError:
        raise
    except Exception as error:  # The hub client and the file system share no exception type.
        reason = (str(error).strip().splitlines() or [""])[0][:200]
        raise UserError(f"cannot fetch the embedding model {model} ({type(error).__name__}: {reason})") from None


def _split_revision(model: str) -> tuple[str, str | None]:
    name, _, revision = model.partition("@")
    return (name, revision) if revision and not Path(model).expanduser().is_dir() else (model, None)


class _EmbedderLoader:
    """Fetches models in a subprocess, which returns the conversion's memory and does not delay a shutdown."""

    def __init__(self, models: tuple[str, ...]) -> None:
        self._models = models
        self._embedder: TextEmbedder | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._retry_time = 0.0
        self._lock = threading.Lock()

    def find_embedder(self) -> TextEmbedder | None:
        with self._lock:
            if self._embedder is None and time.monotonic() >= self._retry_time:
                try:
                    self._poll_models()
                except (UserError, OSError, RuntimeError, ValueError) as error:
                    logger.warning("topics are off, because an embedding model is unavailable: %s", error)
                    self._retry_time = time.monotonic() + RETRY_SECONDS
            return self._embedder

    def _poll_models(self) -> None:
        if self._process and self._process.poll() is None:
            return
        finished_process, self._process = self._process, None
        directories = [_MODEL_CACHE.get_directory(*_split_revision(model)) for model in self._models]
        if all(directory.is_dir() for directory in directories):
            self._embedder = TextEmbedder(directories)
        elif finished_process:
            raise UserError("it could not be fetched. Run `tracesieve fetch-model` to see the cause.")
        else:
            logger.info("fetching the embedding models in the background: %s", ", ".join(self._models))
            command = [sys.executable, "-P", "-c", _FETCH_SCRIPT, *self._models]
            self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            atexit.register(self._process.terminate)


@cache
def _get_loader(models: tuple[str, ...]) -> _EmbedderLoader:
    return _EmbedderLoader(models)
