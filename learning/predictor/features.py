"""Describes a run as sets of features. They come from its redacted transcript and its checks, never from a label."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from tracesieve.common.json_encoding import encode_json
from tracesieve.common.json_values import iter_leaves
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.schemas.score import Score
from tracesieve.scorers.effects import classify_call

# Increase it whenever features change, so that stored predictors are trained again.
FEATURE_VERSION = 1
_MAX_CONVERSATION_LENGTH = 4000
_MAX_MESSAGE_LENGTH = 500
_MAX_RESULT_LENGTH = 300
_MAX_VALUE_LENGTH = 60
_MAX_VALUES_PER_CALL = 30
_MAX_CALLS = 100
_ENDING_MESSAGE_COUNT = 4
_LAST_RESULT_COUNT = 2
_COUNT_THRESHOLDS = (1, 2, 4, 8, 16, 32)
_WORD_BYTES = bytes(
    byte if byte >= 128 or chr(byte).isalnum() or chr(byte) in "_'" else ord(" ") for byte in range(256)
).lower()
# The UTF-8 of U+2000 to U+2FFF: dashes, quotes and symbols. They are the only non-ASCII characters of most English.
_SYMBOL_PATTERN = re.compile(rb"\xe2..", re.DOTALL)
_PUNCTUATION_PATTERN = re.compile("[\xa0-\xbf\u3000-\u3004\u3008-\u303f\uff01-\uff0f\uff1f]")
# Japanese, Chinese and Thai have no spaces between words, so pairs of characters stand in for words.
_UNSPACED_TEXT_PATTERN = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2,}")


class RunFeatures(NamedTuple):
    """The feature groups of one run. Each holds distinct features, separated by line breaks.

    Attributes:
        ending: The words and word pairs of the last messages.
        conversation: The words of the user and of the assistant.
        results: The words of the last tool results.
        steps: Statements about the calls, their errors, the failed checks and the length of the conversation.
        writes: The set of successful writes, with and without their arguments.
        writes_by_value: That set paired with each argument value, which compares runs about the same order or file.
    """

    ending: bytes
    conversation: bytes
    results: bytes
    steps: bytes
    writes: bytes
    writes_by_value: bytes


# The share of each group in the similarity of two runs.
GROUP_SHARES = np.array([0.3, 0.15, 0.05, 0.1, 0.15, 0.25])


class HashedFeatures(NamedTuple):
    """For each feature of a run: its text, its hash and the index of its group."""

    names: list[bytes]
    hashes: NDArray[np.uint32]
    groups: NDArray[np.intp]


def extract_features(run: Run, scores: Sequence[Score]) -> RunFeatures:
    """Return the features of `run`. Of its `scores`, only those of checks are used."""
    messages = [message for message in run.messages if message.role in ("user", "assistant") and not message.delegated]
    texts = [message.text for message in messages if message.text] or [run.input or "", run.output or ""]
    ending_words = _split_words(" ".join(text[-_MAX_MESSAGE_LENGTH:] for text in texts[-_ENDING_MESSAGE_COUNT:]))
    calls = run.tool_calls[-_MAX_CALLS:]
    results = [(call.result or call.error_message)[:_MAX_RESULT_LENGTH] for call in calls[-_LAST_RESULT_COUNT:]]
    values_by_call = [_list_values(call) for call in calls]
    writes = sorted(
        (call.name, values)
        for call, values in zip(calls, values_by_call, strict=True)
        if not call.error and classify_call(call.name, call.arguments).kind != "read"
    )
    writes_hash = xxhash.xxh3_64_hexdigest(repr(writes).encode()).encode()
    steps = _describe_steps(run, scores, sum(message.role == "user" for message in messages))
    return RunFeatures(
        ending=_join_features(chain(ending_words, map(b" ".join, pairwise(ending_words)))),
        conversation=_join_features(_split_words(" ".join(texts)[-_MAX_CONVERSATION_LENGTH:])),
        results=_join_features(_split_words(" ".join(results))),
        steps=_join_features(" ".join(step.split()).encode(errors="replace") for step in steps),
        writes=_join_features([writes_hash, repr([name for name, _ in writes]).encode()]),
        writes_by_value=_join_features(writes_hash + value for value in chain.from_iterable(values_by_call)),
    )


def hash_features(features: RunFeatures) -> HashedFeatures:
    """Hash `features`. The same text has a different hash in each group."""
    names_by_group = [group.split(b"\n") if group else [] for group in features]
    names = list(chain.from_iterable(names_by_group))
    groups = np.repeat(np.arange(len(features)), list(map(len, names_by_group)))
    hashes = np.fromiter(map(xxhash.xxh32_intdigest, names), np.uint32, len(names)) ^ groups.astype(np.uint32)
    return HashedFeatures(names, hashes, groups)


def _describe_steps(run: Run, scores: Sequence[Score], user_message_count: int) -> list[str]:
    steps = [f"the check {score.scorer} failed" for score in scores if (score.kind, score.verdict) == ("check", "fail")]
    steps += [f"{call.name} returned an error" for call in run.tool_calls if call.error]
    for name, count in Counter(call.name for call in run.tool_calls).items():
        steps.append(f"{name} was called")
        steps += [f"{name} was called at least {limit + 1} times" for limit in _COUNT_THRESHOLDS if count > limit]
    steps += [f"the user wrote at least {limit + 1} times" for limit in _COUNT_THRESHOLDS if user_message_count > limit]
    steps.append(f"the last call was {run.tool_calls[-1].name}" if run.tool_calls else "no tool was called")
    if run.error is not None:
        steps.append("the run ended in an error")
    if not run.output:
        steps.append("there is no answer")
    return steps


def _list_values(call: ToolCall) -> list[bytes]:
    """Return the call's short argument values as JSON, in sorted order. Long ones are prose that never repeats."""
    values = map(encode_json, islice(iter_leaves(call.arguments), _MAX_VALUES_PER_CALL))
    return sorted(value for value in values if len(value) <= _MAX_VALUE_LENGTH)


def _split_words(text: str) -> list[bytes]:
    encoded = _SYMBOL_PATTERN.sub(b" ", text.replace("’", "'").encode(errors="replace"))
    if not encoded.isascii():
        text = _PUNCTUATION_PATTERN.sub(" ", encoded.decode())
        encoded = _UNSPACED_TEXT_PATTERN.sub(_to_character_pairs, text).encode()
    return encoded.translate(_WORD_BYTES).split()


def _to_character_pairs(match: re.Match[str]) -> str:
    return f" {' '.join(map(''.join, pairwise(match[0])))} "


def _join_features(features: Iterable[bytes]) -> bytes:
    return b"\n".join(dict.fromkeys(features))
