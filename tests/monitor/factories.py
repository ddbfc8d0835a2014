"""Builds synthetic runs, writes them to a store, and processes them with the monitor worker."""

from tests.support.otlp import make_hex_id
from tracesieve.collector.evaluation.issues.findings import extract_findings
from tracesieve.collector.sampling import Sampler
from tracesieve.monitor.review.decisions import DecisionSubmission, record_decisions
from tracesieve.monitor.worker import MonitorWorker
from tracesieve.schemas.config import Config
from tracesieve.schemas.review import DecisionRequest
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.schemas.score import Criterion, Judgement, Score
from tracesieve.schemas.summary import SamplingDecision, TraceSummary
from tracesieve.store.runs import SummaryUpdate

CRITICAL_FAILURE = Score("forbidden_tools", "fail", severity="critical")


def make_summary(name, *scores, version="1", probability=1.0, **fields):
    """Return a summary whose trace id is derived from `name`, sampled for judging with `probability`."""
    sampling = SamplingDecision("default", judge=True, judge_probability=probability)
    fields = {"service": "shop", "family": "support", "span_count": 1, "sampling": sampling, **fields}
    summary = TraceSummary(make_hex_id(name), version=version, scores=list(scores), **fields)
    summary.findings = extract_findings(Run(tool_calls=[ToolCall(tool) for tool in summary.tools]), scores)
    for finding in summary.findings:
        finding.issue = make_hex_id((summary.service, finding.scorer, finding.tool), size=8)
    return summary


def make_judge_score(verdict, version="a", **fields):
    judgement = Judgement(criteria=[Criterion("facts", "pass"), Criterion("tone", "pass")])
    return Score("grounded", verdict, kind="judge", version=version, judgement=judgement, **fields)


def store_summaries(store, summaries):
    previous_summaries = store.runs.get_summaries([summary.trace_id for summary in summaries])
    store.records.add_scores(
        (summary.trace_id, score, None) for summary in summaries for score in summary.scores if score.kind == "judge"
    )
    store.runs.put_summaries(
        [SummaryUpdate(summary, "", previous_summaries.get(summary.trace_id)) for summary in summaries]
    )


def create_worker(store, **settings):
    config = Config.model_validate({"settling": {"quiet_seconds": 0}, **settings})
    return MonitorWorker(store, config, Sampler(config.sampling))


def run_worker(store, summaries=(), **settings):
    """Store `summaries` and process them. Each call is a restart: a new worker resumes from the saved state."""
    store_summaries(store, summaries)
    worker = create_worker(store, **{"review": {"audit_rate": 0}, **settings})
    while worker.run_iteration() == 0:
        pass
    worker.close()


def submit_decision(store, name, reviewer="first", fault="agent", item="", **labels):
    """Record a decision on the run called `name`. It has no note, so `str` serves as the redaction function."""
    request = DecisionRequest(fault=fault, labels=labels, item=item)
    return record_decisions(store, str, [DecisionSubmission(make_hex_id(name), reviewer, request)])[0]
