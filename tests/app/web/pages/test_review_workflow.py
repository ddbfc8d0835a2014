"""Reviewing runs and improving a judge on a server that requires a sign-in, through a browser, the API and the CLI."""

import json
from types import SimpleNamespace

import httpx
import pytest

from tests.scorers.model_server import make_openai_response, make_verdicts_json, run_model_server
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_cli, run_server, wait_until

ADMIN_TOKEN = "admin-token-of-twenty-characters"
REVIEW_TOKEN = "review-token-of-twenty-characters"
TRACE_IDS = [make_hex_id(f"workflow {index}") for index in range(16)]
RUDE_IDS, LABELLED_IDS, UNLABELLED_IDS = TRACE_IDS[:7], TRACE_IDS[:12], TRACE_IDS[12:]
UPDATE_CALL = ("update_order", {"order_id": "A-1"}, {"ok": True})
STRICT_RUBRIC = {"criteria": {"polite": "The answer is never rude."}}


def answer_as_judge(request):
    """Fail a rude answer only if the rubric mentions rudeness."""
    system, user = (message["content"] for message in request["messages"])
    is_rude = "never rude" in system and "Go away" in user.rpartition("=== transcript")[2]
    return make_openai_response(make_verdicts_json(request, *(("fail", "It is rude.") if is_rude else ())))


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """The judge's provider is down when the runs arrive, and then recovers. Twelve runs are labelled."""
    with run_model_server() as model:
        model.responder = lambda request: (503, {})
        config = {
            "scorers": [
                {"type": "judge", "name": "manners", "criteria": {"polite": "The answer is fine."}},
                {"type": "forbidden_tools", "tools": ["update_order"]},
            ],
            "judging": {"model": "m", "base_url": model.url, "retries": 0},
            "review": {"audit_rate": 0},
            "redaction": {"enabled": False},
        }
        env = {"TRACESIEVE_ADMIN_TOKEN": ADMIN_TOKEN, "TRACESIEVE_REVIEW_TOKEN": REVIEW_TOKEN}
        with run_server(tmp_path_factory.mktemp("workflow"), config, env=env) as server:
            server.http.headers["Authorization"] = f"Bearer {ADMIN_TOKEN}"
            spans = []
            for index, trace_id in enumerate(TRACE_IDS):
                answer = f"Go away, {index}." if trace_id in RUDE_IDS else f"Happy to help, {index}."
                spans += build_agent_spans(trace_id, answer=answer, calls=[UPDATE_CALL] * (trace_id in UNLABELLED_IDS))
            server.send(build_export_request(spans))
            wait_until(lambda: server.get("/api/v1/traces", scorer="manners", verdict="error")["traces"])
            model.responder = answer_as_judge
            wait_until(lambda: len(server.get("/api/v1/traces", scorer="manners", verdict="pass")["traces"]) == 16)
            for trace_id in LABELLED_IDS:
                label = "fail" if trace_id in RUDE_IDS else "pass"
                decision = {"fault": "none", "labels": {"manners": label}, "note": f"Reviewed as {label}."}
                server.http.post(f"/api/v1/traces/{trace_id}/decisions", json=decision).raise_for_status()
            yield SimpleNamespace(server=server, model=model)


@pytest.fixture
def server(scenario):
    return scenario.server


def try_judge(server, **request):
    return server.http.post("/api/v1/judges/try", json={"judge": "manners", **request})


def sign_in(page, server, path, token=REVIEW_TOKEN):
    page.goto(server.url + path)
    page.fill("#token", token)
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Sign out")
    page.wait_for_load_state()  # A shortcut does nothing until its control is parsed.


def get_notes(server, trace_id):
    return [decision["note"] for decision in server.get(f"/api/v1/traces/{trace_id}")["decisions"]]


def enter_decision(page, note):
    page.keyboard.press("1")
    page.fill("input.note", note)


def test_judge_provider_outage_is_retried_without_backfill(server):
    (calibration,) = server.get("/api/v1/judges")["calibrations"]
    assert (calibration["errors"], calibration["judged"]["total"]) == (0, 16)


def test_try_judge_better_rubric_reports_both_versions_and_reasons(server):
    trial = try_judge(server, rubric=STRICT_RUBRIC).json()
    assert [trial[version]["agreement"]["count"] for version in ("current", "candidate")] == [5, 12]
    assert (trial["fixed"], trial["broken"], trial["p_value"]) == (7, 0, pytest.approx(2 / 2**7))
    disagreement = trial["disagreements"][0]
    reasons = (disagreement["note"], disagreement["current"]["reason"], disagreement["candidate"]["reason"])
    assert reasons == ("Reviewed as fail.", "polite: Fine.", "polite: It is rude.")


def test_try_judge_stores_no_score(server):
    try_judge(server, rubric=STRICT_RUBRIC).raise_for_status()
    assert len(server.get("/api/v1/judges")["calibrations"]) == 1


def test_try_judge_examples_are_in_prompt_and_not_measured(scenario):
    trial = try_judge(scenario.server, example_count=2).json()
    prompt = scenario.model.requests[-1]["messages"][1]["content"]
    assert all(f"Reviewed as {label}." in prompt for label in ("pass", "fail"))
    assert (trial["candidate"]["agreement"]["total"], trial["current"]["agreement"]["total"]) == (10, 10)
    assert trial["config"]["examples"] == trial["examples"]


def test_judge_with_examples_keeps_their_text_out_of_its_score(server):
    request = {"scorer": {"type": "manners", "examples": RUDE_IDS[:1]}, "trace_ids": UNLABELLED_IDS[:1]}
    prompt = server.http.post("/api/v1/scorers/try", json=request).json()["results"][0]["score"]["judgement"]["prompt"]
    assert "labelled example" in prompt
    assert "Go away" not in prompt


def test_try_judge_new_name_uses_fault_as_label(server):
    trial = try_judge(server, judge="tact", rubric=STRICT_RUBRIC, limit=3).json()
    assert (trial["label_source"], trial["current"], trial["candidate"]["agreement"]["total"]) == ("fault", None, 3)


@pytest.mark.parametrize(
    ("rubric", "expected_message"),
    [({"critera": {}}, "Did you mean 'criteria'"), ({"type": "os:system"}, "a rubric has only")],
)
def test_try_judge_invalid_rubric_names_the_key(server, rubric, expected_message):
    response = try_judge(server, rubric=rubric)
    assert response.status_code == 400
    assert expected_message in response.text


def test_try_judge_reviewer_token_is_forbidden(server):
    headers = {"Authorization": f"Bearer {REVIEW_TOKEN}"}
    assert server.http.post("/api/v1/judges/try", json={"judge": "manners"}, headers=headers).status_code == 403


def test_judge_try_command_prints_conclusion(server, tmp_path):
    (tmp_path / "rubric.yaml").write_text(json.dumps(STRICT_RUBRIC))
    env = {"TRACESIEVE_URL": server.url, "TRACESIEVE_TOKEN": ADMIN_TOKEN}
    process = run_cli("judge", "try", "manners", "--rubric", tmp_path / "rubric.yaml", env=env)
    assert "The candidate is better" in process.stdout, process.stderr


def test_trial_page_edited_rubric_shows_disagreements(server, page):
    sign_in(page, server, "/judges", ADMIN_TOKEN)
    page.click("text=Try a rubric")
    page.fill("textarea", page.input_value("textarea").replace("is fine", "is never rude"))
    page.click("text=Try it")
    page.wait_for_selector("text=The candidate is better")
    page.wait_for_load_state()
    assert page.locator("text=It is rude.").count() == 7


def test_sign_out_invalidates_cookie_and_back_button(server, page):
    sign_in(page, server, f"/traces/{TRACE_IDS[0]}")
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    page.click("text=Sign out")
    page.wait_for_selector("#token")
    page.go_back()
    page.wait_for_selector("#token")
    assert httpx.get(f"{server.url}/api/v1/stats", cookies=cookies, trust_env=False, timeout=120).status_code == 401


def test_decision_after_sign_in_expired_is_kept_and_saved_later(server, page):
    sign_in(page, server, f"/traces/{TRACE_IDS[7]}")
    enter_decision(page, "typed before expiry")
    cookies = page.context.cookies()
    page.context.clear_cookies()
    page.keyboard.press("Enter")
    page.wait_for_selector("text=your sign-in has expired")
    page.context.add_cookies(cookies)
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Your decision is saved")
    assert "typed before expiry" in get_notes(server, TRACE_IDS[7])


def test_decision_from_stale_page_shows_both_before_replacing(server, page):
    sign_in(page, server, f"/traces/{TRACE_IDS[8]}")
    headers = {"Authorization": f"Bearer {REVIEW_TOKEN}"}
    decision = {"fault": "task", "note": "from elsewhere"}
    server.http.post(f"/api/v1/traces/{TRACE_IDS[8]}/decisions", json=decision, headers=headers).raise_for_status()
    enter_decision(page, "from here")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=from elsewhere")
    page.click("button.primary")
    page.wait_for_selector("text=Your decision is saved")
    assert "from here" in get_notes(server, TRACE_IDS[8])


def test_label_removed_in_form_is_deleted(server, page):
    sign_in(page, server, f"/traces/{TRACE_IDS[9]}", ADMIN_TOKEN)
    page.click("label[title='No label']")
    page.click("button.primary")
    page.wait_for_selector("text=Your decision is saved")
    assert [decision["labels"] for decision in server.get(f"/api/v1/traces/{TRACE_IDS[9]}")["decisions"]] == [{}]


def test_make_test_key_saves_decision_and_item_reopens_on_that_run(server, page):
    (item,) = wait_until(lambda: [item for item in server.get("/api/v1/review")["items"] if item["count"] == 4])
    sign_in(page, server, f"/review/{item['id']}?run=3")
    enter_decision(page, "on the third run")
    page.keyboard.press("Escape")
    page.keyboard.press("f")
    page.wait_for_selector("form.fixture-editor")
    page.goto(f"{server.url}/review/{item['id']}")
    assert page.input_value("input.note") == "on the third run"


def test_fixture_start_change_declined_keeps_edits(server, page, trace_id):
    spans = build_agent_spans(trace_id)
    history = [{"role": role, "parts": [{"type": "text", "content": role}]} for role in ("user", "assistant")]
    for attribute in (attribute for span in spans for attribute in span.attributes):
        if attribute.key == "gen_ai.input.messages":
            attribute.value.string_value = json.dumps(history + json.loads(attribute.value.string_value))
    server.send(build_export_request(spans))
    server.wait_for_trace(trace_id)
    sign_in(page, server, f"/traces/{trace_id}/fixture")
    page.fill("textarea", "edited")
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    page.select_option("select[name=cut_at]", "1")
    assert (page.input_value("textarea"), page.input_value("select[name=cut_at]"), len(dialogs)) == ("edited", "", 1)
