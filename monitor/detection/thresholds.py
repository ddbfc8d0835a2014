"""Evidence thresholds, which divide a service's false alarm rate among its monitors, and minimum effect sizes."""

from collections.abc import Iterable
from itertools import accumulate
from operator import sub

from tracesieve.monitor.detection.observations import Metric
from tracesieve.schemas.alert import Measurement
from tracesieve.schemas.config.alerts import AlertsConfig

# Each group's fraction of `alerts.false_alarm_rate`, keyed by (compares versions, is a scorer). With the mix's fraction
# they sum to 1. The largest goes to scorer regressions, where early detection matters most.
_ALPHA_FRACTIONS = {(True, True): 0.62, (True, False): 0.12, (False, True): 0.16, (False, False): 0.06}
_MIX_ALPHA_FRACTION = 0.04
_MIN_LATENCY_INCREASE_SECONDS = 0.1
_BASELINE_VARIATION_MARGIN = 1.25


def compute_threshold(
    config: AlertsConfig, metric: Metric, monitored_metrics: Iterable[Metric], *, compares_versions: bool
) -> float:
    """Return the evidence at which `metric` alerts, with a Bonferroni correction within its group.

    Args:
        config: Provides the false alarm rate.
        metric: The metric to test.
        monitored_metrics: All metrics that are tested alongside it, including itself.
        compares_versions: True for a comparison of versions, and False for drift.
    """
    test_count = sum(1 + peer.is_two_sided for peer in monitored_metrics if peer.is_scorer == metric.is_scorer)
    fraction = _MIX_ALPHA_FRACTION if metric.subject == "mix" else _ALPHA_FRACTIONS[compares_versions, metric.is_scorer]
    return max(1, test_count) / (config.false_alarm_rate * fraction)


def get_minimum_effect(config: AlertsConfig, metric: Metric, baseline_value: float) -> float:
    """Return the smallest absolute change from `baseline_value` that can alert."""
    if metric.is_continuous:
        absolute_minimum = _MIN_LATENCY_INCREASE_SECONDS if metric.subject == "latency" else 0.0
        return max(baseline_value * config.min_increase, absolute_minimum)
    return {"tool": config.min_tool_change, "mix": config.min_mix_change}.get(metric.subject, 0.0)


def exceeds_minimum_effect(
    config: AlertsConfig, metric: Metric, before: Measurement | None, after: Measurement | None, is_decrease: bool
) -> bool:
    if before is None or after is None:
        return False
    effect = before.value - after.value if is_decrease else after.value - before.value
    return effect > 0 and effect >= get_minimum_effect(config, metric, before.value)


def is_within_baseline_variation(
    metric: Metric, baseline_values: bytearray, new_values: bytearray, is_decrease: bool
) -> bool:
    """Return whether an equally long window of `baseline_values` deviated from its mean about as far as `new_values`.

    Tool use, latency and cost vary with the time of day and the workload, which the tests do not model. This exemption
    never applies to a scorer.
    """
    if metric.is_scorer or not baseline_values or not new_values:
        return False
    prefix_sums = list(accumulate(baseline_values, initial=0))
    window_size = min(len(baseline_values), len(new_values))
    window_sums = map(sub, prefix_sums[window_size:], prefix_sums)
    baseline_mean = prefix_sums[-1] / len(baseline_values)
    max_deviation: float = (min(window_sums) if is_decrease else max(window_sums)) / window_size - baseline_mean
    new_deviation = sum(new_values) / len(new_values) - baseline_mean
    return abs(new_deviation) <= _BASELINE_VARIATION_MARGIN * abs(max_deviation)
