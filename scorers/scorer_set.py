"""The active scorers, and the selection of those that apply to a run."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score, ScorerKind
from tracesieve.scorers.base import Check, Scorer
from tracesieve.scorers.judges.rubric import Judge, is_judge_call
from tracesieve.scorers.run_accessors import has_content
from tracesieve.scorers.run_cache import open_run_cache


@dataclass(slots=True)
class ScorerExplanation:
    """Whether a scorer applies to a run, and why."""

    scorer: str
    kind: ScorerKind
    version: str
    will_run: bool
    reason: str


class ScorerSet:
    """A collection of scorers. Iteration yields the enabled ones: the defaults first, then the configured ones."""

    def __init__(self, scorers: Iterable[Scorer]) -> None:
        self._scorers = list(scorers)
        self.checks = [scorer for scorer in self if isinstance(scorer, Check)]
        self.judges = [scorer for scorer in self if isinstance(scorer, Judge)]

    def __iter__(self) -> Iterator[Scorer]:
        return (scorer for scorer in self._scorers if scorer.spec.enabled)

    def run_checks(self, run: Run, names: Container[str] | None = None) -> list[Score]:
        """Return one score from each check whose filter matches `run`, or only from those in `names`. Never raises."""
        return self.run_checks_in_batch([run], names)[0]

    def run_checks_in_batch(self, runs: Sequence[Run], names: Container[str] | None = None) -> list[list[Score]]:
        """Return `run_checks` for each of `runs`. A check reads them all while its code is in the CPU cache."""
        scores_per_run: list[list[Score]] = [[] for _ in runs]
        pairs = [pair for pair in zip(runs, scores_per_run, strict=True) if not is_judge_call(pair[0], ["system"])]
        with open_run_cache(*runs):
            for check in self.checks if names is None else [check for check in self.checks if check.name in names]:
                for run, scores in pairs:
                    if check.find_filter_mismatch(run) is None:
                        scores.append(check.score_run(run))
        return scores_per_run

    def select_judges(self, run: Run) -> list[Judge]:
        """Return the judges that apply to `run` if it is sampled for judging."""
        return [judge for judge in self.judges if _get_skip_reason(judge, run, sampled_for_judging=True) is None]

    def explain_selection(self, run: Run, sampled_for_judging: bool) -> list[ScorerExplanation]:
        """Explain for each scorer, including disabled ones, whether it applies to `run`."""
        explanations = []
        for scorer in self._scorers:
            skip_reason = _get_skip_reason(scorer, run, sampled_for_judging)
            reason = skip_reason or _get_selection_reason(scorer)
            will_run = skip_reason is None
            explanations.append(ScorerExplanation(scorer.name, scorer.kind, scorer.version, will_run, reason))
        return explanations


def _get_selection_reason(scorer: Scorer) -> str:
    filter_reason = "Its filter matches." if scorer.spec.filter else "It has no filter."
    sampling_reason = "The run was sampled for judging." if scorer.kind == "judge" else "Checks see every run."
    return f"{filter_reason} {sampling_reason}"


def _get_skip_reason(scorer: Scorer, run: Run, sampled_for_judging: bool) -> str | None:
    if not scorer.spec.enabled:
        return "It is turned off in the config."
    # Checks accept the marker only in a system message, so that a user cannot bypass them by typing it. Judges also
    # accept it in a user message, because some instrumentation omits system messages.
    if is_judge_call(run, ["system", "user"] if scorer.kind == "judge" else ["system"]):
        return "The trace is a judge's own model call."
    if key := scorer.find_filter_mismatch(run):
        return f"The run does not match its filter on {key}."
    if scorer.kind != "judge":
        return None
    if not run.complete:
        return "The run is incomplete, and a judge needs its ending."
    if run.paused:
        return "The run is paused for approval, and a judge needs its ending."
    if not has_content(run):
        return "The trace holds no conversation to judge."
    return None if sampled_for_judging else "The sampling policy did not pick the run for judging."
