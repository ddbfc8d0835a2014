"""Selects runs for human review. The queue has an item for each issue, disagreement and audited run."""

import math

import xxhash

from tracesieve.collector.sampling import hash_to_unit_interval
from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.monitor.idempotency import IdempotencyKeys
from tracesieve.schemas.config.review import ReviewConfig
from tracesieve.schemas.issue import Finding
from tracesieve.schemas.review import QueuedRun, ReviewItem, ReviewReason
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import DocumentWrite
from tracesieve.store.repositories.review import ReviewRepository

# With an item's id, this is the idempotency key that records a run's membership of the item.
ITEM_KEY_PREFIX = "item:"
MAX_ITEMS = 2000
_MAX_TRACE_IDS_PER_ITEM = 20
_REOPEN_AFTER_IDLE_NS = 7 * NS_PER_DAY
_STALE_AFTER_IDLE_NS = 30 * NS_PER_DAY
# The size and novelty bonuses are smaller than the gaps between these, so they only order the items of one reason.
_BASE_PRIORITIES = {"critical": 80, "high_impact": 60, "disagreement": 40, "novel": 25, "predicted": 20, "audit": 10}
_MAX_SIZE_BONUS = 10.0
_NOVELTY_BONUS = 2


def create_item(
    reason: ReviewReason, title: str, summary: TraceSummary, score: Score | None, *group_key: str | None
) -> ReviewItem:
    """Create an item that has no runs yet.

    Args:
        reason: Why the item needs review.
        title: The title that reviewers see.
        summary: The run that provides the service, family and version.
        score: The score that the item is about, if any.
        *group_key: With `reason`, this determines the item's id.
    """
    item = ReviewItem(
        id=xxhash.xxh3_64_hexdigest(repr((reason, *group_key)).encode()),
        reason=reason,
        title=title,
        service=summary.service,
        family=summary.family,
        version=summary.version,
    )
    if score:
        item.scorer, item.stage, item.severity = score.scorer, score.stage, score.severity
    return item


def add_run_to_item(item: ReviewItem, trace_id: str, now_ns: int) -> None:
    """Count a run in `item` and update its priority. An item that has been idle for a week is reopened."""
    item.count += 1
    item.novel = item.novel and now_ns - (item.first_ns or now_ns) < NS_PER_DAY
    if item.last_ns and now_ns - item.last_ns > _REOPEN_AFTER_IDLE_NS:
        item.opened_ns = now_ns
        item.trace_ids, item.recent_runs = [], []
    item.trace_ids = [*item.trace_ids, trace_id][:_MAX_TRACE_IDS_PER_ITEM]
    item.recent_runs = [*item.recent_runs, QueuedRun(trace_id, now_ns)][-_MAX_TRACE_IDS_PER_ITEM:]
    item.first_ns = item.first_ns or now_ns
    item.last_ns = max(item.last_ns, now_ns)
    _update_priority(item)


def _remove_run_from_item(item: ReviewItem, trace_id: str) -> None:
    item.count -= 1
    item.recent_runs = [run for run in item.recent_runs if run.trace_id != trace_id]
    remaining_ids = dict.fromkeys([*item.trace_ids, *(run.trace_id for run in item.recent_runs)])
    item.trace_ids = [other for other in remaining_ids if other != trace_id][:_MAX_TRACE_IDS_PER_ITEM]
    _update_priority(item)


def _update_priority(item: ReviewItem) -> None:
    base_priority = _BASE_PRIORITIES["critical" if item.severity == "critical" else item.reason]
    size_bonus = min(_MAX_SIZE_BONUS, math.log2(max(1, item.count)))
    item.priority = round(base_priority + size_bonus + _NOVELTY_BONUS * item.novel, 2)


class ReviewQueue:
    """The monitor worker's in-memory copy of the queue."""

    def __init__(self, config: ReviewConfig, repository: ReviewRepository) -> None:
        self._config = config
        self._repository = repository
        self._items = {item.id: item for item in repository.list_items()}
        self._item_ids_by_issue = {item.issue: item.id for item in self._items.values() if item.issue}
        self._unsaved_items: dict[str, ReviewItem | None] = {}

    def process_run(self, summary: TraceSummary, keys: IdempotencyKeys, now_ns: int) -> None:
        """Add a scored run to the items that it belongs to, and remove it from others. `keys` makes this idempotent."""
        self.update_findings(summary, keys, now_ns)
        if _hash_for_audit(summary.trace_id) < self._config.audit_rate:
            audit_item = create_item("audit", "A run picked at random", summary, None, summary.trace_id)
            if self._enqueue_run(audit_item, summary, keys, now_ns):
                self._enforce_daily_audit_limit(now_ns)
        if len(self._items) > MAX_ITEMS:
            self._evict_items(now_ns)

    def update_findings(self, summary: TraceSummary, keys: IdempotencyKeys, now_ns: int) -> None:
        """Make the run a member of exactly the items of its issues and disagreements."""
        findings = [finding for finding in summary.findings if finding.source != "review"]
        items = [
            _create_issue_item(self._assign_item_id(finding, summary, keys), summary, finding) for finding in findings
        ]
        items += _build_disagreement_items(summary)
        former_items = self._withdraw_run(summary, keys, {item.id for item in items})
        for new_item in items:
            self._enqueue_run(new_item, summary, keys, now_ns)
        for finding, new_item in zip(findings, items, strict=False):
            item = self._items.get(new_item.id, new_item)
            former_ids = [former.id for former in former_items if _is_predecessor(former, finding)]
            item.former_ids = list(dict.fromkeys([*item.former_ids, *former_ids]))

    def pop_pending_writes(self) -> list[DocumentWrite]:
        unsaved_items, self._unsaved_items = self._unsaved_items, {}
        return self._repository.prepare_items(unsaved_items)

    def _assign_item_id(self, finding: Finding, summary: TraceSummary, keys: IdempotencyKeys) -> str:
        """Return the id of the issue's item. An item of release 0.1.0 that has the run becomes that item."""
        if finding.issue not in self._item_ids_by_issue:
            self._item_ids_by_issue[finding.issue] = finding.issue
            for key in keys.get_keys(summary.trace_id):
                item = self._items.get(key.removeprefix(ITEM_KEY_PREFIX))
                if item and item.issue is None and _is_predecessor(item, finding):
                    item.issue = finding.issue
                    self._item_ids_by_issue[finding.issue] = item.id
                    break
        return self._item_ids_by_issue[finding.issue]

    def _withdraw_run(self, summary: TraceSummary, keys: IdempotencyKeys, current_ids: set[str]) -> list[ReviewItem]:
        """Remove a rescored run from the items not in `current_ids`, and return them. Empty ones are deleted."""
        trace_id = summary.trace_id
        former_items = []
        for key in keys.get_keys(trace_id):
            item = self._items.get(key.removeprefix(ITEM_KEY_PREFIX))
            if item is None or item.reason == "audit":
                continue
            self._unsaved_items[item.id] = item
            if item.id in current_ids or (item.reason != "disagreement" and _may_have_failure(summary, item)):
                # A backfill may have removed every run that was listed.
                item.trace_ids = item.trace_ids or [trace_id]
                continue
            keys.remove_key(trace_id, key)
            _remove_run_from_item(item, trace_id)
            former_items.append(item)
            if item.count <= 0:
                self._remove_items([item])
        return former_items

    def _enqueue_run(self, new_item: ReviewItem, summary: TraceSummary, keys: IdempotencyKeys, now_ns: int) -> bool:
        """Add the run to `new_item`, or to the existing item with its id. Return False if it was added before."""
        is_new_member = keys.add_key(summary.trace_id, ITEM_KEY_PREFIX + new_item.id)
        if not is_new_member and new_item.id not in self._items:
            return False
        item = self._items.setdefault(new_item.id, new_item)
        # The scorer's severity may have changed in the config.
        item.severity, item.reason = new_item.severity, new_item.reason
        self._unsaved_items[item.id] = item
        if is_new_member:
            item.version = new_item.version
            add_run_to_item(item, summary.trace_id, now_ns)
        _update_priority(item)
        return is_new_member

    def _enforce_daily_audit_limit(self, now_ns: int) -> None:
        """Keep the day's audit items with the lowest hashes. Unlike its first items, they are a uniform sample."""
        today = now_ns // NS_PER_DAY
        audit_items = [
            item for item in self._items.values() if item.reason == "audit" and item.first_ns // NS_PER_DAY == today
        ]
        # An item whose run was erased has no hash, and is removed first.
        audit_items.sort(key=lambda item: _hash_for_audit(item.trace_ids[0]) if item.trace_ids else 1.0)
        self._remove_items(audit_items[self._config.audits_per_day :])

    def _evict_items(self, now_ns: int) -> None:
        """Remove a tenth of `MAX_ITEMS`: stale items first, and then those with the lowest priority."""
        eviction_order = sorted(
            self._items.values(),
            key=lambda item: (now_ns - item.last_ns < _STALE_AFTER_IDLE_NS, item.priority, item.last_ns),
        )
        self._remove_items(eviction_order[: MAX_ITEMS // 10])

    def _remove_items(self, items: list[ReviewItem]) -> None:
        for item in items:
            del self._items[item.id]
            self._unsaved_items[item.id] = None


def _create_issue_item(item_id: str, summary: TraceSummary, finding: Finding) -> ReviewItem:
    """Create the item of a finding's issue. Its stored title has no trace content, unlike the issue's."""
    return ReviewItem(
        id=item_id,
        issue=finding.issue,
        reason="novel" if finding.severity == "low" else "high_impact",
        title=f"{finding.scorer} failed" + (f" on {finding.tool}" if finding.tool else ""),
        service=summary.service,
        family=summary.family,
        version=summary.version,
        scorer=finding.scorer,
        tool=finding.tool or None,
        stage=finding.stage,
        severity=finding.severity,
        novel=True,
    )


def _is_predecessor(item: ReviewItem, finding: Finding) -> bool:
    """Return whether release 0.1.0, which had no issues, made `item` for the fault of `finding`."""
    return item.id != item.issue and item.reason != "disagreement" and item.scorer in finding.scorers


def _may_have_failure(summary: TraceSummary, item: ReviewItem) -> bool:
    """Return whether the item's scorer gave an `error` verdict, or failed a run whose findings are not known yet."""
    verdicts = ("error",) if summary.findings else ("error", "fail")
    return any(score.scorer == item.scorer and score.verdict in verdicts for score in summary.scores)


def _hash_for_audit(trace_id: str) -> float:
    return hash_to_unit_interval("audit", trace_id)


def _build_disagreement_items(summary: TraceSummary) -> list[ReviewItem]:
    """Return an item for each judge that a flagging check or external feedback of the same stage contradicts."""
    items = []
    for judge_score in summary.scores:
        if judge_score.kind != "judge" or judge_score.verdict not in ("pass", "fail"):
            continue
        conflict = next((score for score in summary.scores if _contradicts_judge(score, judge_score)), None)
        if conflict:
            title = f"{judge_score.scorer} says {judge_score.verdict}, but {conflict.scorer} says {conflict.verdict}"
            group_key = (summary.service, summary.family, summary.version, judge_score.version, title)
            items.append(create_item("disagreement", title, summary, judge_score, *group_key))
    return items


def _contradicts_judge(score: Score, judge_score: Score) -> bool:
    if score.kind == "judge" or score.stage != judge_score.stage:
        return False
    if judge_score.verdict == "pass":
        return score.flags_run or (score.kind == "outside" and score.verdict == "fail")
    # A passing check rules out only its own kind of failure, whereas positive feedback covers the whole run.
    return score.kind == "outside" and score.verdict == "pass"
