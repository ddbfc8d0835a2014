import itertools
import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.support.server import wait_until
from tracesieve.common.batches import split_into_batches
from tracesieve.common.errors import UserError
from tracesieve.learning.embedding import find_embedder
from tracesieve.learning.embedding.loader import fetch_embedding_model
from tracesieve.learning.embedding.tokenizer import UnigramTokenizer, write_vocabulary
from tracesieve.schemas.config.learning import LearningConfig


@pytest.fixture
def checkpoint_directory(tmp_path, monkeypatch):
    """A Model2Vec checkpoint with three orthogonal tokens, and an empty model cache."""
    monkeypatch.setenv("TRACESIEVE_CACHE_DIR", str(tmp_path / "cache"))
    directory = tmp_path / "checkpoint"
    directory.mkdir()
    save_file({"embeddings": np.eye(3, dtype=np.float32)}, directory / "model.safetensors")
    vocabulary = [["▁red", -1.0], ["▁blue", -1.0], ["青", -1.0]]
    (directory / "tokenizer.json").write_text(json.dumps({"model": {"type": "Unigram", "vocab": vocabulary}}))
    return directory


@pytest.mark.parametrize(
    ("text", "paraphrase", "unrelated_text"),
    [
        ("My parcel never arrived", "The package was not delivered", "Reset my password"),
        ("ホテルを予約したい", "宿泊先の部屋を取ってください", "明日の天気を教えて"),
        ("Quiero cancelar mi pedido", "Anula la compra", "¿Qué tiempo hace hoy?"),
    ],
)
def test_embed_texts_paraphrase_is_nearer_than_unrelated_text(embedder, text, paraphrase, unrelated_text):
    vectors = embedder.embed_texts([text, paraphrase, unrelated_text])
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.1


def test_embed_texts_case_numbers_and_pseudonyms_are_ignored(embedder):
    vectors = embedder.embed_texts(["cancel order", "CANCEL order #1234, <PERSON_0123456789ab>!"])
    assert vectors[0] @ vectors[1] == pytest.approx(1)


def test_embed_texts_vector_is_independent_of_other_texts_and_of_cache_eviction(embedder):
    text = "Where is my parcel? 荷物はどこですか"
    expected = embedder.embed_texts([text])[0]
    words = list(map("".join, itertools.product("abcdefghij", repeat=4)))
    other_texts = [" ".join(batch) for batch in split_into_batches(words, 25)]
    vectors = embedder.embed_texts([text, *other_texts, text])
    np.testing.assert_allclose(vectors[[0, -1]], [expected, expected], atol=1e-5)


def test_embed_texts_no_words_gives_zero_rows(embedder):
    assert not embedder.embed_texts(["", "123 ?!"]).any()
    assert len(embedder.embed_texts([])) == 0


def test_encode_word_picks_most_probable_segmentation_and_skips_unknown_characters(tmp_path):
    ids = write_vocabulary([("▁abc", -2.0), ("d", -9.0), ("▁ab", -3.0), ("cd", -3.0)], tmp_path)
    assert UnigramTokenizer(tmp_path).encode_word("abcd?d") == [ids[2], ids[3], ids[1]]


def test_find_embedder_uncached_model_is_fetched_in_background(checkpoint_directory):
    config = LearningConfig(embedding_models=[str(checkpoint_directory)])
    assert find_embedder(config) is None
    vectors = wait_until(lambda: find_embedder(config)).embed_texts(["red", "blue", "青"])
    assert vectors @ vectors.T == pytest.approx(np.eye(3))


def test_find_embedder_broken_model_logs_warning_and_returns_none(checkpoint_directory, caplog):
    (checkpoint_directory / "model.safetensors").write_bytes(b"truncated")
    config = LearningConfig(embedding_models=[str(checkpoint_directory)])
    wait_until(lambda: find_embedder(config) is None and "fetch-model" in caplog.text)
    assert find_embedder(config) is None


def test_fetch_embedding_model_unsupported_tokenizer_raises_user_error(checkpoint_directory):
    (checkpoint_directory / "tokenizer.json").write_text('{"model": {"type": "BPE"}}')
    with pytest.raises(UserError, match="Unigram or WordPiece"):
        fetch_embedding_model(str(checkpoint_directory))
