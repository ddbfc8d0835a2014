import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from tracesieve.common.errors import UserError
from tracesieve.redaction import Redactor
from tracesieve.redaction.names.model_cache import ensure_converted_model
from tracesieve.schemas.config.redaction import PINNED_NER_MODEL, RedactionConfig
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

HIDDEN_SIZE = 16


@pytest.fixture(autouse=True)
def empty_model_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACESIEVE_CACHE_DIR", str(tmp_path / "cache"))


def write_checkpoint(directory, person_log_odds):
    """Write a one-layer DistilBERT that gives every token `person_log_odds`, and return its path as a string."""
    layer = "distilbert.transformer.layer.0"
    linear_names = [f"{layer}.attention.{name}_lin" for name in ("q", "k", "v", "out")]
    linear_names += [f"{layer}.ffn.lin1", f"{layer}.ffn.lin2"]
    norm_names = [f"{layer}.sa_layer_norm", f"{layer}.output_layer_norm", "distilbert.embeddings.LayerNorm"]
    shapes = {
        **{f"{name}.weight": (HIDDEN_SIZE, HIDDEN_SIZE) for name in linear_names},
        **{f"{name}.weight": HIDDEN_SIZE for name in norm_names},
        **{f"{name}.bias": HIDDEN_SIZE for name in linear_names + norm_names},
        "distilbert.embeddings.word_embeddings.weight": (3, HIDDEN_SIZE),
        "distilbert.embeddings.position_embeddings.weight": (128, HIDDEN_SIZE),
    }
    weights = {name: np.random.default_rng(0).random(shape, np.float32) for name, shape in shapes.items()}
    weights["classifier.weight"] = np.zeros((2, HIDDEN_SIZE), np.float32)
    weights["classifier.bias"] = np.float32([0, person_log_odds])
    directory.mkdir()
    save_file(weights, directory / "model.safetensors")
    config = {"model_type": "distilbert", "n_layers": 1, "n_heads": 2, "id2label": {0: "O", 1: "B-PER"}}
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n")
    (directory / "tokenizer_config.json").write_text("{}")
    return str(directory)


@pytest.mark.parametrize(("person_log_odds", "expected"), [(9, "We use PERSON there."), (-9, "We use Zorvath there.")])
def test_model_from_local_directory_classifies_ambiguous_name(tmp_path, person_log_odds, expected):
    redactor = Redactor(RedactionConfig(model=write_checkpoint(tmp_path / "model", person_log_odds)))
    assert PSEUDONYM_PATTERN.sub(r"\g<type>", redactor.redact("We use Zorvath there.")) == expected


def test_model_directory_without_checkpoint_raises_user_error(tmp_path):
    with pytest.raises(UserError, match="cannot load the name model"):
        Redactor(RedactionConfig(model=str(tmp_path)))


def test_default_model_with_wrong_checksum_is_rejected(tmp_path, monkeypatch):
    directory = write_checkpoint(tmp_path / "modified", 0)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: directory)
    with pytest.raises(UserError, match="pinned checksum"):
        ensure_converted_model(PINNED_NER_MODEL, None)
