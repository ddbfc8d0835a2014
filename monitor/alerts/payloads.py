"""The bodies and ids of webhook requests."""

import html
from typing import Any

import msgspec

from tracesieve.monitor.detection.alert_text import format_evidence
from tracesieve.schemas.alert import Alert
from tracesieve.schemas.config.alerts import WebhookConfig
from tracesieve.schemas.issue import IssueEvent

_MAX_SLACK_EXAMPLES = 3
_MAX_SLACK_CHANGES = 5
_MAX_SLACK_TEXT_CHARS = 2900


def format_message_id(event: Alert | IssueEvent) -> str:
    """Return the `webhook-id` header, which is the same for the retries of an event and differs between events."""
    occurrence = event.reopen_count if isinstance(event, Alert) else event.updated_ns
    return f"{event.id}-{event.status}" + (f"-{occurrence}" if occurrence else "")


def build_request_body(event: Alert | IssueEvent, webhook: WebhookConfig, link_url: str | None) -> bytes:
    """Return the JSON in the format of `webhook`. `link_url` is the base URL of the web app, if it is known."""
    subject = "alert" if isinstance(event, Alert) else "issue"
    url = link_url and f"{link_url}/{subject}s/{event.id}"
    if webhook.format == "slack":
        return msgspec.json.encode(build_slack_message(event, url))
    action = "fired" if event.status == "open" else event.status
    return msgspec.json.encode({"type": f"{subject}.{action}", "url": url, subject: event})


def build_slack_message(event: Alert | IssueEvent, url: str | None) -> dict[str, Any]:
    """Return the payload for a Slack incoming webhook, with a link to `url` if it is set."""
    lines = _format_alert(event) if isinstance(event, Alert) else _format_issue_event(event)
    # Names come from traces, so they are escaped and sent as plain text. Otherwise one could notify a whole channel.
    text = html.escape("\n".join(lines), quote=False)[:_MAX_SLACK_TEXT_CHARS]
    blocks = [{"type": "section", "text": {"type": "plain_text", "text": text}}]
    if url:
        caption = "Open the alert" if isinstance(event, Alert) else "Open the issue"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": f"<{url}|{caption}>"}})
    return {"text": text, "mrkdwn": False, "blocks": blocks}


def _format_alert(alert: Alert) -> list[str]:
    if alert.status == "resolved":
        return [f"Resolved: {alert.title}", alert.resolution]
    return [
        f"{alert.kind.capitalize()} alert: {alert.title}",
        format_evidence(alert),
        *(change.summary for change in alert.changes[:_MAX_SLACK_CHANGES]),
        *([f"Stage: {alert.stage}"] if alert.stage else []),
        alert.advice,
        f"Examples: {', '.join(alert.examples[:_MAX_SLACK_EXAMPLES])}",
    ]


def _format_issue_event(event: IssueEvent) -> list[str]:
    version = f", version {event.version}" if event.version else ""
    return [
        f"{'New' if event.status == 'opened' else 'Reopened'} issue: {event.title}",
        f"In {event.service}{version}. Example: {event.trace_id}",
    ]
