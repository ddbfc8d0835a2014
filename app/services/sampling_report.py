"""Reports the active sampling policy and its effect."""

from dataclasses import dataclass

from tracesieve.collector.evaluation.judge_budget import get_spend_and_budget_factor
from tracesieve.collector.sampling import describe_policy
from tracesieve.services.container import Services
from tracesieve.store.queries.verdicts import RuleCounts, count_runs_by_rule


@dataclass(slots=True)
class PolicyReport:
    """Amounts are in dollars. `budget_factor` scales the judging rates down to keep within `daily_budget`."""

    description: str
    version: str
    daily_budget: float | None
    spent_today: float
    budget_factor: float
    rules: list[RuleCounts]


def build_policy_report(services: Services) -> PolicyReport:
    judging_config = services.config.judging
    spent_today, budget_factor = get_spend_and_budget_factor(services.store, judging_config.daily_budget)
    daily_budget = judging_config.daily_budget if services.scorers.judges else None
    return PolicyReport(
        description=describe_policy(services.sampler, daily_budget),
        version=services.sampler.version,
        daily_budget=daily_budget,
        spent_today=spent_today,
        budget_factor=budget_factor,
        rules=count_runs_by_rule(services.store.database),
    )
