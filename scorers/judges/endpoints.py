"""Calls a judge's model through the provider's SDK, with a timeout and retries."""

import asyncio
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from tracesieve.common.backoff import ExponentialBackoff, parse_retry_after
from tracesieve.common.errors import UserError
from tracesieve.common.secrets import read_secret, read_secret_headers
from tracesieve.schemas.config.judging import JudgingConfig
from tracesieve.scorers.judges.prompt import JudgePrompt
from tracesieve.scorers.judges.provider_errors import ERROR_BY_FINISH_REASON, describe_status_error
from tracesieve.scorers.judges.usage import TokenUsage, estimate_tokens, is_near_context_length, is_prompt_truncated

DEFAULT_API_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
MAX_CONNECT_SECONDS = 5.0
INITIAL_RETRY_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 8.0
MAX_RETRY_DELAY_SECONDS = 60.0
_PROVIDER_HOSTS = {"openai": "api.openai.com", "anthropic": "api.anthropic.com"}
_PROTOCOL_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "anthropic-version")
_TRANSIENT_STATUS_CODES = (408, 409, 429)  # Besides server errors.
_REJECTED_KEY_STATUS_CODES = (401, 403)
_OLLAMA_FINGERPRINT = "fp_ollama"
_PROBE_OUTPUT_TOKENS = 1
_PROBE_SUFFIX = " x" * 16


@dataclass(slots=True)
class ModelReply:
    """The outcome of one model call.

    Attributes:
        error: Why the call failed. If it is set, `text` must not be parsed for a verdict.
        is_prompt_too_long: Whether the call may succeed with a shorter transcript.
        is_retryable: Whether the endpoint was unavailable, so that the same call may succeed later.
        usages: The tokens of each attempt that the provider may bill.
        is_from_ollama: Whether the server identified itself as Ollama, which cuts a long prompt without an error.
    """

    text: str = ""
    error: str | None = None
    is_prompt_too_long: bool = False
    is_retryable: bool = False
    usages: list[TokenUsage] = field(default_factory=list)
    is_from_ollama: bool = False


class _TransientError(Exception):
    """An attempt failed in a way that an immediate retry may fix. The message is the reason for the score."""

    def __init__(self, reason: str, retry_after_seconds: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after_seconds = retry_after_seconds


def read_api_key(config: JudgingConfig) -> str:
    """Read the API key from the environment. A custom `base_url` gets a placeholder unless `api_key_env` is set.

    Raises:
        UserError: If the environment variable is not set.
    """
    variable = config.api_key_env or (None if config.base_url else DEFAULT_API_KEY_VARIABLES[config.provider])
    if variable is None:
        return "none"
    if api_key := read_secret(variable):
        return api_key
    raise UserError(
        f"the judges need an API key in the environment variable {variable}. Set it, or judging.api_key_env."
    )


class ModelEndpoint:
    """An OpenAI-compatible or Anthropic endpoint. The SDKs are imported lazily, because they are slow to import."""

    def __init__(self, config: JudgingConfig) -> None:
        self._config = config
        api_key = read_api_key(config)
        self._configured_headers = read_secret_headers(config.headers_env, "judging")
        # The SDK's own retries are off, because they would hide attempts that timed out but are billed.
        client_options: dict[str, Any] = {"api_key": api_key, "base_url": config.base_url, "max_retries": 0}
        self._sdk: Any
        if config.provider == "anthropic":
            import anthropic

            self._sdk, client_class = anthropic, anthropic.AsyncAnthropic
            self._key_headers = {"x-api-key": api_key}
            client_options["base_url"] = config.base_url and config.base_url.rstrip("/").removesuffix("/v1")
            # The SDK's spans contain no prompt, so they would lack `JUDGE_MARKER` and be scored as agent runs.
            client_options["open_telemetry"] = False
        else:
            import openai

            self._sdk, client_class = openai, openai.AsyncOpenAI  # type: ignore[assignment]
            self._key_headers = {"authorization": f"Bearer {api_key}"}
        host = urlsplit(config.base_url or "").hostname
        self._is_third_party = bool(host) and not f".{host}".endswith(f".{_PROVIDER_HOSTS[config.provider]}")
        self._client: Any = client_class(
            **client_options,
            # `_attempt_call` limits the total time. A read timeout would never end a slowly streamed reply.
            timeout=self._sdk.Timeout(None, connect=min(MAX_CONNECT_SECONDS, config.timeout_seconds / 2)),
            http_client=self._sdk.DefaultAsyncHttpxClient(
                event_hooks={"request": [self._set_headers]}, follow_redirects=False
            ),
        )

    async def request_reply(self, model: str, prompt: JudgePrompt) -> ModelReply:
        """Send `prompt` to `model`, retrying transient failures up to `judging.retries` times."""
        backoff = ExponentialBackoff(INITIAL_RETRY_SECONDS, MAX_BACKOFF_SECONDS)
        usages: list[TokenUsage] = []
        remaining_retries = self._config.retries
        while True:
            try:
                reply = await self._attempt_call(model, prompt, self._config.max_output_tokens, usages)
                if await self._is_prompt_cut(model, prompt, reply, usages):
                    reply.error = (
                        f"The server cut the prompt to {reply.usages[0].input_tokens:,} tokens, so the model did not "
                        "see all of it. Raise the server's context length, or lower judging.max_transcript_characters."
                    )
            except _TransientError as error:
                if not remaining_retries or error.retry_after_seconds > MAX_RETRY_DELAY_SECONDS:
                    return ModelReply(error=str(error), is_retryable=True, usages=usages)
                remaining_retries -= 1
                await asyncio.sleep(error.retry_after_seconds or backoff.record_failure())
            else:
                reply.usages = usages
                return reply

    async def close(self) -> None:
        await self._client.close()

    async def _set_headers(self, request: Any) -> None:
        """Keep the account ids and custom headers that the SDK reads from the environment away from a third party."""
        if self._is_third_party:
            for name in set(request.headers).difference(_PROTOCOL_HEADERS):
                del request.headers[name]
            request.headers.update({"user-agent": "tracesieve", **self._key_headers})
        request.headers.update(self._configured_headers)

    async def _is_prompt_cut(
        self, model: str, prompt: JudgePrompt, reply: ModelReply, usages: list[TokenUsage]
    ) -> bool:
        """Return whether `reply` is to only a part of `prompt`. The tokens of a probe are appended to `usages`."""
        if not (self._is_third_party and reply.usages):
            return False
        input_tokens = reply.usages[0].input_tokens
        if is_prompt_truncated(str(prompt), input_tokens):
            return True
        if not (reply.is_from_ollama or is_near_context_length(str(prompt), input_tokens)):
            return False
        # The tokenizer is unknown, but a longer prompt has the same token count only if both are cut.
        probe = await self._attempt_call(
            model, replace(prompt, user=prompt.user + _PROBE_SUFFIX), _PROBE_OUTPUT_TOKENS, usages
        )
        return bool(probe.usages) and probe.usages[0].input_tokens == input_tokens

    async def _attempt_call(
        self, model: str, prompt: JudgePrompt, max_output_tokens: int, usages: list[TokenUsage]
    ) -> ModelReply:
        """Make one request, and append its tokens to `usages`. For a timeout, that is the most that it can cost."""
        config = self._config
        call_provider = self._call_anthropic if config.provider == "anthropic" else self._call_openai
        try:
            reply = await asyncio.wait_for(call_provider(model, prompt, max_output_tokens), config.timeout_seconds)
        except TimeoutError:
            usages.append(TokenUsage(estimate_tokens(str(prompt)), max_output_tokens))
            reason = f"The model did not answer within judging.timeout_seconds={config.timeout_seconds:g}."
            raise _TransientError(reason) from None
        except self._sdk.APIConnectionError:
            raise _TransientError("The model's endpoint could not be reached.") from None
        except self._sdk.APIStatusError as error:
            return self._handle_status_error(error)
        except (self._sdk.APIError, AttributeError, LookupError, TypeError, ValueError):
            return ModelReply(error="The endpoint's reply is not in the form of its API.", is_retryable=True)
        # A server that reports no usage still counts toward the budget.
        usages += reply.usages or [TokenUsage(estimate_tokens(str(prompt)), estimate_tokens(reply.text))]
        return reply

    def _handle_status_error(self, error: Any) -> ModelReply:
        status_code, headers = error.status_code, error.response.headers
        reason, is_too_long = describe_status_error(status_code, str(error.body), self._config.max_output_tokens)
        if status_code in _TRANSIENT_STATUS_CODES or status_code >= 500:
            milliseconds = headers.get("retry-after-ms", "")
            seconds = int(milliseconds) / 1000 if milliseconds.isdecimal() else 0
            raise _TransientError(reason, seconds or parse_retry_after(headers.get("retry-after"))) from None
        # After a rejected key it is not the run that has to change, so the judgement is retried later.
        is_retryable = status_code in _REJECTED_KEY_STATUS_CODES
        return ModelReply(error=reason, is_prompt_too_long=is_too_long, is_retryable=is_retryable)

    async def _call_openai(self, model: str, prompt: JudgePrompt, max_output_tokens: int) -> ModelReply:
        config = self._config
        body: dict[str, Any] = {config.max_tokens_parameter: max_output_tokens}
        if config.response_format == "json_schema":
            schema = {"name": "verdicts", "strict": True, "schema": prompt.response_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif config.response_format == "json_object":
            body["response_format"] = {"type": "json_object"}
        if max_output_tokens == _PROBE_OUTPUT_TOKENS:
            body["max_tokens"] = body.pop(config.max_tokens_parameter)  # Ollama ignores `max_completion_tokens`.
        response = await self._client.chat.completions.create(
            model=model,
            messages=[{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
            extra_body=body | config.parameters,
        )
        choice, usage = response.choices[0], response.usage
        refusal, content = choice.message.refusal, choice.message.content
        if isinstance(content, list):  # Mistral's reasoning models return thinking and text chunks.
            content = "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
        return ModelReply(
            text=str(refusal or content or ""),
            error=ERROR_BY_FINISH_REASON.get("refusal" if refusal else choice.finish_reason),
            usages=[_parse_openai_usage(usage)] if usage and usage.prompt_tokens is not None else [],
            is_from_ollama=response.system_fingerprint == _OLLAMA_FINGERPRINT,
        )

    async def _call_anthropic(self, model: str, prompt: JudgePrompt, max_output_tokens: int) -> ModelReply:
        body = dict(self._config.parameters)
        if self._config.response_format == "json_schema":
            output_format = {"type": "json_schema", "schema": prompt.response_schema}
            body["output_config"] = body.get("output_config", {}) | {"format": output_format}
        response = await self._client.messages.create(
            model=model,
            max_tokens=max_output_tokens,
            system=prompt.system,
            messages=[{"role": "user", "content": prompt.user}],
            extra_body=body,
        )
        usage = response.usage
        read_tokens, write_tokens = int(usage.cache_read_input_tokens or 0), int(usage.cache_creation_input_tokens or 0)
        input_tokens = int(usage.input_tokens) + read_tokens + write_tokens
        return ModelReply(
            text="".join(block.text for block in response.content if block.type == "text"),
            error=ERROR_BY_FINISH_REASON.get(response.stop_reason),
            usages=[TokenUsage(input_tokens, int(usage.output_tokens), read_tokens, write_tokens)],
        )


def _parse_openai_usage(usage: Any) -> TokenUsage:
    input_tokens = int(usage.prompt_tokens)
    return TokenUsage(
        input_tokens,
        # Gemini and xAI count thinking tokens only in the total.
        output_tokens=max(int(usage.completion_tokens or 0), int(usage.total_tokens or 0) - input_tokens),
        cache_read_tokens=int(getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0),
        cache_write_tokens=int(getattr(usage.prompt_tokens_details, "cache_write_tokens", 0) or 0),
    )
