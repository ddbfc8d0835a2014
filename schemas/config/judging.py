"""The `judging` section: the model, limits and budget that judges share."""

from typing import Any, Literal

from pydantic import Field

from tracesieve.schemas.base import StrictModel


class TokenPrice(StrictModel):
    input: float = Field(ge=0)
    """Dollars per million input tokens."""
    output: float = Field(ge=0)
    """Dollars per million output tokens."""


class JudgingConfig(StrictModel):
    provider: Literal["openai", "anthropic"] = "openai"
    """The API format. `openai` also covers OpenAI-compatible servers."""
    model: str | None = None
    """The default model for judges that do not specify one."""
    base_url: str | None = Field(None, pattern=r"^https?://[^\s/]+\S*$")
    """The endpoint, such as `http://127.0.0.1:8080/v1`. Default: the provider's public endpoint."""
    api_key_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The environment variable that holds the key. With no `base_url`, `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`."""
    headers_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The environment variable that holds additional request headers as `name=value,name=value`."""
    concurrency: int = Field(4, gt=0, le=256)
    """The maximum number of concurrent calls."""
    timeout_seconds: float = Field(60, gt=0)
    """The timeout of one attempt."""
    retries: int = Field(3, ge=0, le=10)
    """The maximum number of retries after a timeout, a connection error, a rate limit or a server error."""
    daily_budget: float = Field(10, gt=0)
    """US dollars per day (UTC). Sampling is reduced to fit it, and calls over the budget wait for the next day."""
    price: TokenPrice | None = None
    """The price of the model, if genai-prices does not list it."""
    max_transcript_characters: int = Field(60_000, ge=1000)
    """A longer transcript is truncated, and the omissions are marked."""
    max_output_tokens: int = Field(4096, gt=0)
    """The maximum number of tokens in a reply, including reasoning tokens."""
    max_tokens_parameter: Literal["max_completion_tokens", "max_tokens"] = "max_completion_tokens"
    """The name of the request parameter for that limit on an OpenAI-compatible server."""
    response_format: Literal["json_schema", "json_object", "text"] = "json_schema"
    """How the reply format is enforced. Use `json_object` or `text` for a server that rejects schemas."""
    parameters: dict[str, Any] = Field(default_factory=dict)
    """Additional request fields, such as `temperature` or `reasoning_effort`."""
