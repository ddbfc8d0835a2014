"""A new server's pages: first empty, then with a judged run that two reviewers audit.

The tests are successive stages on one server, and run in this order.
"""

import itertools

import pytest

from tests.scorers.model_server import make_openai_response, make_verdicts_json, run_model_server
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import FIXED_SPEND_DAY_LAUNCHER, run_server, wait_until
from tracesieve.collector.sampling import hash_to_unit_interval

JUDGE_REASON = "The answer rambles."
FIRST_REVIEWER = "第一"
AUDITED_TRACE_ID = next(
    trace_id for trace_id in map(make_hex_id, itertools.count()) if hash_to_unit_interval("audit", trace_id) < 0.01
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server whose judge fails every run."""
    with run_model_server() as model:
        model.responder = lambda request: make_openai_response(make_verdicts_json(request, "fail", JUDGE_REASON))
        config = {
            "scorers": [{"type": "clarity"}],
            "judging": {"model": "m", "base_url": model.url, "price": {"input": 100, "output": 0}},
            "sampling": {"judge": "100%"},
            "redaction": {"enabled": False},
        }
        with run_server(tmp_path_factory.mktemp("review"), config, launcher=FIXED_SPEND_DAY_LAUNCHER) as review_server:
            yield review_server


@pytest.fixture(scope="module")
def audit_item_id(server):
    def find_items(field, value):
        return [item for item in server.get("/api/v1/review")["items"] if item[field] == value]

    server.send(build_export_request(build_agent_spans(AUDITED_TRACE_ID, session="audited")))
    wait_until(lambda: server.get("/api/v1/traces", scorer="clarity", verdict="fail")["traces"])
    (audit_item,) = wait_until(lambda: find_items("reason", "audit"))
    wait_until(lambda: find_items("title", "clarity failed"))
    return audit_item["id"]


def get_html(server, path):
    return server.http.get(path).raise_for_status().text


def submit_decision(server, item_id, reviewer, fault):
    form = {"reviewer": reviewer, "fault": fault, "label:clarity": "pass", "item": item_id}
    assert server.http.post(f"/traces/{AUDITED_TRACE_ID}/decision", data=form).status_code == 303


def test_overview_empty_store_shows_setup_instructions(server):
    assert f"OTEL_EXPORTER_OTLP_ENDPOINT={server.url}" in get_html(server, "/")


@pytest.mark.parametrize("path", ["/", "/traces", "/review", "/alerts", "/compare", "/judges", "/policy"])
def test_page_empty_store_renders(server, path):
    assert "<h1>" in get_html(server, path)


@pytest.mark.parametrize("path", ["/review/{item_id}", "/traces/{trace_id}", "/traces", "/sessions/audited", "/review"])
def test_page_open_audit_hides_judge_verdict(server, audit_item_id, path):
    html = get_html(server, path.format(item_id=audit_item_id, trace_id=AUDITED_TRACE_ID))
    assert JUDGE_REASON not in html
    assert "clarity failed" not in html


@pytest.mark.parametrize("path", ["/traces", "/api/v1/traces.csv"])
@pytest.mark.parametrize("query", ["scorer=clarity&verdict=fail", "verdict=fail", "stage=final_answer"])
def test_trace_filter_open_audit_does_not_reveal_verdict(server, audit_item_id, path, query):
    assert AUDITED_TRACE_ID not in get_html(server, f"{path}?{query}")


def test_csv_open_audit_omits_judge_verdict(server, audit_item_id):
    csv_text = get_html(server, "/api/v1/traces.csv")
    assert AUDITED_TRACE_ID in csv_text
    assert "clarity" not in csv_text


def test_audit_decision_reveals_verdict_only_to_its_reviewer(server, audit_item_id):
    submit_decision(server, audit_item_id, FIRST_REVIEWER, "none")
    assert JUDGE_REASON in get_html(server, f"/review/{audit_item_id}")
    server.http.cookies.clear()
    html = get_html(server, f"/review/{audit_item_id}")
    assert JUDGE_REASON not in html
    assert FIRST_REVIEWER not in html


def test_decided_list_undecided_reviewer_sees_no_decision_or_verdict(server, audit_item_id):
    html = get_html(server, "/review?status=decided")
    assert "Hidden until you decide" in html
    assert FIRST_REVIEWER not in html
    assert "clarity failed" not in html


def test_repeated_decision_replaces_only_same_reviewer(server, audit_item_id):
    submit_decision(server, audit_item_id, "second", "agent")
    submit_decision(server, audit_item_id, "second", "task")
    decisions = server.get(f"/api/v1/traces/{AUDITED_TRACE_ID}")["decisions"]
    faults_by_reviewer = {decision["reviewer"]: decision["fault"] for decision in decisions}
    assert faults_by_reviewer == {FIRST_REVIEWER: "none", "second": "task"}


def test_judges_page_contradicted_verdict_is_disagreement(server, audit_item_id):
    wait_until(lambda: "1 disagreement" in get_html(server, "/judges"))
    assert f"/traces/{AUDITED_TRACE_ID}" in get_html(server, "/judges")


def test_judges_page_shows_spend(server, audit_item_id):
    wait_until(lambda: "$0.10" in get_html(server, "/judges"))


def test_policy_page_disabled_redaction_shows_warning(server):
    assert "Redaction is turned off" in get_html(server, "/policy")


def test_server_log_after_review_has_no_errors(server, audit_item_id):
    assert "Traceback" not in server.log
    assert "failed:" not in server.log
