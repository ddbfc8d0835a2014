"""The pinned name model, and the cache of its int8 CTranslate2 conversion."""

from pathlib import Path

from tracesieve.common.model_cache import ModelCache, PinnedModel
from tracesieve.schemas.config.redaction import PINNED_NER_MODEL

PINNED_REVISION = "dfa2838a127384aabb82ed7719e16dab84c42a2a"
PINNED_SHA256 = {
    "config.json": "50c882556c3e52ce6112a5685c260030118f7a278261f4f3f0020dd9cf533957",
    "model.safetensors": "235ecd699f650ca36513b122d11ce5a80339be1388f06c33c2278368b99914e1",
    "tokenizer.json": "cb26b43c98e8266ae3e99c2a583cf8315d73b33a17e6b20b4df7ff1f22392d34",
}


def _convert_checkpoint(source_directory: Path, output_directory: Path) -> None:
    from tracesieve.redaction.names.model_converter import convert_checkpoint

    convert_checkpoint(source_directory, output_directory)


ensure_converted_model = ModelCache(
    prefix="names",
    description="name model",
    setting="redaction.model",
    pinned_models={PINNED_NER_MODEL: PinnedModel(PINNED_REVISION, PINNED_SHA256)},
    file_names=[*PINNED_SHA256, "vocab.txt", "tokenizer_config.json"],
    convert_checkpoint=_convert_checkpoint,
).ensure_model
