"""Groups a run's failed scores by the fault that they show. One fault that fails three checks is one finding."""

import re
from collections.abc import Sequence
from typing import get_args

from tracesieve.collector.evaluation.issues.templates import (
    MASK,
    build_error_template,
    get_first_sentence,
    mask_variable_parts,
)
from tracesieve.schemas.issue import Finding
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.schemas.score import Score, Severity
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.scorers.heuristics.call_outcomes import has_failed
from tracesieve.scorers.word_lists import load_word_lists

REVIEW_SCORER = "review"
TOOL_ERROR_SCORER = "tool_errors"
MAX_FINDINGS_PER_RUN = 5
MAX_TITLE_LENGTH = 140
_MAX_TOOL_NAME_LENGTH = 80
_MAX_MASKED_TOOL_NAMES = 50
_TOOL_PLACEHOLDER = "\ue000"
_TOOL_LIST_PATTERN = re.compile(rf"{_TOOL_PLACEHOLDER}(?:, {_TOOL_PLACEHOLDER})*(?: and {MASK} more)?")
_RULES = load_word_lists(__file__)
_SEVERITIES: tuple[Severity, ...] = get_args(Severity)


def extract_findings(run: Run, scores: Sequence[Score], decisions: Sequence[ReviewDecision] = ()) -> list[Finding]:
    """Return the run's findings, most severe first. Their `issue` is not set yet.

    Args:
        run: The run that was scored.
        scores: All of its scores.
        decisions: Reviewers' decisions. A note is a finding if no scorer has flagged the fault.
    """
    failures = [score for score in scores if score.verdict == "fail"]
    if not failures and not decisions:
        return []
    failures.sort(key=_rank_failure)
    findings_by_tool = _group_call_failures(run, failures)
    findings = list(findings_by_tool.values())
    last_call = run.tool_calls[-1] if run.tool_calls else None
    last_error = findings_by_tool.get(last_call.name) if last_call and has_failed(last_call) else None
    for score in sorted(failures, key=lambda score: (_is_symptom(score), score.kind != "check")):
        if _get_cited_calls(run, score):
            continue
        causes = [finding for finding in findings if finding.severity != "low" or finding is last_error]
        causes += [finding for finding in findings if not finding.tool]
        explaining_scorer = _RULES["explaining_scorers"].get(score.scorer)
        if explanations := [finding for finding in findings if explaining_scorer in finding.scorers]:
            _add_score(explanations[0], score)
        elif causes and _is_symptom(score) and score.severity != "critical":
            _add_score(causes[0], score)
        else:
            findings.append(_build_score_finding(run, score, None))
    if not any(finding.severity != "low" or finding.source == "judge" for finding in findings):
        findings += _build_note_findings(decisions)
    findings.sort(key=lambda finding: -_SEVERITIES.index(finding.severity))
    return findings[:MAX_FINDINGS_PER_RUN]


def get_general_title(finding: Finding) -> str:
    """Return the title of the finding's mistake with any tool, or an empty string if its tool is what defines it."""
    is_about_call = finding.source == "check" and finding.tool
    return str(_RULES["general_titles"].get(finding.scorer, "")) if is_about_call else ""


def _rank_failure(score: Score) -> tuple[int, bool, bool, bool]:
    is_unspecific = score.scorer in _RULES["unspecific_scorers"]
    return -_SEVERITIES.index(score.severity), score.kind != "check", _is_symptom(score), is_unspecific


def _group_call_failures(run: Run, failures: Sequence[Score]) -> dict[str, Finding]:
    """Return the finding of each tool that `failures` cite. The first score that is not a bare error names it."""
    findings: dict[str, Finding] = {}
    findings_by_cited_tool: dict[str, Finding] = {}
    for score in sorted(failures, key=lambda score: score.scorer in _RULES["tool_error_scorers"]):
        last_calls = {call.name: call for call in _get_cited_calls(run, score)}
        if score.scorer in _RULES["tool_error_scorers"]:
            for name, call in last_calls.items():
                if name not in findings_by_cited_tool:
                    findings[name] = findings_by_cited_tool[name] = _build_error_finding(run, score, call)
                _add_score(findings_by_cited_tool[name], score)
                if findings_by_cited_tool[name].tool == name:
                    findings_by_cited_tool[name].error = build_error_template(call)
        elif last_calls:
            finding = next(
                (findings_by_cited_tool[name] for name in last_calls if name in findings_by_cited_tool), None
            )
            if finding is None:
                call = next(iter(last_calls.values()))
                finding = findings[call.name] = _build_score_finding(run, score, call)
            _add_score(finding, score)
            findings_by_cited_tool = dict.fromkeys(last_calls, finding) | findings_by_cited_tool
    return findings


def _get_cited_calls(run: Run, score: Score) -> list[ToolCall]:
    if score.kind != "check" or score.scorer in _RULES["tool_independent_scorers"]:
        return []
    return [run.tool_calls[index] for index in score.calls if 0 <= index < len(run.tool_calls)]


def _is_symptom(score: Score) -> bool:
    return score.kind != "check" or score.scorer in _RULES["symptom_scorers"]


def _add_score(finding: Finding, score: Score) -> None:
    if score.scorer not in finding.scorers:
        finding.scorers.append(score.scorer)
    finding.severity = max(finding.severity, score.severity, key=_SEVERITIES.index)


def _get_tool_name(run: Run, call: ToolCall) -> str:
    """Return the tool's name, or an empty string if the agent invented it, since each such name may occur once."""
    is_invented = run.tools and all(tool.name != call.name for tool in run.tools) and has_failed(call)
    is_named_in_error = call.name in (call.error_message or call.result or "")
    return "" if is_invented and is_named_in_error else call.name[:_MAX_TOOL_NAME_LENGTH]


def _build_error_finding(run: Run, score: Score, call: ToolCall) -> Finding:
    tool = _get_tool_name(run, call)
    template = build_error_template(call) if tool else ""
    title = f"{tool} fails" if tool else "Calls a tool that does not exist"
    return Finding("", "check", TOOL_ERROR_SCORER, tool, template, _format_title(title, template), score.stage)


def _build_score_finding(run: Run, score: Score, call: ToolCall | None) -> Finding:
    tool = _get_tool_name(run, call) if call else ""
    error_template = ""
    if call and score.scorer in _RULES["error_dependent_scorers"] and has_failed(call):
        error_template = build_error_template(call)
    elif score.scorer in _RULES["tool_error_scorers"] and run.error:
        error_template = build_error_template(ToolCall("", error_message=run.error))
    if score.kind == "check":
        title = _RULES["titles"].get(score.scorer, "").format(tool=tool or "a tool", target=tool or "the answer")
        title = title or _mask_reason(run, score, tool).removesuffix(f": {MASK}")
        template = error_template or title
    else:
        template = mask_variable_parts(_get_graded_reason(score))
        title = get_first_sentence(template)
    if not title.strip(MASK) or title.startswith("The scorer returned"):
        title = f"{score.scorer} fails" + (f" on {tool}" if tool else "")
    title = _format_title(title, error_template)
    return Finding("", score.kind, score.scorer, tool, template, title, score.stage, score.severity, [score.scorer])


def _mask_reason(run: Run, score: Score, tool: str) -> str:
    """Return the template of a check's reason. A list of the cited tools becomes `tool`."""
    reason = get_first_sentence(score.reason)
    cited_names = list(dict.fromkeys(call.name for call in _get_cited_calls(run, score) if call.name))
    for name in sorted(cited_names[:_MAX_MASKED_TOOL_NAMES], key=len, reverse=True):
        reason = re.sub(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", _TOOL_PLACEHOLDER, reason)
    return _TOOL_LIST_PATTERN.sub(lambda _: tool or "an unknown tool", mask_variable_parts(reason))


def _get_graded_reason(score: Score) -> str:
    """Return why a judge or an external scorer failed the run."""
    criteria = score.judgement.criteria if score.judgement else []
    reasons = [criterion.reason for criterion in criteria if criterion.verdict == "fail" and criterion.reason]
    return reasons[0] if reasons else score.reason


def _build_note_findings(decisions: Sequence[ReviewDecision]) -> list[Finding]:
    notes = [mask_variable_parts(decision.note) for decision in decisions if decision.fault != "none"]
    return [
        Finding("", "review", REVIEW_SCORER, "", note, _format_title(get_first_sentence(note), ""), severity="high")
        for note in notes
        if note.strip(MASK)
    ][:1]


def _format_title(summary: str, error_template: str) -> str:
    title = f"{summary}: {error_template}" if error_template.strip(MASK) else summary
    return title if len(title) <= MAX_TITLE_LENGTH else title[: MAX_TITLE_LENGTH - 1].rstrip() + MASK
