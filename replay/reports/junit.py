"""Renders evaluation results as JUnit XML."""

from typing import get_args
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tracesieve.common.text import escape_control_characters
from tracesieve.replay.reports.summary import build_task_notes
from tracesieve.replay.reports.text import format_transcript
from tracesieve.schemas.results import ReportRow, SuiteResults, TaskResult, Tier

STATISTIC_FIELDS = {"trials", "decided", "successes", "low", "high", "k", "pass_at_k", "pass_all_k"}


def render_junit_xml(results: SuiteResults) -> str:
    """Render one `testsuite` element per tier, with one `testcase` element per task."""
    root = Element("testsuites", name=results.suite)
    for tier in get_args(Tier):
        if tasks := [task for task in results.tasks if task.tier == tier]:
            root.append(_build_test_suite(results, tier, tasks))
    indent(root)
    return escape_control_characters(tostring(root, "unicode", xml_declaration=True)) + "\n"


def _build_test_suite(results: SuiteResults, tier: Tier, tasks: list[TaskResult]) -> Element:
    test_suite = Element("testsuite", name=f"{results.suite}.{tier}", tests=str(len(tasks)))
    properties = SubElement(test_suite, "properties")
    for row in results.summary:
        if row.tier == tier:
            properties.extend(_build_properties(row))
    test_suite.extend(_build_test_case(results.suite, task) for task in tasks)
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        test_suite.set(attribute, str(len(test_suite.findall(f"testcase/{tag}"))))
    return test_suite


def _build_properties(row: ReportRow) -> list[Element]:
    return [
        Element("property", name=f"{row.by}.{row.name}.{field_name}", value=f"{value:g}")
        for field_name, value in row.model_dump(include=STATISTIC_FIELDS, exclude_none=True).items()
    ]


def _build_test_case(suite_name: str, task: TaskResult) -> Element:
    total_seconds = sum(trial.seconds for trial in task.trials)
    test_case = Element("testcase", classname=f"{suite_name}.{task.family}", name=task.id, time=f"{total_seconds:.3f}")
    if task.is_excluded:
        SubElement(test_case, "skipped", message=f"quarantined: {task.quarantined}")
    elif task.verdict != "pass" and (trial := task.representative_trial):
        tag = "failure" if task.verdict == "fail" else "error"
        SubElement(test_case, tag, message=trial.reason, type=trial.status).text = format_transcript(task, trial)
    notes = [f"passed {task.success_count}/{task.decided_count}", *build_task_notes(task)]
    SubElement(test_case, "system-out").text = ", ".join(notes)
    return test_case
