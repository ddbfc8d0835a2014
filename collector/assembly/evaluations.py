"""Converts external evaluations, such as user feedback, business outcomes and other tools' results, to scores."""

from collections.abc import Iterable

from tracesieve.collector.assembly.vocabulary import FAILING_LABELS, PASSING_LABELS
from tracesieve.collector.dialects.parsers.values import to_label, to_number, to_text
from tracesieve.schemas.score import Score, Verdict
from tracesieve.schemas.span import Event


def build_evaluation_score(
    name: str,
    value: float | None = None,
    label: str | None = None,
    explanation: str | None = None,
    error: str | None = None,
) -> Score:
    """Build an outside score.

    Args:
        name: The scorer name.
        value: A numeric result. It has no fixed range or direction, so it does not affect the verdict.
        label: A categorical result. The labels in `vocabulary.yaml` pass or fail, and others are not applicable.
        explanation: The reason for the result.
        error: The evaluator's error, if it failed. The verdict is then `error`.
    """
    verdict: Verdict = "error" if error else _classify_label(label or "")
    return Score(name, verdict, explanation or error or "", kind="outside", value=to_number(value), label=label)


def _classify_label(label: str) -> Verdict:
    normalized_label = label.strip().lower().replace(" ", "_").replace("-", "_")
    if normalized_label in PASSING_LABELS:
        return "pass"
    return "fail" if normalized_label in FAILING_LABELS else "not_applicable"


def extract_outside_scores(events: Iterable[tuple[str | None, Event]]) -> list[Score]:
    """Return one score per evaluation name, sorted by name.

    Within a span the latest result wins, as when a user changes a vote. Across spans a failure wins.

    Args:
        events: Pairs of span id and event. The span id is None for a log record that belongs to no span.
    """
    latest_scores: dict[tuple[str, str | None], Score] = {}
    for span_id, event in sorted(events, key=lambda pair: pair[1].time_ns):
        attributes = event.attributes
        if event.name == "gen_ai.evaluation.result" and (name := to_label(attributes.get("gen_ai.evaluation.name"))):
            score = build_evaluation_score(
                name,
                value=to_number(attributes.get("gen_ai.evaluation.score.value")),
                label=to_text(attributes.get("gen_ai.evaluation.score.label")) or None,
                explanation=to_text(attributes.get("gen_ai.evaluation.explanation")),
                error=to_label(attributes.get("error.type")),
            )
            score.span_ids = [span_id] if span_id else []
            latest_scores[name, span_id] = score
    failures_last = sorted(latest_scores.values(), key=lambda score: score.verdict == "fail")
    scores_by_name = {score.scorer: score for score in failures_last}
    return [scores_by_name[name] for name in sorted(scores_by_name)]
