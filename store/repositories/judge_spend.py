"""The cost of judge calls, by UTC day and process."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from tracesieve.schemas.score import Score
from tracesieve.store.repositories.base import Repository

JUDGE_SPEND_KIND = "judge_spend"
_update_lock = threading.Lock()


class JudgeSpend(msgspec.Struct):
    """The `cost` in dollars of a number of paid `calls`."""

    cost: float = 0.0
    calls: int = 0

    def __add__(self, other: "JudgeSpend") -> "JudgeSpend":
        return JudgeSpend(self.cost + other.cost, self.calls + other.calls)


def compute_spend(scores: Sequence[Score]) -> JudgeSpend:
    """Sum the cost of the judgements in `scores`, excluding cache hits."""
    paid_judgements = [score.judgement for score in scores if score.judgement and not score.judgement.cached]
    return JudgeSpend(
        sum(judgement.cost or judgement.assumed_cost for judgement in paid_judgements), len(paid_judgements)
    )


class JudgeSpendRepository(Repository):
    """The key is `day/process_id`, so that no process overwrites another's total."""

    def add_spend(self, process_id: str, spend: JudgeSpend) -> None:
        if not spend.calls:
            return
        with _update_lock:
            key = f"{_get_utc_day()}/{process_id}"
            previous_total = self._documents.get_document(JUDGE_SPEND_KIND, key, JudgeSpend) or JudgeSpend()
            self._documents.put_document(JUDGE_SPEND_KIND, key, previous_total + spend)

    def get_spend_today(self) -> JudgeSpend:
        """Return the spend of all processes in the current UTC day."""
        process_totals = self._documents.list_documents(JUDGE_SPEND_KIND, JudgeSpend, f"{_get_utc_day()}/")
        return sum(process_totals.values(), JudgeSpend())

    def get_spend_by_day(self) -> dict[str, JudgeSpend]:
        """Return the spend of all processes, keyed by UTC day such as `2027-01-05`."""
        spend_by_day: dict[str, JudgeSpend] = defaultdict(JudgeSpend)
        for key, spend in self._documents.list_documents(JUDGE_SPEND_KIND, JudgeSpend).items():
            spend_by_day[key.partition("/")[0]] += spend
        return dict(spend_by_day)


def _get_utc_day() -> str:
    return datetime.now(UTC).date().isoformat()
