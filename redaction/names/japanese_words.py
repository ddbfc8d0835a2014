"""Tokenize Japanese text with Sudachi, and match the words that typically surround a name."""

import re
import threading
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import msgspec

KANJI = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff々"
JAPANESE = re.compile(f"[\u3041-\u30ff{KANJI}]")
HONORIFIC = re.compile(
    r" ?(?:様(?![々子式な])|さま(?!ざま)|さん|氏(?!名)|くん|君|ちゃん|殿|"
    "先生|と申し|といいます|と言います)"
)
_LOANWORD = re.compile("[ァ-ヺー]{2,20}")
_KANJI_WORD = re.compile(f"[{KANJI}ヶノ]+")
TITLE = re.compile(
    f"[{KANJI}]{{0,5}}?(?:[社会部課係店局所院学校議市町村区船艦機隊団総]長|大統領|首相|大臣|知事|議員|党首|代表|総裁|書記|長官|"
    "教授|博士|医師|弁護士|監督|選手|主任|専務|常務|理事|警部|刑事|被告|容疑者|記者|将軍|提督|司令|[大中少][将佐尉]|元帥|[公侯伯子男]爵|"
    "天皇|親王|皇[子女后帝]|王[子女妃]|夫[人妻]|兄弟|姉妹|一[家族]|親方|本人|自身|以外|名義|宛|個人|[作著役卿嬢邸達等])|コーチ|アナ|CEO"
)
ROLE_BEFORE = re.compile(
    "(?:[者家長手員督優官師人王将主臣]|[父母兄弟姉妹妻夫娘子孫甥]|リーダー|メンバー|コーチ|ー[サナタ]ー|スト|大統領|首相|教授|担当|同僚|上司)"
    "(?:の|である|・|、)?$"
)
ORGANISATION = re.compile(
    f"[{KANJI}]{{0,3}}?(?:会社|大学|高校|学[園院校]|[病医]院|銀行|商[事店会]|[工産興]業|建設|電[機気鉄]|製[作薬鋼]|物産|運輸|急便|航空|財閥|記念|事務所|"
    "研究所|空港|公園|温泉|神社|[美博図][術物書]館|事件|内閣|政権|幕府)|グループ|ホールディングス|ホテル|[賞駅線城寺軍藩派党号港湖社市区町村県郡州]"
)


class JapaneseToken(msgspec.Struct, gc=False):
    start: int
    end: int
    text: str
    tags: tuple[str, ...]
    """Sudachi's part-of-speech tags, from the most general to the most specific."""
    is_out_of_vocabulary: bool

    @property
    def is_noun(self) -> bool:
        return self.tags[0] == "名詞"

    @property
    def is_proper_noun(self) -> bool:
        return self.is_out_of_vocabulary or self.tags[1] == "固有名詞"

    @property
    def is_person(self) -> bool:
        return self.tags[2] == "人名"

    @property
    def is_surname(self) -> bool:
        return self.tags[3] == "姓"

    @property
    def is_given_name(self) -> bool:
        return self.tags[3] == "名"

    @property
    def is_kanji(self) -> bool:
        return bool(_KANJI_WORD.fullmatch(self.text))


@cache
def _load_dictionary() -> Any:
    """Load the dictionary on first use. It is memory-mapped, so only the pages in use are resident."""
    from sudachipy import Dictionary

    return Dictionary(dict="core")


class _Tokenizers(threading.local):
    """A tokenizer for each split mode. Each reuses its buffers, so threads cannot share it."""

    def __init__(self) -> None:
        self.get_tokenizer = cache(lambda split_mode: _load_dictionary().tokenizer(split_mode, {"pos"}))


_TOKENIZERS = _Tokenizers()


def tokenize_japanese(text: str, start: int, end: int, split_mode: str = "C") -> list[JapaneseToken]:
    """Tokenize `text[start:end]`, with offsets into `text`. `split_mode` ranges from "A" (shortest units) to "C"."""
    if not (words := list(_TOKENIZERS.get_tokenizer(split_mode).tokenize(text[start:end]))):
        return []
    morpheme = type(words[0])  # Mapping its methods runs no bytecode per token.
    surfaces = list(map(morpheme.raw_surface, words))
    offsets = list(accumulate(map(len, surfaces), initial=start))
    tags, oov_flags = map(morpheme.part_of_speech, words), map(morpheme.is_oov, words)
    return list(map(JapaneseToken, offsets, offsets[1:], surfaces, tags, oov_flags))


@lru_cache(maxsize=20_000)
def has_person_entry(word: str) -> bool:
    """Return whether any dictionary entry for `word` is a person's name, whichever entry the tokenizer chose."""
    return any(entry.part_of_speech()[2] == "人名" for entry in _load_dictionary().lookup(word))


def is_katakana_noun(word: str) -> bool:
    """Return whether `word` is a loanword that the dictionary lists, and never as a person's name."""
    return bool(_LOANWORD.fullmatch(word) and len(_load_dictionary().lookup(word))) and not has_person_entry(word)
