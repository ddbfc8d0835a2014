from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot

from tracesieve.common.pricing import calculate_cost
from tracesieve.common.time_units import NS_PER_SECOND

CALL_TIME_SECONDS = 1_790_000_000


@pytest.mark.parametrize("input_tokens", [1000, 300_000])
def test_calculate_cost_listed_model_matches_genai_prices(input_tokens):
    timestamp = datetime.fromtimestamp(CALL_TIME_SECONDS, UTC)
    tokens = {"input_tokens": input_tokens, "output_tokens": 90, "cache_read_tokens": 800, "cache_write_tokens": 150}
    usage = Usage(output_reasoning_tokens=40, **tokens)
    comparison_count = 0
    for provider in get_snapshot().providers:
        for model in provider.models[:25]:
            cost = calculate_cost(
                model.id, provider=provider.id, reasoning_tokens=40, time_ns=CALL_TIME_SECONDS * NS_PER_SECOND, **tokens
            )
            if provider.find_model(model.id.lower()) and cost is not None:
                expected = calc_price(usage, model.id, provider_id=provider.id, genai_request_timestamp=timestamp)
                assert cost == pytest.approx(float(expected.total_price)), model.id
                comparison_count += 1
    assert comparison_count > 300


@pytest.mark.parametrize("model", ["gpt-4o-mini", "openai/gpt-4o-mini"])
def test_calculate_cost_without_provider_or_time_uses_current_price(model):
    expected = calc_price(Usage(input_tokens=100, output_tokens=5), "gpt-4o-mini")
    assert calculate_cost(model, 100, 5) == pytest.approx(float(expected.total_price))


@pytest.mark.parametrize(
    ("model", "input_tokens", "output_tokens"),
    [
        (None, 100, 5),
        ("gpt-4o-mini", None, 5),
        ("gpt-4o-mini", 100, None),
        ("unlisted-model", 100, 5),
        ("ollama/mistral-small", 100, 5),
    ],
)
def test_calculate_cost_unknown_price_or_usage_returns_none(model, input_tokens, output_tokens):
    assert calculate_cost(model, input_tokens, output_tokens) is None
