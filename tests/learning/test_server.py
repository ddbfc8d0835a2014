"""Topics, posted scores and predictions through one real server."""

import time

import pytest

from tests.learning.factories import REQUESTS_BY_INTENT
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server, wait_until

RUN_COUNT = 90
LABEL_COUNT = 60
MARKUP_REQUEST = "ホテルを予約したいです <script>alert(1)</script>"


def has_failed(index):
    return index % 3 == 0


def build_run(index, question, **options):
    answer = "Unfortunately I was unable to do that." if has_failed(index) else "That is done now."
    return build_agent_spans(make_hex_id(index), question, answer, **{"session": f"chat-{index}", **options})


def post_scores(server, body):
    return server.http.post("/api/v1/scores", json=body)


def get_outside_verdicts(server, index):
    scores = server.get(f"/api/v1/traces/{make_hex_id(index)}")["scores"]
    return {score["scorer"]: score["verdict"] for score in scores if score["kind"] == "outside"}


@pytest.fixture(scope="module")
def server(tmp_path_factory, embedder):
    """Has runs on three topics, of which the last is new, and an active predictor."""
    old_requests = REQUESTS_BY_INTENT["password"] + REQUESTS_BY_INTENT["delivery"]
    questions = [old_requests[index % len(old_requests)] for index in range(RUN_COUNT - 12)] + [MARKUP_REQUEST] * 12
    config = {"learning": {"label_scorers": ["outcome"]}}
    with run_server(tmp_path_factory.mktemp("learning"), config) as server:
        server.send(build_export_request([span for item in enumerate(questions) for span in build_run(*item)]))
        server.wait_until_scored()
        scores = [
            {"session_id": f"chat-{index}", "scorer": "outcome", "verdict": "fail" if has_failed(index) else "pass"}
            for index in range(LABEL_COUNT)
        ]
        post_scores(server, {"scores": scores}).raise_for_status()

        def is_annotated():
            summaries = server.get("/api/v1/traces", limit=1000)["traces"]
            return all(summary["topic"] and summary["failure_probability"] for summary in summaries)

        wait_until(is_annotated)
        yield server


def test_topics_api_counts_match_trace_filter(server):
    topics = server.get("/api/v1/topics", service="shop")["topics"]
    assert len(topics) == 3
    for topic in topics:
        assert len(server.get("/api/v1/traces", topic=topic["id"], limit=1000)["traces"]) == topic["run_count"]
        assert topic["failure_rate"]["total"] == topic["run_count"]
        assert topic["cost"] > 0


def test_topics_api_marks_only_recent_topic_as_new(server):
    assert [topic["trend"] for topic in server.get("/api/v1/topics", service="shop")["topics"]] == [None, None, "new"]


def test_topics_match_finds_topic_of_known_text_only(server):
    body = {"texts": ["Hello! I have forgotten my password.", "Integrate the polynomial"], "service": "shop"}
    expected_id = server.get(f"/api/v1/traces/{make_hex_id(0)}")["topic"]
    assert server.http.post("/api/v1/topics/match", json=body).json() == {"topics": [expected_id, None]}


def test_topics_page_escapes_labels_and_shows_new_topics(server):
    page = server.http.get("/topics?sort=cost&reverse=true").text
    assert "New or growing" in page
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page


def test_topics_command_lists_labels(server):
    process = server.run_cli("topics")
    assert all(topic["label"] in process.stdout for topic in server.get("/api/v1/topics", service="shop")["topics"])


def test_predictors_api_reports_active_predictor(server):
    (predictor,) = server.get("/api/v1/predictors")["predictors"]
    assert (predictor["service"], predictor["family"], predictor["label_count"]) == ("shop", "support", LABEL_COUNT)
    assert predictor["active"]
    assert predictor["auroc"] > 0.95


def test_traces_sorted_by_risk_lists_failures_first_with_evidence(server):
    page = server.get("/api/v1/traces", sort="riskiest", limit=RUN_COUNT // 3)
    assert {summary["trace_id"] for summary in page["traces"]} == {make_hex_id(i) for i in range(0, RUN_COUNT, 3)}
    trace = server.get(f"/api/v1/traces/{page['traces'][0]['trace_id']}")
    assert trace["failure_probability"] == page["traces"][0]["failure_probability"]
    assert trace["failure_evidence"]


def test_review_queue_predicted_item_opens_and_leaves_after_decision(server):
    def list_predicted_items():
        return [item for item in server.get("/api/v1/review")["items"] if item["reason"] == "predicted"]

    items = list_predicted_items()
    assert {item["trace_ids"][0] for item in items} <= {make_hex_id(index) for index in range(0, RUN_COUNT, 3)}
    assert "likely to have failed" in server.http.get(f"/review/{items[0]['id']}").text
    form = {"fault": "agent", "reviewer": "first", "item": items[0]["id"]}
    assert server.http.post(f"/traces/{items[0]['trace_ids'][0]}/decision", data=form).is_redirect
    assert items[0]["id"] not in [item["id"] for item in list_predicted_items()]


def test_scores_list_is_redacted_and_last_duplicate_wins(server):
    scores = [
        {"trace_id": make_hex_id(1), "scorer": "vote", "verdict": verdict, "reason": "Mail jane.doe@example.com"}
        for verdict in ("pass", "fail")
    ]
    response = post_scores(server, scores)
    assert len(response.json()["scores"]) == 2
    assert "jane.doe" not in response.text
    assert get_outside_verdicts(server, 1)["vote"] == "fail"


@pytest.mark.parametrize("target", [{}, {"trace_id": "0" * 32, "session_id": "chat-2"}], ids=["neither", "both"])
def test_scores_invalid_item_is_named_and_nothing_is_stored(server, target):
    valid_score = {"trace_id": make_hex_id(2), "scorer": "vote", "verdict": "pass"}
    response = post_scores(server, [valid_score, {"scorer": "vote", "verdict": "pass", **target}])
    assert response.status_code == 422
    assert "scores.1" in response.text
    assert "either a trace_id or a session_id" in response.text
    assert "vote" not in get_outside_verdicts(server, 2)


def test_scores_session_posted_early_reaches_only_turns_that_had_started(server):
    options = {"session": "early", "family": "other"}
    earlier_turn = build_run(1000, "Where is my package?", start_ns=time.time_ns() - 10**9, **options)
    post_scores(server, {"session_id": "early", "scorer": "survey", "verdict": "fail"}).raise_for_status()
    later_turn = build_run(1001, "Anything new?", start_ns=time.time_ns() + 10**9, **options)
    server.send(build_export_request(earlier_turn + later_turn, service="other"))
    assert wait_until(lambda: get_outside_verdicts(server, 1000)) == {"survey": "fail"}
    assert get_outside_verdicts(server, 1001) == {}


def test_trace_page_shows_topic_and_prediction_with_evidence(server):
    trace = server.get(f"/api/v1/traces/{make_hex_id(63)}")
    page = server.http.get(f"/traces/{trace['trace_id']}").text
    assert f'href="/traces?topic={trace["topic"]}"' in page
    assert "Predicted failure" in page
    assert trace["failure_evidence"][0].partition(":")[0] in page


def test_judges_page_lists_predictor(server):
    assert "Its AUROC on held-out sessions" in server.http.get("/judges").text
