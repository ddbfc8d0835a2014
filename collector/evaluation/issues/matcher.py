"""Assigns findings to issues. The store's findings are the only record of which issues exist."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

import xxhash

from tracesieve.collector.evaluation.issues.findings import extract_findings, get_general_title
from tracesieve.collector.evaluation.issues.similarity import mask_varying_words, match_by_meaning, match_by_words
from tracesieve.collector.evaluation.issues.templates import find_status_code
from tracesieve.learning.embedding import find_embedder
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.issue import Finding
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import ReviewDecision, TraceSummary
from tracesieve.store import Store
from tracesieve.store.queries.issues import list_sample_findings

MAX_ISSUES_PER_SCOPE = 50
MAX_TEMPLATES_PER_ISSUE = 8
# A mistake that occurs with more tools or errors than this is not caused by them.
MAX_ISSUES_PER_MISTAKE = 2
# Bounds how long issues that other processes opened stay unknown, and how long erased text stays in memory.
RELOAD_SECONDS = 60

# The service, the source, the scorer, the tool and the HTTP status code. Only findings of one scope can match.
_Scope = tuple[str, str, str, str, str]


class IssueMatcher:
    """Finds a run's faults and their issues.

    Args:
        store: Provides the findings of earlier runs.
        learning_config: Names the embedding model that compares judges' reasons and reviewers' notes.
    """

    def __init__(self, store: Store, learning_config: LearningConfig) -> None:
        self._store = store
        self._learning_config = learning_config
        self._templates: dict[_Scope, dict[str, list[str]]] = defaultdict(dict)
        self._mistake_issue_ids: dict[tuple[str, str], list[str]] = defaultdict(list)  # By service and scorer.
        self._general_issue_ids: set[str] = set()
        self._reload_time = 0.0
        self._lock = threading.Lock()

    def match_findings(
        self,
        run: Run,
        scores: Sequence[Score],
        decisions: Sequence[ReviewDecision] = (),
        previous_findings: Sequence[Finding] = (),
    ) -> list[Finding]:
        """Return the run's findings, each with its issue.

        Args:
            run: The run that was scored.
            scores: All of its scores.
            decisions: Reviewers' decisions on it.
            previous_findings: The findings of its earlier summary. One that is unchanged keeps its issue.
        """
        return self.assign_issues(run.service, extract_findings(run, scores, decisions), previous_findings)

    def assign_issues(
        self, service: str, findings: Iterable[Finding], previous_findings: Sequence[Finding] = ()
    ) -> list[Finding]:
        """Set the issue of each of one run's `findings`, and return the first finding of each issue.

        Args:
            service: The run's service.
            findings: The result of `extract_findings`.
            previous_findings: The findings of the run's earlier summary. One that is unchanged keeps its issue.
        """
        findings_by_issue: dict[str, Finding] = {}
        for finding in findings:
            scope = _get_scope(service, finding)
            unchanged_ids = (
                previous.issue
                for previous in previous_findings
                if previous.template == finding.template and _get_scope(service, previous) == scope
            )
            with self._lock:
                finding.issue = next(unchanged_ids, None) or self._match_issue(scope, finding)
                if finding.issue in self._general_issue_ids:
                    finding.general_title = get_general_title(finding)
                elif finding.source == "check":
                    templates = self._templates[scope].get(finding.issue, ())
                    finding.title = mask_varying_words(finding.title, finding.template, templates)
            findings_by_issue.setdefault(finding.issue, finding)
        return list(findings_by_issue.values())

    def match_feedback(self, summary: TraceSummary) -> list[Finding]:
        """Return the findings of a summary whose outside scores have changed, without reading the run's spans."""
        kept = [finding for finding in summary.findings if finding.source != "outside"]
        if any(finding.severity != "low" or not finding.tool for finding in kept):
            return kept  # The feedback is a symptom of a known fault.
        scores = [score for score in summary.scores if score.kind == "outside"]
        return self.match_findings(Run(service=summary.service), scores, (), summary.findings) + kept

    def _match_issue(self, scope: _Scope, finding: Finding) -> str:
        template = finding.template
        if issue_id := self._find_exact_match(scope, template):
            return issue_id
        if time.monotonic() >= self._reload_time:
            self._load_templates()
            if issue_id := self._find_exact_match(scope, template):
                return issue_id
        templates_by_issue = self._templates[scope]
        if finding.source == "check":
            issue_id = match_by_words(template, templates_by_issue)
        else:
            issue_id = match_by_meaning(template, templates_by_issue, find_embedder(self._learning_config))
        issue_id = issue_id or self._generalize_issue(scope[0], finding)
        if issue_id is None and len(templates_by_issue) >= MAX_ISSUES_PER_SCOPE:
            finding.title = f"Other failures of {finding.tool or finding.scorer}"
            return _hash_issue_id(scope, None)
        issue_id = issue_id or _hash_issue_id(scope, template.lower())
        self._add_variant(scope, issue_id, finding)
        return issue_id

    def _generalize_issue(self, service: str, finding: Finding) -> str | None:
        """Return the issue that takes further tools and errors of the finding's mistake, or None if it gets its own."""
        issue_ids = self._mistake_issue_ids[service, finding.scorer] if get_general_title(finding) else []
        if general_id := next((issue_id for issue_id in issue_ids if issue_id in self._general_issue_ids), None):
            return general_id
        if len(issue_ids) < MAX_ISSUES_PER_MISTAKE:
            return None
        # A person who ignored or resolved the mistake with one tool has said nothing about the others.
        change = self._store.issues.list_status_changes().get(issue_ids[-1])
        if change and change.status != "open":
            return None
        self._general_issue_ids.add(issue_ids[-1])
        return issue_ids[-1]

    def _find_exact_match(self, scope: _Scope, template: str) -> str | None:
        return next((issue_id for issue_id, known in self._templates[scope].items() if template in known), None)

    def _add_variant(self, scope: _Scope, issue_id: str, finding: Finding) -> None:
        templates = self._templates[scope].setdefault(issue_id, [])
        if len(templates) < MAX_TEMPLATES_PER_ISSUE and finding.template not in templates:
            templates.append(finding.template)
        if get_general_title(finding) and issue_id not in self._mistake_issue_ids[scope[0], finding.scorer]:
            self._mistake_issue_ids[scope[0], finding.scorer].append(issue_id)

    def _load_templates(self) -> None:
        rows = list_sample_findings(self._store.database, MAX_TEMPLATES_PER_ISSUE)
        self._templates.clear()
        self._mistake_issue_ids.clear()
        for service, finding in rows:
            scope = _get_scope(service, finding)
            if finding.issue != _hash_issue_id(scope, None):
                self._add_variant(scope, finding.issue, finding)
            if finding.general_title:
                self._general_issue_ids.add(finding.issue)
        self._reload_time = time.monotonic() + RELOAD_SECONDS


def _get_scope(service: str, finding: Finding) -> _Scope:
    status_code = find_status_code(finding.template.replace(finding.tool, ""))
    return service, finding.source, finding.scorer, finding.tool, status_code


def _hash_issue_id(scope: _Scope, template: str | None) -> str:
    """Return the id of the issue that begins with `template`, or of the scope's overflow issue for None."""
    return xxhash.xxh3_64_hexdigest(ascii((scope, template)).encode())
