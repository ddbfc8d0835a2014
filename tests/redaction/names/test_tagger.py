import pytest

from tracesieve.redaction.core.languages import load_languages
from tracesieve.redaction.names.tagger import tag_sentence
from tracesieve.redaction.names.tagger_features import tokenize_sentence
from tracesieve.redaction.names.tagger_network import NameTagger, load_tagger

TAGGED_LANGUAGES = sorted(code for code, language in load_languages().items() if language.tagger)


@pytest.mark.parametrize("language", TAGGED_LANGUAGES)
def test_predict_log_odds_mixed_scripts_returns_one_value_per_unit(language):
    spans, tokens = tokenize_sentence(
        language, "Ana 12 \0 ² 克拉特巴克𠮷 김서연입니다 Ольга राहुल خالد \u0301 🙂" + "x" * 99
    )
    assert len(load_tagger(language).predict_log_odds(tokens)) == len(spans)


def test_predict_log_odds_long_sentence_equals_its_excerpt():
    tagger = load_tagger("es")
    _, tokens = tokenize_sentence("es", "Ayer hablé con Inés Barreiro sobre el pedido de la mesa, " * 15)
    log_odds, size = tagger.predict_log_odds(tokens), tagger.context_size
    for index in range(size, len(tokens) - size):
        excerpt_log_odds = tagger.predict_log_odds(tokens[index - size : index + size + 1])
        assert excerpt_log_odds[size] == pytest.approx(log_odds[index], abs=1e-3)


def test_tag_sentence_name_in_prose_returns_its_offsets():
    sentence = "Ayer hablé con Inés Barreiro sobre el pedido."
    assert [sentence[start:end] for start, end in tag_sentence("es", sentence)] == ["Inés Barreiro"]


def test_tag_sentence_ordinary_words_only_skips_network(monkeypatch):
    monkeypatch.delattr("tracesieve.redaction.names.tagger.load_tagger")
    assert tag_sentence("es", "Queremos cambiar el pedido.") == ()


def test_tag_sentence_distant_names_returns_both():
    sentence = "Inés Barreiro pidió que el pedido de ayer se enviara cuanto antes al domicilio de Juan de la Vega."
    names = [sentence[start:end] for start, end in tag_sentence("es", sentence)]
    assert names == ["Inés Barreiro", "Juan de la Vega"]


def test_predict_log_odds_other_tokens_cached_first_returns_identical_values():
    _, tokens = tokenize_sentence("ru", "Вчера Ольга Воронцова отменила заказ из Твери.")
    warm_tagger = NameTagger("ru")
    for token in reversed(tokens[::2]):
        warm_tagger.predict_log_odds([token])
    assert warm_tagger.predict_log_odds(tokens) == NameTagger("ru").predict_log_odds(tokens)


def test_predict_batch_returns_exactly_the_values_of_each_sentence_alone():
    sentences = ["Вчера Ольга Воронцова отменила заказ.", "", "Ольга из Твери"]
    token_lists = [tokenize_sentence("ru", sentence)[1] for sentence in sentences]
    expected_log_odds = [NameTagger("ru").predict_log_odds(tokens) for tokens in token_lists]
    assert NameTagger("ru").predict_batch(token_lists) == expected_log_odds


def test_tag_sentence_misrouted_language_returns_only_full_names():
    sentence = "Madhësia e shigjetave të rrëshqitjes iu dërgua Marco Bianchi nëpërmjet postës."
    assert [sentence[start:end] for start, end in tag_sentence("it", sentence)] == ["Marco Bianchi"]
