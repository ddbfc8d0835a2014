"""A linear classifier for Japanese name candidates.

The features are parts of speech, particles, endings and word classes, never whole names.
`scripts/taggers/japanese.py` fits the weights. The feature strings are the keys of the weights file.
"""

import json
import re
from functools import cache, lru_cache
from itertools import repeat
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from tracesieve.redaction.names.japanese_words import (
    HONORIFIC,
    ORGANISATION,
    ROLE_BEFORE,
    TITLE,
    JapaneseToken,
    has_person_entry,
)

WEIGHTS_FILE = Path(__file__).with_name("japanese_weights.json")
_FUNCTION_WORD_TAGS = ("助詞", "助動詞", "補助記号", "空白")
_MAX_CONTEXT_CHARACTERS = 80
_MAX_CONTEXT_TOKENS = 12
# The context features, which cost the most, lift no training candidate above zero from a lower score.
_MIN_LOCAL_SCORE = -4.2
_get_word_fields = attrgetter("text", "tags", "is_out_of_vocabulary")
_TOPICS = {
    "firm": "会社|企業|法人|設立|本社|買収|傘下|株式|事業|合併|創業|ブランド|メーカー",
    "goods": "製品|商品|発売|販売|開発|製造|ソフト|搭載|生産|機能|サービス|プラン|在庫",
    "team": "チーム|クラブ|移籍|リーグ|契約|加入|優勝|試合",
    "work": "アルバム|バンド|映画|番組|放送|作品|曲",
    "place": "位置|都市|地域|所在|州|県|郡|市|町|村",
    "life": "生まれ|出身|彼|父|母|兄|弟|姉|妹|妻|夫|娘|息子|結婚|死|殺|友人",
    "speech": "述べ|語っ|言っ|主張|批判|考え|命じ|会っ|連絡",
    "job": "就任|博士|教授|学者|政治家|俳優|歌手|作家|監督|担当|演じ|任命",
}
_TOPICS_BY_WORD = {word: name for name, words in _TOPICS.items() for word in words.split("|")}
_TOPIC_WORD = re.compile("|".join(_TOPICS_BY_WORD))  # Without groups, `re` skips to the first letters.
_PATTERNS_AFTER = {
    "honorific": HONORIFIC,
    "title": TITLE,
    "organisation": ORGANISATION,
    "latin": re.compile(" ?[A-Za-z]"),
    "ordinal": re.compile(r"\d\d?世"),
    "joins": re.compile(
        "[にへとで](?:の)?(?:.{0,8})(?:移籍|加入|入団|入社|契約|所属|買収|対戦|移転|移住|参加|開催|出場|出演|到着)"
    ),
    "made": re.compile("[をがは](?:.{0,4})(?:設立|発売|開発|買収|結成|創業|退団|退社|発表|製造|運営|採用|使用)"),
    "owns": re.compile("の(?:[父母兄弟姉妹妻夫娘子孫死]|息子|[長次三][男女]|後任|弟子|友人|著|言葉|指揮|部下|師)"),
    "listed": re.compile("[、やと][ァ-ヺー]+・"),
    "is": re.compile("です|でございます"),
}
_PATTERNS_BEFORE = {
    "role": ROLE_BEFORE,
    "firm": re.compile(
        "(?:会社|法人|企業|バンド|ブランド|メーカー|大手|クラブ|チーム|リーグ|[部州国郡県市])(?:の|である|・|、)?$"
    ),
    "latin": re.compile("[A-Za-z]{2} ?$"),
}


class JapaneseCandidate(NamedTuple):
    """The last three arguments of `extract_features`."""

    start_index: int
    end_index: int
    script: str


def predict_person(text: str, tokens: list[JapaneseToken], start_index: int, end_index: int, script: str) -> bool:
    """Return whether a candidate is classified as a person. The arguments are those of `extract_features`."""
    get_weight = _load_weights()[script].get
    score = sum(map(get_weight, _extract_local_features(text, tokens, start_index, end_index), repeat(0.0)))
    if score < _MIN_LOCAL_SCORE and not TITLE.match(text, tokens[end_index - 1].end):
        return False
    return sum(map(get_weight, _extract_context_features(text, tokens, start_index, end_index), repeat(0.0)), score) > 0


def extract_features(
    text: str, tokens: list[JapaneseToken], start_index: int, end_index: int, script: str
) -> list[str]:
    """Return the features of the candidate `tokens[start_index:end_index]`.

    Args:
        text: The text that the token offsets refer to.
        tokens: The tokens of the sentence.
        start_index: The index of the candidate's first token.
        end_index: The index after the candidate's last token.
        script: How the candidate is written: "native", "katakana" or "dotted" (katakana with separators).
    """
    arguments = text, tokens, start_index, end_index
    return _extract_local_features(*arguments) + _extract_context_features(*arguments)


def _extract_local_features(text: str, tokens: list[JapaneseToken], start_index: int, end_index: int) -> list[str]:
    """Describe the candidate and the two tokens on each side."""
    start, end = tokens[start_index].start, tokens[end_index - 1].end
    words = tuple(map(_get_word_fields, tokens[start_index:end_index]))
    word_features, last_class = _describe_words(words)
    next_token = _describe_token(tokens, end_index)
    return [
        *word_features,
        f"letter before {text[start - 1 : start]}",
        f"letter after {text[end : end + 1]}",
        f"letters after {text[end : end + 2]}",
        f"before {_describe_token(tokens, start_index - 1)}",
        f"after {next_token}",
        f"second before {_describe_token(tokens, start_index - 2)}",
        f"second after {_describe_token(tokens, end_index + 1)}",
        f"{last_class} then {next_token}",
    ]


@lru_cache(maxsize=10_000)
def _describe_words(words: tuple[tuple[str, tuple[str, ...], bool], ...]) -> tuple[list[str], str]:
    """Return the features of a candidate that do not depend on its context, and the class of its last word."""
    tokens = [JapaneseToken(0, 0, *fields) for fields in words]
    name = "".join([token.text for token in tokens])
    content_words = [token for token in tokens if token.tags[0] not in _FUNCTION_WORD_TAGS] or tokens[:1]
    classes = [_classify_token(word) for word in content_words]
    coarse_classes = [word_class.partition(":")[0] for word_class in classes]
    features = [
        "any",
        f"first {classes[0]}",
        f"last {classes[-1]}",
        f"shape {' '.join(coarse_classes[:3])}",
        f"letters {min(len(name), 7)}",
        f"last letter {name[-1]}",
        f"last letters {name[-2:]}",
        f"first word's last letter {content_words[0].text[-1]}",
        f"has a first name {'person:名' in classes[:-1] or 'person:一般' in classes[:-1]}",
        *[f"has {word_class}" for word_class in sorted(set(coarse_classes))],
    ]
    return features, coarse_classes[-1]


def _extract_context_features(text: str, tokens: list[JapaneseToken], start_index: int, end_index: int) -> list[str]:
    """Describe the topic of the sentence, and the phrases around the candidate."""
    start, end = tokens[start_index].start, tokens[end_index - 1].end
    context_start = max(tokens[0].start, start - _MAX_CONTEXT_CHARACTERS)
    context_end = min(tokens[-1].end, end + _MAX_CONTEXT_CHARACTERS)
    topics = {_TOPICS_BY_WORD[word] for word in _TOPIC_WORD.findall(text, context_start, context_end)}
    context_tokens = [
        *tokens[max(0, start_index - _MAX_CONTEXT_TOKENS) : start_index],
        *tokens[end_index : end_index + _MAX_CONTEXT_TOKENS],
    ]
    return [
        *[f"near {tag}" for tag in sorted({token.tags[2] for token in context_tokens if token.is_proper_noun})],
        *[f"topic {topic}" for topic in sorted(topics)],
        *[f"then {name}" for name, pattern in _PATTERNS_AFTER.items() if pattern.match(text, end)],
        *[f"follows {name}" for name, cue in _PATTERNS_BEFORE.items() if cue.search(text, max(0, start - 8), start)],
    ]


@cache
def _load_weights() -> dict[str, dict[str, float]]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes()))


def _classify_token(token: JapaneseToken) -> str:
    if token.is_person:
        return f"person:{token.tags[3]}"
    if token.is_out_of_vocabulary:
        return "unknown"
    noun_class = "proper" if token.is_proper_noun else "common"
    if token.tags[2] == "地名":
        noun_class = "place"
    return f"{noun_class}{'?' if has_person_entry(token.text) else ''}:{token.tags[2]}"


def _describe_token(tokens: list[JapaneseToken], index: int) -> str:
    """Return the text of a function word, the tags of a content word, or "edge" outside the sentence."""
    if not 0 <= index < len(tokens):
        return "edge"
    token = tokens[index]
    return token.text if token.tags[0] in _FUNCTION_WORD_TAGS else "-".join(token.tags[:3])
