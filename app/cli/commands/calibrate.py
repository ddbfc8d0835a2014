"""`tracesieve calibrate`: compares each judge's verdicts with reviewers' labels."""

from typing import TYPE_CHECKING, Annotated

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Url
from tracesieve.cli.output import format_table, print_json, print_lines
from tracesieve.common.errors import UserError

if TYPE_CHECKING:
    from tracesieve.schemas.calibration import Calibration, CorrectedRate

commands = typer.Typer()

MAX_LISTED_DISAGREEMENTS = 10
CORRECTION_METHOD_DESCRIPTIONS = {
    "prediction_powered": "from the audit slice and the judge together",
    "audit": "from the audit slice alone",
    "by_verdict": "from representative labels, weighted by the judge's verdict",
    "rogan_gladen": "assuming that the judge's error rates are equal on every version",
}


@commands.command("calibrate")
def calibrate_judges(
    judge: Annotated[str | None, typer.Argument(help="Only this judge.")] = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Measure each judge against reviewers' labels.

    For each version of a judge, it prints the agreement and the corrected failure rate.
    """
    import msgspec

    from tracesieve.client import Client
    from tracesieve.schemas.calibration import Calibration

    all_calibrations = Client(url).get("/api/v1/judges")["calibrations"]
    selected = [calibration for calibration in all_calibrations if judge in (None, calibration["judge"])]
    if all_calibrations and not selected:
        judge_names = sorted({calibration["judge"] for calibration in all_calibrations})
        raise UserError(f"no judge has that name. Choose from: {', '.join(judge_names)}.")
    if as_json:
        print_json({"calibrations": selected})
        return
    if not selected:
        print_lines(["No judge has scored a run yet."])
    for calibration in msgspec.convert(selected, list[Calibration]):
        print_lines(_format_calibration(calibration))


def _format_calibration(calibration: "Calibration") -> list[str]:
    judged = calibration.judged if calibration.judged.total else "an unknown share of runs"
    lines = [
        calibration.verdict,
        f"The judge fails {judged}. It could not judge {calibration.errors} runs.",
    ]
    if calibration.hand_picked:
        lines.append(f"{calibration.hand_picked} verdicts are in no rate, because a backfill covered only some runs.")
    confusion = calibration.confusion
    if confusion.total:
        rows = [
            ("people: fail", confusion.both_fail, confusion.judge_missed),
            ("people: pass", confusion.judge_only, confusion.both_pass),
        ]
        kappa = "undefined" if calibration.kappa is None else f"{calibration.kappa:.2f}"
        lines += [
            *format_table(["", "judge: fail", "judge: pass"], rows),
            f"Agreement {calibration.agreement}, kappa {kappa}",
            f"Sensitivity (failures caught): {calibration.sensitivity}",
            f"Specificity (passes confirmed): {calibration.specificity}",
        ]
    lines += [f"Agreement on {name}: {rate}" for name, rate in calibration.criteria.items()]
    if calibration.partial_labels:
        lines.append(f"{calibration.partial_labels} labelled runs count only per criterion, or are tied or ungraded.")
    if confusion.total and not calibration.corrected:
        lines.append("No corrected failure rate: too few of the labels are from the random audit.")
    if calibration.corrected:
        lines.append(f"Corrected failure rate: {_format_corrected_rate(calibration.corrected)}")
    for version, rate in calibration.corrected_by_version.items():
        lines.append(f"  version {version or 'unknown'}: {_format_corrected_rate(rate)}")
    if calibration.disagreements:
        lines.append(f"Disagreements ({len(calibration.disagreements)}), newest first:")
        for disagreement in calibration.disagreements[:MAX_LISTED_DISAGREEMENTS]:
            lines.append(f"  {disagreement.trace_id}  judge: {disagreement.judge}, people: {disagreement.people}")
    return [f"{calibration.judge}, version {calibration.version}", *(f"  {line}" for line in lines), ""]


def _format_corrected_rate(estimate: "CorrectedRate") -> str:
    method = CORRECTION_METHOD_DESCRIPTIONS[estimate.method]
    return f"{estimate.rate:.1%} ({estimate.low:.1%} to {estimate.high:.1%}), {method}"
