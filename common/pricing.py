"""Calculates the cost of a model call from the prices bundled with genai-prices. No prices are downloaded.

genai-prices resolves the model name and supplies the rates, which are cached and multiplied here. Calling its
`calc_price` for each model call would take longer than assembling the whole run. A test checks that the two agree.
"""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tracesieve.common.time_units import NS_PER_MINUTE, NS_PER_SECOND

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

# Prices change only at midnight or at a boundary of off-peak hours, so they are constant within one period.
_PRICE_PERIOD_NS = 15 * NS_PER_MINUTE
_MAX_NAME_LENGTH = 200
_SELF_HOSTED_PREFIXES = ("ollama", "vllm", "llama", "lmstudio", "lm_studio")


class AudioTokens(NamedTuple):
    """The audio part of a call's token counts. `input` includes `cache_read`."""

    input: int = 0
    cache_read: int = 0
    output: int = 0


class _PriceTier(NamedTuple):
    """US dollars per token and per request, for calls with more than `threshold_tokens` input tokens."""

    threshold_tokens: int
    uncached_input: float
    cache_read: float
    cache_write: float
    output: float
    reasoning: float
    request: float
    audio_input: float
    audio_cache_read: float
    audio_output: float


def calculate_cost(
    model: str | None,
    input_tokens: int | None,
    output_tokens: int | None,
    *,
    cache_read_tokens: int = 0,
    cache_write_tokens: int = 0,
    reasoning_tokens: int = 0,
    audio_tokens: AudioTokens | None = None,
    provider: str | None = None,
    time_ns: int | None = None,
) -> float | None:
    """Calculate the cost of one model call in US dollars.

    Args:
        model: The model name, optionally with a provider prefix, as in `openai/gpt-4o`.
        input_tokens: All input tokens, including cached ones.
        output_tokens: All output tokens, including reasoning tokens.
        cache_read_tokens: The input tokens that were read from the provider's cache.
        cache_write_tokens: The input tokens that were written to the provider's cache.
        reasoning_tokens: The output tokens that were used for reasoning.
        audio_tokens: The part of each count that is audio.
        provider: The provider whose prices are tried first. By default it is inferred from `model`.
        time_ns: The Unix time of the call, which selects the prices. By default, the current time.

    Returns:
        The cost, or None if a token count is None or the model is self-hosted or has no public price.
    """
    if model is None or input_tokens is None or output_tokens is None:
        return None
    period_index = (time.time_ns() if time_ns is None else time_ns) // _PRICE_PERIOD_NS
    for tier in _get_price_tiers(model[:_MAX_NAME_LENGTH], (provider or "")[:_MAX_NAME_LENGTH], period_index):
        if input_tokens > tier.threshold_tokens:
            return (
                (input_tokens - cache_read_tokens - cache_write_tokens) * tier.uncached_input
                + cache_read_tokens * tier.cache_read
                + cache_write_tokens * tier.cache_write
                + (output_tokens - reasoning_tokens) * tier.output
                + reasoning_tokens * tier.reasoning
                + tier.request
                + (_calculate_audio_surcharge(tier, audio_tokens) if audio_tokens else 0)
            )
    return None


@lru_cache(maxsize=64)
def find_provider_by_url(url: str) -> str | None:
    """Return the id of the provider whose API is at `url`, or None if genai-prices lists none."""
    from genai_prices.data_snapshot import get_snapshot  # Slow to import.

    return next((provider.id for provider in get_snapshot().providers if re.match(provider.api_pattern, url)), None)


def _calculate_audio_surcharge(tier: _PriceTier, audio_tokens: AudioTokens) -> float:
    """Return how much more `audio_tokens` cost than the same number of text tokens."""
    return (
        (audio_tokens.input - audio_tokens.cache_read) * (tier.audio_input - tier.uncached_input)
        + audio_tokens.cache_read * (tier.audio_cache_read - tier.cache_read)
        + audio_tokens.output * (tier.audio_output - tier.output)
    )


@lru_cache(maxsize=4096)
def _get_price_tiers(model: str, provider: str, period_index: int) -> list[_PriceTier]:
    """Return the model's tiers, highest threshold first, or an empty list if it has no token prices."""
    model_info = _find_model(model.lower(), provider.lower())
    if model_info is None:
        return []
    prices = model_info.get_prices(datetime.fromtimestamp(period_index * _PRICE_PERIOD_NS // NS_PER_SECOND, UTC))
    if prices.input_mtok is None or prices.output_mtok is None:
        return []
    thresholds = {tier.start for price in vars(prices).values() for tier in getattr(price, "tiers", ())}
    return [_build_price_tier(prices, threshold) for threshold in sorted({-1, *thresholds}, reverse=True)]


def _build_price_tier(prices: "ModelPrice", threshold_tokens: int) -> _PriceTier:
    """Build one tier. A token type with no price of its own uses the plain input or output price."""

    def get_rate(*price_keys: str) -> float:
        price = next((price for key in price_keys if (price := getattr(prices, key)) is not None), 0)
        tier_prices = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= threshold_tokens]
        return float(tier_prices[-1] if tier_prices else getattr(price, "base", price)) / 1e6

    return _PriceTier(
        threshold_tokens,
        uncached_input=get_rate("input_mtok"),
        cache_read=get_rate("cache_read_mtok", "input_mtok"),
        cache_write=get_rate("cache_write_mtok", "input_mtok"),
        output=get_rate("output_mtok"),
        reasoning=get_rate("output_reasoning_mtok", "output_mtok"),
        request=get_rate("requests_kcount") * 1000,  # Priced per thousand, not per million.
        audio_input=get_rate("input_audio_mtok", "input_mtok"),
        audio_cache_read=get_rate("cache_audio_read_mtok", "cache_read_mtok", "input_audio_mtok", "input_mtok"),
        audio_output=get_rate("output_audio_mtok", "output_mtok"),
    )


@lru_cache(maxsize=1024)
def _find_model(model: str, provider: str) -> "ModelInfo | None":
    """Look up a model under `provider`, then under the providers that the model name implies.

    The provider on a span often names the framework or the API format, so it is not sufficient alone.
    """
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot  # Slow to import.

    prefix, _, base_name = model.rpartition("/")
    if provider.startswith(_SELF_HOSTED_PREFIXES) or prefix.startswith(_SELF_HOSTED_PREFIXES):
        return None
    all_providers = get_snapshot().providers
    provider_ids = filter(None, (provider, provider.partition(".")[0], prefix.partition("/")[0]))
    candidates = [find_provider_by_id(all_providers, provider_id) for provider_id in provider_ids]
    candidates += [entry for entry in all_providers if entry.model_match and entry.model_match.is_match(base_name)]
    for candidate in filter(None, candidates):
        for model_reference in filter(None, (model, model.partition("/")[2], base_name)):
            if model_info := candidate.find_model(model_reference, all_providers=all_providers):
                return model_info
    return None
