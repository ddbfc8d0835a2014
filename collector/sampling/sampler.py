"""Applies ordered rules that decide which runs are judged, and which are kept for the long retention period."""

from collections.abc import Sequence
from typing import NamedTuple

import xxhash

from tracesieve.collector.sampling.upstream import get_upstream_probability
from tracesieve.common.matching import matches_attribute, matches_identity
from tracesieve.schemas.config.sampling import DEFAULT_RULE_NAME, SamplingConfig, SamplingMatch, SamplingRule
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score, has_flagging_score
from tracesieve.schemas.summary import SamplingDecision, TraceSummary

_FLOAT_PRECISION_BITS = 53
_IDENTITY_CONDITIONS = {"service", "family", "version"}


def hash_to_unit_interval(purpose: str, identifier: str) -> float:
    """Map an id to a deterministic, uniformly distributed number in [0, 1).

    Args:
        purpose: A salt, which makes different sampling decisions about the same id independent.
        identifier: A trace id or session id. It is hashed because ids are not always random.
    """
    digest = xxhash.xxh3_64_intdigest(f"{purpose}:{identifier}".encode())
    return (digest >> (64 - _FLOAT_PRECISION_BITS)) / (1 << _FLOAT_PRECISION_BITS)


class RuleSettings(NamedTuple):
    judge_rate: float
    keep_rate: float
    unit: str


class Sampler:
    """Applies the sampling policy to runs.

    Attributes:
        config: The `sampling` section of the config.
        rules: The rules of `config`, followed by the default rule.
        version: A hash of `config`, which is stored with each decision.
        budget_factor: Multiplies every judging rate. It is below 1 while the day's spending is above its target.
    """

    def __init__(self, config: SamplingConfig) -> None:
        self.config = config
        self.version = xxhash.xxh3_64_hexdigest(config.model_dump_json().encode())[:8]
        self.budget_factor = 1.0
        self.rules = [*config.rules, SamplingRule(name=DEFAULT_RULE_NAME)]

    def decide(
        self,
        run: Run,
        scores: Sequence[Score],
        *,
        reviewed: bool,
        previous: SamplingDecision | None = None,
        failure_probability: float | None = None,
    ) -> SamplingDecision:
        """Decide whether a run is judged and whether it is kept.

        Args:
            run: The run to sample.
            scores: Its current scores. Rules match only on checks, but any score that flags the run keeps it.
            reviewed: Whether a person has reviewed the run, in which case it is always kept.
            previous: The earlier decision, if the run is being rescored. Its judging decision is reused if it selected
                the run or came from the same rule and policy, even if `budget_factor` has changed since.
            failure_probability: The run's predicted failure probability, if it has one.
        """
        check_scores = [score for score in scores if score.kind == "check"]
        rule = next(
            rule for rule in self.rules if _matches_conditions(rule.match, run, check_scores, failure_probability)
        )
        judge_rate, keep_rate, unit = self.resolve_settings(rule)
        identifier = run.session_id if unit == "session" and run.session_id else run.trace_id
        upstream_probability = get_upstream_probability(run.trace_id, run.trace_state) if run.trace_state else 1.0

        if previous and (previous.judge or (previous.rule, previous.policy_version) == (rule.name, self.version)):
            should_judge, judge_probability = previous.judge, previous.judge_probability
        else:
            judge_rate *= self.budget_factor
            should_judge = hash_to_unit_interval("judge", identifier) < judge_rate
            judge_probability = upstream_probability * judge_rate

        if reviewed or has_flagging_score(scores):
            should_keep, keep_probability = True, upstream_probability
            keep_reason = "it was reviewed" if reviewed else "it was flagged"
        else:
            should_keep = hash_to_unit_interval("keep", identifier) < keep_rate
            keep_probability = upstream_probability * keep_rate
            keep_reason = f"the rule '{rule.name}' keeps {format_rate(keep_rate, unit)}"

        return SamplingDecision(
            rule=rule.name,
            policy_version=self.version,
            upstream_probability=upstream_probability,
            judge=should_judge,
            judge_probability=judge_probability,
            keep=should_keep,
            keep_probability=keep_probability,
            reason=f"{'kept' if should_keep else 'not kept'}: {keep_reason}",
        )

    def is_in_uniform_subsample(self, summary: TraceSummary) -> bool:
        """Return whether a judged run is in the subsample in which all runs of its family have equal probability.

        Each judged run is downsampled to the lowest non-zero judging rate of the rules that can apply to its family.
        """
        judge_rates = {}
        for rule in self.rules:
            if _matches_identity(rule.match, summary):
                judge_rates[rule.name] = self.resolve_settings(rule).judge_rate
                if rule.match.model_dump(exclude_defaults=True).keys() <= _IDENTITY_CONDITIONS:
                    break  # This rule matches every remaining run of the family, so later rules are unreachable.
        min_rate = min((rate for rate in judge_rates.values() if rate), default=1.0)
        run_rate = judge_rates.get(summary.sampling.rule, min_rate)
        return summary.sampling.judge and hash_to_unit_interval("even", summary.trace_id) * run_rate < min_rate

    def resolve_settings(self, rule: SamplingRule) -> RuleSettings:
        """Fill in the settings that `rule` omits from the top level of the config."""
        return RuleSettings(
            judge_rate=self.config.judge if rule.judge is None else rule.judge,
            keep_rate=self.config.keep if rule.keep is None else rule.keep,
            unit=rule.by or self.config.by,
        )


def _matches_identity(match: SamplingMatch, run: Run | TraceSummary) -> bool:
    return (
        (not match.service or matches_identity(run.service, match.service))
        and (not match.family or matches_identity(run.family, match.family))
        and (not match.version or matches_identity(run.version, match.version))
    )


def _matches_conditions(
    match: SamplingMatch, run: Run, check_scores: Sequence[Score], failure_probability: float | None
) -> bool:
    min_probability = match.min_failure_probability
    return (
        _matches_identity(match, run)
        and all(matches_attribute(run.attributes.get(name), patterns) for name, patterns in match.attributes.items())
        and (match.error is None or match.error == _has_error(run))
        and (match.min_seconds is None or run.duration_seconds >= match.min_seconds)
        and (match.min_cost is None or (run.cost is not None and run.cost >= match.min_cost))
        and (min_probability is None or (failure_probability is not None and failure_probability >= min_probability))
        and (not match.failed or _has_failed_check(check_scores, match.failed))
        and (match.flagged is None or match.flagged == has_flagging_score(check_scores))
    )


def _has_failed_check(check_scores: Sequence[Score], name_patterns: Sequence[str]) -> bool:
    return any(score.verdict == "fail" and matches_attribute(score.scorer, name_patterns) for score in check_scores)


def _has_error(run: Run) -> bool:
    return (
        run.error is not None
        or any(call.error for call in run.tool_calls)
        or any(call.error for call in run.model_calls)
    )


def format_rate(rate: float, unit: str) -> str:
    """Format `rate` as in "5% of sessions", where `unit` is "session"."""
    if rate == 0:
        return "none"
    return "every run" if rate == 1 else f"{rate * 100:.4g}% of {unit}s"
