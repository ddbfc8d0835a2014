"""Reports the judges' agreement with reviewers and their cost."""

from dataclasses import dataclass

from tracesieve.monitor.review.calibration import build_calibration_reports
from tracesieve.schemas.calibration import Calibration
from tracesieve.services.container import Services


@dataclass
class DailySpend:
    """The cost in dollars and the number of judge calls on one UTC day."""

    day: str
    cost: float
    calls: int


@dataclass
class JudgeReport:
    """`calibrations` has one entry for each version of each judge."""

    calibrations: list[Calibration]
    spend: list[DailySpend]
    spent_today: float


def build_judge_report(services: Services) -> JudgeReport:
    spend_by_day = services.store.judge_spend.get_spend_by_day()
    daily_spends = [DailySpend(day, spend.cost, spend.calls) for day, spend in spend_by_day.items()]
    # Calibration scans every summary, so skip it if no judge has ever been called.
    calibrations = build_calibration_reports(services.store, services.config.review) if daily_spends else []
    return JudgeReport(calibrations, daily_spends, services.store.judge_spend.get_spend_today().cost)


def list_idle_judges(services: Services, report: JudgeReport) -> list[str]:
    """Return the names of the configured judges that have no verdict in `report`."""
    return sorted(set(services.judge_names) - {calibration.judge for calibration in report.calibrations})
