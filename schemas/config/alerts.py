"""The `alerts` section."""

from typing import Literal, Self

from pydantic import Field, HttpUrl, model_validator

from tracesieve.schemas.alert import AlertKind
from tracesieve.schemas.base import StrictModel


class WebhookConfig(StrictModel):
    name: str = Field(min_length=1)
    """Identifies the webhook in logs and in the delivery queue."""
    url: HttpUrl | None = None
    """The URL that alerts are posted to."""
    url_env: str | None = None
    """The environment variable that holds the URL, for a URL that is itself a secret, as with Slack."""
    format: Literal["json", "slack"] = "json"
    """`json` sends the full alert. `slack` sends a message for a Slack incoming webhook."""
    secret_env: str | None = None
    """The environment variable that holds the signing secret. It is optional only for the `slack` format."""
    kinds: list[AlertKind | Literal["issue"]] | None = None
    """What to send. Default: `regression`, `drift` and `critical`. `issue` sends new and reopened issues."""

    @model_validator(mode="after")
    def _validate_url_and_secret(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give either `url` or `url_env`.")
        if self.format == "json" and not self.secret_env:
            raise ValueError("add `secret_env`, the name of the environment variable that holds the signing secret.")
        return self


class AlertsConfig(StrictModel):
    false_alarm_rate: float = Field(0.05, gt=0, lt=1)
    """The probability that an unchanged release ever raises an alert, across all of a service's monitors."""
    min_tool_change: float = Field(0.02, ge=0, le=1)
    """The minimum change in the fraction of runs that call a tool for it to be reported."""
    min_mix_change: float = Field(0.1, ge=0, le=1)
    """The minimum change in a family's fraction of the traffic for it to be reported."""
    min_increase: float = Field(0.25, ge=0)
    """The minimum increase in median latency or cost for an alert to fire, as a fraction of the earlier median."""
    critical_quiet_hours: float = Field(24, gt=0)
    """A critical alert resolves after this long without another failure."""
    link_url: HttpUrl | None = None
    """The public base URL of the web app, used for links in webhooks."""
    webhooks: list[WebhookConfig] = Field(default_factory=list)
    """The webhooks that are notified when an alert fires and when it resolves."""

    @model_validator(mode="after")
    def _validate_unique_names(self) -> Self:
        if len({webhook.name for webhook in self.webhooks}) < len(self.webhooks):
            raise ValueError("two webhooks have the same name. Rename one.")
        return self
