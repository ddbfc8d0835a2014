"""Builds the report of `suite coverage`."""

from tracesieve.common.text import format_count
from tracesieve.replay.reports.layout import Report, ReportHeading, ReportLine
from tracesieve.schemas.coverage import CoverageGap, SuiteCoverage


def build_coverage_report(coverage: SuiteCoverage, suite_directory: str) -> Report:
    """List the uncovered issues and topics with their runs. `suite_directory` is shown in the suggested commands."""
    report: Report = []
    if coverage.issues:
        report.append(ReportHeading("Open issues with no fixture"))
        report += [line for gap in coverage.issues for line in _describe_gap(gap, format_count(gap.run_count, "run"))]
        report.append(ReportLine(f"Cover one with: tracesieve fixture create --issue ID --out {suite_directory}"))
    if coverage.topics:
        report.append(ReportHeading("Topics with no fixture"))
        for gap in coverage.topics:
            report += _describe_gap(gap, f"{format_count(gap.run_count, 'run')}, {gap.failure_count:,} flagged")
        command = f"tracesieve fixture create --topic ID --expect-recorded --out {suite_directory}"
        report.append(ReportLine(f"Cover one with: {command}"))
    issue_totals = (
        f"{coverage.issue_count - len(coverage.issues)} of {format_count(coverage.issue_count, 'open issue')}"
    )
    topic_totals = f"{coverage.topic_count - len(coverage.topics)} of {format_count(coverage.topic_count, 'topic')}"
    run_totals = f"{coverage.covered_run_count:,} of {format_count(coverage.run_count, 'run')}"
    report.append(ReportLine(f"The suite covers {issue_totals}, and {topic_totals} with {run_totals}."))
    if not coverage.topic_count:
        report.append(ReportLine("The selected runs have no topics yet."))
    return report


def _describe_gap(gap: CoverageGap, counts: str) -> Report:
    lines = [f"{gap.id}  {gap.title} ({gap.service}): {counts}"]
    for label, trace_ids in (("failed", gap.failed_trace_ids), ("correct", gap.correct_trace_ids)):
        if trace_ids:
            lines.append(f"  {label} runs: {' '.join(trace_ids)}")
    return [ReportLine(line) for line in lines]
