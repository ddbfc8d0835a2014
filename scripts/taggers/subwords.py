"""Reduce a pretrained multilingual embedding to the few dimensions per subword that the taggers use.

Some dimensions are linear predictors of names and of their neighbours. They are fitted on all languages together, so a
language with little labelled text gains from the others. The rest are the principal components of each script.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from marisa_trie import Trie
from safetensors.numpy import load_file

from benchmarks.name_corpora import Sentence
from scripts.taggers.network import OTHER, OTHER_ENTITY, PERSON, label_units
from tracesieve.redaction.core.languages import SCRIPT_LETTERS, load_languages
from tracesieve.redaction.names.subwords import (
    QUANTIZATION_STEP,
    SUBWORD_DIMENSIONS,
    UNSPACED_SCRIPTS,
    WORD_START,
    get_subword_path,
)
from tracesieve.redaction.names.tagger_features import fold_word, simplify_han, tokenize_sentence
from tracesieve.redaction.names.word_table import encode_trie, load_word_table

EMBEDDING_MODEL = "minishlab/potion-multilingual-128M"
_RIDGE_PENALTY = 3.0
_MAX_CONTEXT_SENTENCES = 8000
Embedding = tuple[Trie, np.ndarray]


def build_subword_tables(corpora: Mapping[str, list[Sentence]]) -> None:
    """Write the table of each script. `corpora` has the labelled sentences of each language."""
    embeddings = dict(_iter_embeddings({load_languages()[language].script for language in corpora}))
    predictors = np.hstack([_fit_name_predictors(embeddings), _fit_context_predictors(embeddings, corpora)])
    for script, (trie, vectors) in embeddings.items():
        components = np.linalg.eigh(vectors.T @ vectors)[1][:, predictors.shape[1] - SUBWORD_DIMENSIONS :]
        reduced = vectors @ np.hstack([predictors, components]).astype(np.float32)
        quantized = np.round(reduced / reduced.std(axis=0) / QUANTIZATION_STEP).clip(-127, 127).astype(np.int8)
        np.savez_compressed(get_subword_path(script), trie=encode_trie(trie), vectors=quantized)


def _iter_embeddings(scripts: set[str]) -> Iterator[tuple[str, Embedding]]:
    """Yield the folded subwords of each script, with their centred unit vectors."""
    directory = Path(snapshot_download(EMBEDDING_MODEL, allow_patterns=["model.safetensors", "tokenizer.json"]))
    vocabulary = [subword for subword, _ in json.loads((directory / "tokenizer.json").read_bytes())["model"]["vocab"]]
    (all_vectors,) = load_file(directory / "model.safetensors").values()
    for script in sorted(scripts):
        is_in_script = re.compile(f"{WORD_START}?[{SCRIPT_LETTERS[script]}]+").fullmatch
        rows_by_subword: dict[str, int] = {}
        for row, subword in enumerate(vocabulary):  # The first variant of a subword is the most frequent one.
            if is_in_script(subword):
                key = simplify_han(subword.lstrip(WORD_START)) if script in UNSPACED_SCRIPTS else fold_word(subword)
                rows_by_subword.setdefault(key, row)
        trie = Trie(filter(None, rows_by_subword))
        vectors = all_vectors[[rows_by_subword[trie.restore_key(index)] for index in range(len(trie))]]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
        yield script, (trie, vectors - vectors.mean(axis=0))


def _fit_name_predictors(embeddings: Mapping[str, Embedding]) -> np.ndarray:
    """Predict the codes of the name tables that WikiNER filled."""
    inputs, targets = [], []
    for script in ("latin", "cyrillic"):
        trie, vectors = embeddings[script]
        subwords, rows = zip(*trie.items(WORD_START), strict=True)
        codes = [load_word_table(script).get_code(subword[1:]) for subword in subwords]
        inputs.append(vectors[list(rows)])
        targets += [
            (code[:1] in ("P", "p"), code[:1] == "L", code[:1] == "G", "g" in code, "s" in code) for code in codes
        ]
    return _fit_ridge_regression(np.vstack(inputs), np.array(targets, np.float32))


def _fit_context_predictors(embeddings: Mapping[str, Embedding], corpora: Mapping[str, list[Sentence]]) -> np.ndarray:
    """Predict how often a word is in an entity, and how often it is directly before or after one."""
    inputs, targets = [], []
    for language, sentences in corpora.items():
        script = load_languages()[language].script
        trie, vectors = embeddings[script]
        outcomes_by_word = defaultdict(list)
        for sentence in sentences[:_MAX_CONTEXT_SENTENCES]:
            spans, tokens = tokenize_sentence(language, sentence[0])
            labels, start = [OTHER, *label_units(sentence, spans), OTHER], 1
            for word, _ in tokens:
                end = start + (len(word) if script in UNSPACED_SCRIPTS and word.isalpha() else 1)
                outcomes_by_word[word].append((labels[start - 1], labels[start], labels[end]))
                start = end
        for word, outcomes in outcomes_by_word.items():
            row = trie.get(word if script in UNSPACED_SCRIPTS else WORD_START + fold_word(word))
            if row is not None and len(outcomes) > 1:
                is_entity = np.array(outcomes)[:, :, None] == [PERSON, OTHER_ENTITY]
                is_entity[:, ::2] &= ~is_entity[:, 1:2].any(axis=2, keepdims=True)
                inputs.append(vectors[row])
                targets.append(is_entity.mean(axis=0).ravel())
    return _fit_ridge_regression(np.array(inputs), np.array(targets))


def _fit_ridge_regression(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    covariance = inputs.T @ inputs + _RIDGE_PENALTY * np.eye(inputs.shape[1])
    return np.linalg.solve(covariance, inputs.T @ (targets - targets.mean(axis=0)))
