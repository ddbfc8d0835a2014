"""Tests of how judges handle the billing and quirks of real providers, against a mock with their response shapes."""

import pytest

from tests.scorers.factories import make_call, make_reply, make_run, make_user_message
from tests.scorers.judges.test_client import expire_first_request, judge_run, make_passing_response, server
from tests.scorers.model_server import make_anthropic_response, make_openai_response, make_verdicts_json
from tracesieve.schemas.config.judging import JudgingConfig
from tracesieve.scorers.judges.usage import TokenUsage, compute_charge
from tracesieve.store.repositories.judge_spend import compute_spend

__all__ = ["server"]
PRICE = {"input": 1, "output": 10}
LONG_RUN = make_run(make_user_message("Sum it up"), make_call("read", "the order shipped " * 2000), make_reply("Done."))
VLLM_ERROR = (
    "'max_tokens' or 'max_completion_tokens' is too large: 4096. This model's maximum context length is {0} tokens "
    "and your request has {1} input tokens (4096 > {0} - {1})."
)


def respond_with_usage(server, **usage):
    server.responder = lambda request: (200, make_passing_response(request)[1] | {"usage": usage})


def test_judge_cost_includes_thinking_tokens_reported_only_in_total(server):
    respond_with_usage(server, prompt_tokens=1000, completion_tokens=100, total_tokens=3300)
    assert judge_run(server, price=PRICE).judgement.cost == pytest.approx(0.024)


def test_judge_cost_prices_cache_writes_above_input(server):
    usage = {"input_tokens": 0, "cache_creation_input_tokens": 100_000, "output_tokens": 0}
    server.responder = lambda request: (200, make_anthropic_response(make_verdicts_json(request))[1] | {"usage": usage})
    assert judge_run(server, provider="anthropic", model="claude-haiku-4-5").judgement.cost == pytest.approx(0.125)


def test_judge_cost_includes_timed_out_attempt(server, monkeypatch):
    expire_first_request(server, monkeypatch)
    score = judge_run(server, price=PRICE, max_output_tokens=1000)
    assert score.verdict == "pass"
    assert score.judgement.cost > 0.002 + 0.01


def test_charge_uses_prices_of_provider_at_base_url():
    config = JudgingConfig(base_url="https://api.groq.com/openai/v1")
    assert compute_charge([TokenUsage(1_000_000, 0)], "llama-3.3-70b-versatile", config).cost == pytest.approx(0.59)


def test_judge_unlisted_model_counts_toward_budget(server):
    score = judge_run(server, model="our-gateway-alias")
    assert (score.judgement.cost, compute_spend([score]).cost) == (None, pytest.approx(0.0075))


@pytest.mark.parametrize(
    ("prompt_tokens", "expected"), [(2050, "error"), (4096, "error"), (3000, "error"), (6400, "pass")]
)
def test_judge_silently_truncated_prompt_gives_no_verdict(server, prompt_tokens, expected):
    respond_with_usage(server, prompt_tokens=prompt_tokens, completion_tokens=50)
    assert judge_run(server, LONG_RUN).verdict == expected


@pytest.mark.parametrize(
    ("fingerprint", "context_length", "expected"),
    [("fp_ollama", 8950, "error"), ("fp_ollama", 9001, "pass"), ("fp_ollama", 32768, "pass"), (None, 8192, "error")],
)
def test_judge_prompt_slightly_over_context_length_gives_no_verdict(server, fingerprint, context_length, expected):
    def respond(request):
        extra_length = len(request["messages"][1]["content"]) - len(server.requests[0]["messages"][1]["content"])
        usage = {"prompt_tokens": min(9000 + extra_length, context_length), "completion_tokens": 1}
        return 200, make_passing_response(request)[1] | {"usage": usage, "system_fingerprint": fingerprint}

    server.responder = respond
    assert judge_run(server, LONG_RUN).verdict == expected


def test_judge_output_limit_over_vllm_context_blames_setting(server):
    server.responder = lambda _: (400, {"error": {"message": VLLM_ERROR.format(4096, 300)}})
    assert judge_run(server).reason.startswith("judging.max_output_tokens=4096 is too large")
    assert len(server.requests) == 1


def test_judge_transcript_over_vllm_context_is_shortened(server):
    error_response = (400, {"error": {"message": VLLM_ERROR.format(16384, 14000)}})
    server.responder = lambda request: error_response if len(server.requests) == 1 else make_passing_response(request)
    score = judge_run(server, LONG_RUN)
    assert (score.verdict, score.judgement.shortened) == ("pass", True)


def test_judge_content_chunks_give_verdict(server):
    def respond(request):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": make_verdicts_json(request, "pass")}]}
        return make_openai_response([thinking, {"type": "text", "text": make_verdicts_json(request, "fail")}])

    server.responder = respond
    assert judge_run(server).verdict == "fail"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_judge_custom_endpoint_receives_only_configured_headers(server, monkeypatch, provider):
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, "planted")
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "X-Gateway-Key: planted\nAuthorization: Bearer planted")
    monkeypatch.setenv("JUDGE_HEADERS", "x-team=support")
    judge_run(server, provider=provider, headers_env="JUDGE_HEADERS")
    assert "planted" not in server.request_heads[0]
    assert "x-team: support" in server.request_heads[0]
