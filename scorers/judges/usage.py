"""The token usage and cost of a judge's model calls."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tracesieve.common.pricing import calculate_cost, find_provider_by_url
from tracesieve.schemas.config.judging import JudgingConfig, TokenPrice

CHARACTERS_PER_TOKEN = 3
# The budget charges a model with no known price at this rate, so that its spending is bounded too.
ASSUMED_PRICE = TokenPrice(input=5, output=25)
# Each match is about one token at least: up to three CJK characters or digits, a word, or a run of punctuation.
_TOKEN_PATTERN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,3}|\d{1,3}|[^\W\d_\u3040-\u9fff\uac00-\ud7af]+|[^\w\s]+")
_MIN_TOKENS_PER_MATCH = 0.7
_MIN_CONTEXT_TOKENS = 256
# Ollama cuts a prompt to its context length or to half of it. Its smallest default context length is 2,048 tokens.
_MIN_DEFAULT_CUT_TOKENS = 1024
_CUT_TOLERANCE_TOKENS = 4
_MIN_BYTES_PER_TOKEN = 1.5


@dataclass(frozen=True, slots=True)
class TokenUsage:
    """The billed tokens of one request. `input_tokens` includes cache reads and writes, `output_tokens` reasoning."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Charge(NamedTuple):
    """US dollars. If the model's price is unknown, `cost` is None and `assumed_cost` uses `ASSUMED_PRICE`."""

    cost: float | None
    assumed_cost: float = 0.0


def estimate_tokens(text: str) -> int:
    """Estimate the tokens of `text`, erring high, for a request whose usage was not reported."""
    return len(text.encode(errors="replace")) // CHARACTERS_PER_TOKEN


def compute_charge(usages: list[TokenUsage], model: str, config: JudgingConfig) -> Charge:
    """Price the requests in `usages`. `config.price` takes precedence over the provider's listed price."""
    if config.price:
        return Charge(_apply_price(usages, config.price))
    provider = find_provider_by_url(config.base_url) if config.base_url else config.provider
    total_cost = 0.0
    for usage in usages:
        cost = calculate_cost(
            model,
            usage.input_tokens,
            usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            provider=provider,
        )
        if cost is None:
            return Charge(None, _apply_price(usages, ASSUMED_PRICE))
        total_cost += cost
    return Charge(total_cost)


def is_prompt_truncated(prompt: str, input_tokens: int) -> bool:
    """Whether a server that reported `input_tokens` read only a part of `prompt`, as Ollama does without an error."""
    if input_tokens < _MIN_CONTEXT_TOKENS - _CUT_TOLERANCE_TOKENS:
        return False  # Too few for a context length. Some servers count only the tokens that were not cached.
    match_count = len(_TOKEN_PATTERN.findall(prompt))
    power_of_two = 1 << (input_tokens + _CUT_TOLERANCE_TOKENS).bit_length() - 1
    if abs(input_tokens - power_of_two) <= _CUT_TOLERANCE_TOKENS:
        return match_count > input_tokens
    return _MIN_DEFAULT_CUT_TOKENS < input_tokens < _MIN_TOKENS_PER_MATCH * match_count


def is_near_context_length(prompt: str, input_tokens: int) -> bool:
    """Whether `input_tokens` may be a usual context length, or half of one, to which `prompt` was cut."""
    is_round = (input_tokens + _CUT_TOLERANCE_TOKENS) % _MIN_DEFAULT_CUT_TOKENS <= 2 * _CUT_TOLERANCE_TOKENS
    return is_round and _MIN_CONTEXT_TOKENS < input_tokens < len(prompt.encode(errors="replace")) / _MIN_BYTES_PER_TOKEN


def _apply_price(usages: list[TokenUsage], price: TokenPrice) -> float:
    return sum(usage.input_tokens * price.input + usage.output_tokens * price.output for usage in usages) / 1e6
