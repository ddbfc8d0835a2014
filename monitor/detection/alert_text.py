"""The title, evidence, recommendation and advice of an alert."""

from tracesieve.common.text import format_count
from tracesieve.monitor.detection.observations import Metric
from tracesieve.schemas.alert import Alert, Measurement


def format_monitor_name(metric: Metric) -> str:
    return {"tool": f"tool:{metric.name}", "mix": "family_mix"}.get(metric.subject, metric.name)


def format_title(alert: Alert, metric: Metric) -> str:
    comparative = "more" if alert.direction == "up" else "less"
    effect = {
        "tool": f"{metric.name} is called {comparative} often",
        "latency": "Runs take longer",
        "cost": "Runs cost more",
    }.get(metric.subject, f"{metric.name} fails more often")
    if alert.kind == "mix":
        return f"The mix of tasks in {alert.service} has changed: {comparative} of it is {alert.family}"
    scope = f"{alert.service} / {alert.family}"
    if not alert.changed:
        return f"{effect} than before in {scope}, within version {alert.candidate}"
    return (
        f"{effect} in {scope} with {' and '.join(alert.changed)} version {alert.candidate} than with {alert.baseline}"
    )


def format_evidence(alert: Alert) -> str:
    """Return the alert's evidence as one sentence."""
    before, after = alert.before, alert.after
    if before is None or after is None:
        run_count = format_count(alert.failures, "run")
        return f"It happened in {run_count} of version {alert.candidate}, and one is enough to alert."
    component = "" if alert.changed == ["service"] else f"{' and '.join(alert.changed)} "
    now, earlier = f"With {component}version {alert.candidate}", f"with version {alert.baseline}"
    if not alert.changed:
        now, earlier = "Recently", "earlier"
    if after.unit == "rate":
        verb = {"tool": f"called {alert.scorer.removeprefix('tool:')}", "mix": f"were {alert.family}"}
        claim = f"{_format_share(after, ' ' + alert.counted)} {verb.get(alert.subject, f'failed {alert.scorer}')}"
        baseline = _format_share(before, "")
    else:
        verb_text = "took" if after.unit == "seconds" else "cost"
        subject = (
            "run" if alert.counted == "runs" else f"session's {'slowest' if verb_text == 'took' else 'costliest'} run"
        )
        claim = f"the median {subject} {verb_text} {after.format_value(after.value)} ({after.total:,} {alert.counted})"
        baseline = f"{before.format_value(before.value)} ({before.total:,})"
    conclusion = "" if alert.status == "resolved" else ", which is more of a difference than chance explains"
    return f"{now}, {claim}, against {baseline} {earlier}{conclusion}."


def _format_share(measurement: Measurement, noun: str) -> str:
    return f"{measurement.count or 0:,} of {measurement.total:,}{noun} ({measurement.value:.1%})"


def set_recommendation(alert: Alert, metric: Metric) -> None:
    """Set `recommendation` and `advice`. A rollback is recommended only for a regression of a check that flags runs."""
    alert.recommendation = "review"
    if alert.kind == "mix":
        alert.recommendation = "none"
        alert.advice = "Overall rates may move with the mix. Versions are still compared within each family."
    elif metric.subject == "judge":
        calibration = "is calibrated against" if alert.judge_calibrated else "is not calibrated against"
        alert.advice = f"Review the examples. This rests on a judge alone, which {calibration} people's labels."
    elif alert.kind == "change":
        alert.recommendation = "none"
        alert.advice = "A change in tool use is not a failure. It may explain an alert on the same version."
    elif alert.kind == "drift":
        alert.advice = "Review the examples. No version changed, so look at the inputs, the tools and the provider."
    elif metric.subject == "check" and metric.severity != "low":
        alert.recommendation = "rollback"
        alert.advice = f"Consider rolling back to {alert.baseline}. tracesieve never does that itself."
    else:
        alert.advice = "Review the examples, and decide whether the change is acceptable."
