"""Describes a sampling policy in English."""

import json
from collections.abc import Sequence
from typing import Any

from tracesieve.collector.sampling.sampler import Sampler, format_rate
from tracesieve.schemas.config.sampling import SamplingMatch, SamplingRule


def describe_policy(sampler: Sampler, daily_budget: float | None = None) -> str:
    """Describe the policy in English, mentioning the judges' `daily_budget` in US dollars if there is one."""
    lines = [f"Sampling policy {sampler.version}. Checks see every run."]
    if sampler.config.rules:
        lines.append("The first rule that matches decides:")
    for number, rule in enumerate(sampler.config.rules, 1):
        conditions = " and ".join(_describe_conditions(rule.match)) or "nothing above matched"
        lines.append(f"  {number}. {rule.name}: when {conditions}, {_describe_actions(sampler, rule)}.")
    default_prefix = "Otherwise" if sampler.config.rules else "For all runs"
    lines.append(f"{default_prefix}, {_describe_actions(sampler, sampler.rules[-1])}.")
    lines.append("Flagged and reviewed runs are always kept.")
    if daily_budget is not None:
        lines.append(f"Judging rates are lowered whenever spending runs ahead of ${daily_budget:g} a day.")
    if any(sampler.resolve_settings(rule).judge_rate == 0 for rule in sampler.rules):
        lines.append("Runs that are never judged are missing from the judges' rates.")
    return "\n".join(lines)


def _describe_actions(sampler: Sampler, rule: SamplingRule) -> str:
    judge_rate, keep_rate, unit = sampler.resolve_settings(rule)
    return f"judge {format_rate(judge_rate, unit)} and keep {format_rate(keep_rate, unit)}"


def _format_pattern(pattern: Any) -> str:
    return pattern if isinstance(pattern, str) else json.dumps(pattern)


def _describe_conditions(match: SamplingMatch) -> list[str]:
    patterns_by_subject: dict[str, Sequence[Any]] = {
        "the service": match.service,
        "the family": match.family,
        "the version": match.version,
        **match.attributes,
    }
    conditions = [
        f"{subject} is {' or '.join(map(_format_pattern, patterns))}"
        for subject, patterns in patterns_by_subject.items()
        if patterns
    ]
    if match.error is not None:
        conditions.append(f"the run has {'an' if match.error else 'no'} error")
    if match.min_seconds is not None:
        conditions.append(f"the run took {match.min_seconds:g} s or more")
    if match.min_cost is not None:
        conditions.append(f"the run cost ${match.min_cost:g} or more")
    if match.min_failure_probability is not None:
        conditions.append(f"the predicted failure probability is {match.min_failure_probability:.0%} or more")
    if match.failed:
        conditions.append(f"the check {' or '.join(match.failed)} failed")
    if match.flagged is not None:
        conditions.append(f"{'a' if match.flagged else 'no'} check flagged the run")
    return conditions
