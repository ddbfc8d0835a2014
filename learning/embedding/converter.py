"""Converts a Model2Vec checkpoint to files that can be memory-mapped."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from tracesieve.common.errors import UserError
from tracesieve.learning.embedding.embedder import ASCII_MARKER_FILE, SCALES_FILE, VECTORS_FILE
from tracesieve.learning.embedding.tokenizer import WORD_START, write_vocabulary

_TENSOR_NAME = "embeddings"
_ROWS_PER_CHUNK = 20_000
_INT8_MAX = 127
# A model with this share of ASCII tokens knows other scripts only as single characters, whose vectors are noise.
_MIN_ASCII_SHARE = 0.9


def convert_checkpoint(source_directory: Path, output_directory: Path) -> None:
    """Write the vocabulary and the int8 token vectors of the checkpoint in `source_directory` to `output_directory`.

    Raises:
        UserError: The checkpoint is not a Model2Vec model with a Unigram or WordPiece tokenizer and one
            vector per token.
    """
    weights_path = source_directory / "model.safetensors"
    tokenizer = json.loads((source_directory / "tokenizer.json").read_bytes())["model"]
    with safe_open(weights_path, "numpy") as weights:
        if tokenizer.get("type") not in ("Unigram", "WordPiece") or list(weights.keys()) != [_TENSOR_NAME]:
            raise UserError("learning.embedding_models: expected Model2Vec, with a Unigram or WordPiece tokenizer")
        token_count, dimension = weights.get_slice(_TENSOR_NAME).get_shape()
    vocabulary = _read_vocabulary(tokenizer)
    token_ids = write_vocabulary(vocabulary, output_directory)
    if sum(token.removeprefix(WORD_START).isascii() for token, _ in vocabulary) >= _MIN_ASCII_SHARE * token_count:
        (output_directory / ASCII_MARKER_FILE).touch()
    vectors = np.zeros((token_count, dimension), np.int8)
    scales = np.zeros(token_count, np.float32)
    for start in range(0, token_count, _ROWS_PER_CHUNK):
        end = min(token_count, start + _ROWS_PER_CHUNK)
        with safe_open(weights_path, "numpy") as weights:  # Reopened for each chunk, which unmaps the previous one.
            chunk = weights.get_slice(_TENSOR_NAME)[start:end].astype(np.float32)
        chunk_scales = np.abs(chunk).max(axis=1).clip(min=1e-12) / _INT8_MAX
        scales[token_ids[start:end]] = chunk_scales
        vectors[token_ids[start:end]] = np.rint(chunk / chunk_scales[:, None])
    np.save(output_directory / VECTORS_FILE, vectors)
    np.save(output_directory / SCALES_FILE, scales)


def _read_vocabulary(tokenizer: dict[str, Any]) -> list[tuple[str, float]]:
    """Return each token and its score, ordered by id. WordPiece tokens get one score, so the fewest tokens win."""
    if tokenizer["type"] == "Unigram":
        return list(tokenizer["vocab"])
    prefix = tokenizer["continuing_subword_prefix"]
    tokens = sorted(tokenizer["vocab"], key=tokenizer["vocab"].get)
    return [(token.removeprefix(prefix) if token.startswith(prefix) else WORD_START + token, -1.0) for token in tokens]
