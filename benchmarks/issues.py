"""Measures how the scripted agents' planted faults, and judges' reasons, map to issues.

python -m benchmarks.issues [--count 3000] [--split held_out] [--seed 0]

Purity is the fraction of runs whose kind is the most frequent one in their main issue.
A kind is one fault of one agent.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import yaml

from tests.support.agents import generate_cases, load_domain
from tests.support.transcripts import build_run
from tracesieve.collector.evaluation.issues import IssueMatcher
from tracesieve.learning.embedding.loader import fetch_embedding_model
from tracesieve.schemas.config import Config
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score, has_flagging_score
from tracesieve.scorers import build_scorers
from tracesieve.store import EmbeddedDatabase, Store

REASONS_FILE = Path(__file__).with_name("judge_reasons.yaml")


def print_mapping(name, kinds_and_issues):
    """Print the purity of the issues, and how many of them each kind has."""
    kinds_by_issue, issues_by_kind = defaultdict(Counter), defaultdict(set)
    for kind, issue_id in kinds_and_issues:
        kinds_by_issue[issue_id][kind] += 1
        issues_by_kind[kind].add(issue_id)
    purity = sum(max(kinds.values()) for kinds in kinds_by_issue.values()) / len(kinds_and_issues)
    issue_counts = sorted(map(len, issues_by_kind.values()))
    print(
        f"{name}: {len(kinds_and_issues)} runs, {len(issue_counts)} kinds, {len(kinds_by_issue)} issues, "
        f"purity {purity:.1%}, {sum(count <= 2 for count in issue_counts)} kinds in at most 2 issues, "
        f"at most {issue_counts[-1]}"
    )


def measure_planted_faults(store, count, split, seed):
    config = Config()
    checks, matcher = build_scorers([], tools=config.tools, defaults=True), IssueMatcher(store, config.learning)
    matches, cpu_seconds = [], 0.0
    cases = generate_cases(count, fault_share=1, split=split, seed=seed)
    for case in cases:
        run = build_run(case.messages, load_domain(case.domain)["tools"])
        run.service = case.domain
        scores = checks.run_checks(run)
        start_seconds = time.process_time()
        findings = matcher.match_findings(run, scores)
        cpu_seconds += time.process_time() - start_seconds
        if has_flagging_score(scores):
            matches.append((case, findings[0].issue))
    print(f"{len(matches)} of {count} faulty runs flagged; {1e6 * cpu_seconds / count:.0f} CPU-µs of matching each")
    print_mapping("fault of an agent", [((case.domain, case.fault), issue_id) for case, issue_id in matches])


def measure_judge_reasons(store, split):
    reasons_by_kind = yaml.safe_load(REASONS_FILE.read_text(encoding="utf-8"))[split]
    rounds = zip(*([(kind, reason) for reason in reasons] for kind, reasons in reasons_by_kind.items()), strict=True)
    labelled_reasons = [pair for pairs in rounds for pair in pairs]
    for model in LearningConfig().embedding_models:
        fetch_embedding_model(model)
    for name, config in (("embeddings", LearningConfig()), ("words", LearningConfig(embedding_models=[]))):
        matcher = IssueMatcher(store, config)
        matches = [
            (kind, matcher.match_findings(Run(), [Score("quality", "fail", reason, kind="judge")])[0].issue)
            for kind, reason in labelled_reasons
        ]
        print_mapping(f"judge reasons by {name}", matches)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--split", choices=("development", "held_out"), default="held_out")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, closing(EmbeddedDatabase(Path(directory))) as database:
        store = Store(database)
        measure_planted_faults(store, arguments.count, arguments.split, arguments.seed)
        measure_judge_reasons(store, arguments.split)


if __name__ == "__main__":
    main()
