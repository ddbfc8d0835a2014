"""Convert the safetensors weights of a BERT-style token classifier to a CTranslate2 encoder, without PyTorch."""

import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ctranslate2 import specs
from safetensors.numpy import load_file

from tracesieve.common.errors import UserError


class _LayerWeightNames(NamedTuple):
    """The names of one transformer layer's weights in a checkpoint, with `{}` for the layer index."""

    query: str
    key: str
    value: str
    attention_output: str
    attention_norm: str
    feed_forward_input: str
    feed_forward_output: str
    feed_forward_norm: str


_BERT_LAYER = _LayerWeightNames(
    query="encoder.layer.{}.attention.self.query",
    key="encoder.layer.{}.attention.self.key",
    value="encoder.layer.{}.attention.self.value",
    attention_output="encoder.layer.{}.attention.output.dense",
    attention_norm="encoder.layer.{}.attention.output.LayerNorm",
    feed_forward_input="encoder.layer.{}.intermediate.dense",
    feed_forward_output="encoder.layer.{}.output.dense",
    feed_forward_norm="encoder.layer.{}.output.LayerNorm",
)
_DISTILBERT_LAYER = _LayerWeightNames(
    query="transformer.layer.{}.attention.q_lin",
    key="transformer.layer.{}.attention.k_lin",
    value="transformer.layer.{}.attention.v_lin",
    attention_output="transformer.layer.{}.attention.out_lin",
    attention_norm="transformer.layer.{}.sa_layer_norm",
    feed_forward_input="transformer.layer.{}.ffn.lin1",
    feed_forward_output="transformer.layer.{}.ffn.lin2",
    feed_forward_norm="transformer.layer.{}.output_layer_norm",
)
_LAYERS = {"bert": _BERT_LAYER, "roberta": _BERT_LAYER, "xlm-roberta": _BERT_LAYER, "distilbert": _DISTILBERT_LAYER}
_PERSON_LABEL = re.compile(r"(?:[BIELSU]-)?(?:PER|PERSON|(?:FIRST|LAST|GIVEN|SUR)?_?NAME)", re.IGNORECASE)


def convert_checkpoint(source_directory: Path, output_directory: Path) -> None:
    """Write the int8 encoder, the classification head and the tokenizer of a checkpoint to `output_directory`.

    Raises:
        UserError: The model type is not supported, or the model has no person label.
    """
    config = json.loads((source_directory / "config.json").read_bytes())
    model_type = config.get("model_type")
    if model_type not in _LAYERS:
        raise UserError(f"redaction.model: the model's type is {model_type}, not one of {', '.join(_LAYERS)}")
    labels = config.get("id2label", {})
    person_label_ids = [int(label_id) for label_id, label in labels.items() if _PERSON_LABEL.fullmatch(label)]
    if not person_label_ids:
        raise UserError("redaction.model: the model has no person label, such as B-PER")
    weights = {
        re.sub(r"^(distilbert|bert|roberta)\.", "", name): tensor.astype(np.float32, copy=False)
        for name, tensor in load_file(source_directory / "model.safetensors").items()
    }
    spec = specs.TransformerEncoderModelSpec(_build_encoder_spec(config, weights))
    # The encoder receives token ids, so its vocabulary is a placeholder.
    spec.register_vocabulary([str(index) for index in range(spec.get_vocabulary_size())])
    spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = config.get("layer_norm_eps", 1e-12)
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(output_directory))
    np.savez(
        output_directory / "head.npz",
        weight=weights["classifier.weight"],
        bias=weights["classifier.bias"],
        person=person_label_ids,
    )
    _write_tokenizer(source_directory, output_directory / "tokenizer.json")


def _build_encoder_spec(config: dict[str, Any], weights: dict[str, Any]) -> Any:
    encoder = specs.TransformerEncoderSpec(
        config.get("n_layers") or config["num_hidden_layers"],
        config.get("n_heads") or config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )

    def set_linear_weights(spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def set_norm_weights(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    positions = weights["embeddings.position_embeddings.weight"]
    if "roberta" in config["model_type"]:
        positions = positions[config["pad_token_id"] + 1 :]
    if (segments := weights.get("embeddings.token_type_embeddings.weight")) is not None:
        positions = positions + segments[0]  # Every input is a single segment.
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    encoder.position_encodings.encodings = positions
    set_norm_weights(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for index, layer in enumerate(encoder.layer):
        names = _LayerWeightNames(*(template.format(index) for template in _LAYERS[config["model_type"]]))
        set_linear_weights(layer.self_attention.linear[0], names.query, names.key, names.value)
        set_linear_weights(layer.self_attention.linear[1], names.attention_output)
        set_norm_weights(layer.self_attention.layer_norm, names.attention_norm)
        set_linear_weights(layer.ffn.linear_0, names.feed_forward_input)
        set_linear_weights(layer.ffn.linear_1, names.feed_forward_output)
        set_norm_weights(layer.ffn.layer_norm, names.feed_forward_norm)
    return encoder


def _write_tokenizer(source_directory: Path, output_path: Path) -> None:
    if (source_directory / "tokenizer.json").exists():
        shutil.copyfile(source_directory / "tokenizer.json", output_path)
        return
    # Older BERT checkpoints have only a WordPiece vocabulary.
    tokens = (source_directory / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer_config = json.loads((source_directory / "tokenizer_config.json").read_bytes())
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": tokenizer_config.get("do_lower_case", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": ["[CLS]", vocabulary["[CLS]"]],
            "sep": ["[SEP]", vocabulary["[SEP]"]],
        },
        "model": {
            "type": "WordPiece",
            "vocab": vocabulary,
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    output_path.write_text(json.dumps(tokenizer), encoding="utf-8")
