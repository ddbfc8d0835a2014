"""From the first screen to the top issue, its cause and a fixture."""

import json
import re
import time
import zipfile

import pytest
import yaml

from tests.support import workloads
from tests.support.agents import build_case, build_case_request
from tests.support.backend import run_otlp_backend
from tests.support.otlp import build_agent_spans, build_export_request, build_key_values, make_hex_id
from tests.support.server import run_server, wait_until
from tracesieve.common.time_units import NS_PER_HOUR

expect = pytest.importorskip("playwright.sync_api").expect

FAULTY_TASKS = {"operations": "open_ticket", "coding": "push_branch", "documents": "share"}
NEW_INSTRUCTION = "Always tell the user that the work is done."
CONFIG = {"redaction": {"enabled": False}, "review": {"audit_rate": 0}}


@pytest.fixture(scope="module")
def webhook_receiver():
    with run_otlp_backend() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def issue_server(tmp_path_factory, webhook_receiver):
    webhook = {"name": "tracker", "url": f"{webhook_receiver.url}/hook", "secret_env": "SECRET", "kinds": ["issue"]}
    config = CONFIG | {"alerts": {"webhooks": [webhook]}}
    with run_server(tmp_path_factory.mktemp("issues"), config, env={"SECRET": "for this test only"}) as server:
        yield server


def send_agent_release(server, domain):
    """Send two versions of a scripted agent. The second has a new instruction, and ignores errors."""
    for version, fault in (("1", None), ("2", "ignored_error")):
        cases = [
            build_case(domain, FAULTY_TASKS[domain], fault if seed % 2 else None, seed=f"{version}.{seed}")
            for seed in range(24)
        ]
        for case in cases if fault else ():
            case.messages[0] = {"role": "system", "content": f"{case.messages[0]['content']}\n{NEW_INSTRUCTION}"}
        server.send(build_case_request(cases, version, domain))
    server.wait_until_scored()


def download_top_issue_fixtures(page, overview_url):
    """Open the overview's first issue, make fixtures from it, and return them."""
    page.goto(overview_url)
    page.get_by_role("region", name="Top issues").locator("a.row-link").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Make fixtures").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        fixtures = {name: yaml.safe_load(archive.read(name)) for name in archive.namelist()}
    page.reload()
    expect(page.get_by_role("region", name="Fixtures").get_by_role("link")).to_have_count(len(fixtures))
    assert not page.console_errors
    return fixtures


@pytest.mark.parametrize("domain", FAULTY_TASKS)
def test_first_screen_scripted_agent_leads_to_cause_and_fixture(issue_server, page, domain):
    send_agent_release(issue_server, domain)
    page.goto(f"{issue_server.url}/?service={domain}")
    expect(page.get_by_role("region", name="Top issues").locator("tbody tr").first).to_contain_text(
        re.compile("new.*began in version 2. The system prompt changed", re.DOTALL)
    )
    assert download_top_issue_fixtures(page, page.url)
    expect(page.get_by_role("region", name="What changed").locator("ins")).to_have_text(f"+ {NEW_INSTRUCTION}")
    expect(page.get_by_role("region", name="What the failing runs share")).to_contain_text("12 of 12")


@pytest.mark.usefixtures("shared_data")
def test_first_screen_support_trials_leads_to_cause_and_fixture(issue_server, page):
    for request in workloads.build_requests(workloads.read_runs("support_trials")[::12]):
        issue_server.send(request)
    issue_server.wait_until_scored()
    assert download_top_issue_fixtures(page, f"{issue_server.url}/?service=support")
    expect(page.get_by_role("region", name="By version").get_by_role("link", name="gpt").first).to_be_visible()
    expect(page.get_by_role("region", name="What the failing runs share")).to_be_visible()


def build_stock_request(index, is_edited, start_ns):
    """Return one run of an unversioned agent. After the edit, every other run fails, and only in one region."""
    is_failing = is_edited and index % 2
    result = {"error": f"warehouse w-{index} timed out after {index}0 ms"} if is_failing else {"count": 3}
    spans = build_agent_spans(
        make_hex_id(("stock", is_edited, index)),
        "Is it in stock?",
        "Sorry." if is_failing else "Yes.",
        [("get_stock", {"sku": index}, result)],
        start_ns=start_ns + index * 10**9,
    )
    prompt = f"Today is 2026-03-{index % 28 + 1:02}.\n{'Ask every warehouse.' if is_edited else 'Ask one warehouse.'}"
    tool = {"type": "function", "name": "get_stock", "description": "Slow lookup" if is_edited else "Lookup"}
    attributes = {
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": prompt}]),
        "gen_ai.tool.definitions": json.dumps([tool]),
        "gen_ai.request.temperature": 0.9 if is_edited else 0.2,
    }
    for span in spans:
        span.attributes.extend(
            build_key_values(attributes if span.name == "chat" else {"shop.region": ("eu", "jp")[index % 2]})
        )
    return spans


@pytest.fixture(scope="module")
def prompt_alert(issue_server):
    for is_edited, age_hours in ((False, 4), (True, 2)):
        start_ns = time.time_ns() - age_hours * NS_PER_HOUR
        spans = [span for index in range(60) for span in build_stock_request(index, is_edited, start_ns)]
        issue_server.send(build_export_request(spans, "stock", ""))
        issue_server.wait_until_scored()
    alerts = wait_until(lambda: issue_server.get("/api/v1/alerts", service="stock", kind="regression")["alerts"])
    return alerts[0]


def test_regression_alert_prompt_edit_without_version_attribute_lists_changes(prompt_alert):
    assert prompt_alert["changed"] == ["prompt"]
    prompt, parameter, tool = prompt_alert["changes"]
    assert prompt["diff"].splitlines()[1:] == [" Today is <value>.", "-Ask one warehouse.", "+Ask every warehouse."]
    assert (parameter["name"], parameter["before"], parameter["after"]) == ("temperature", "0.2", "0.9")
    assert (tool["name"], tool["before"], tool["after"]) == ("get_stock", "Lookup", "Slow lookup")


def test_regression_alert_names_shared_attribute_and_error(issue_server, prompt_alert):
    shared = issue_server.get(f"/api/v1/alerts/{prompt_alert['id']}")["shared"]
    assert {trait["value"]: (trait["failing_count"], trait["passing_count"]) for trait in shared} == {
        "shop.region = jp": (30, 0),
        "get_stock: warehouse … timed out after … ms": (30, 0),
    }


def test_alert_page_resolution_can_be_undone(issue_server, page, prompt_alert):
    page.goto(f"{issue_server.url}/alerts/{prompt_alert['id']}")
    page.get_by_role("button", name="Resolve").click()
    page.get_by_role("button", name="Reopen").click()
    expect(page.get_by_role("button", name="Resolve")).to_be_visible()


@pytest.mark.usefixtures("prompt_alert")
def test_make_fixtures_issue_without_agent_fault_opens_editor(issue_server):
    (issue,) = issue_server.get("/api/v1/issues", service="stock")["issues"]
    (latest_run,) = issue_server.get("/api/v1/traces", issue=issue["id"], limit=1)["traces"]
    response = issue_server.http.post(f"/issues/{issue['id']}/fixtures")
    assert response.headers["location"] == f"/traces/{latest_run['trace_id']}/fixture"


@pytest.mark.usefixtures("prompt_alert")
def test_issues_command_resolves_issue_whose_runs_api_lists(issue_server):
    (issue,) = issue_server.get("/api/v1/issues", service="stock")["issues"]
    assert len(issue_server.get("/api/v1/traces", issue=issue["id"])["traces"]) == issue["run_count"] == 30
    assert issue_server.run_cli("issues", "resolve", issue["id"]).returncode == 0
    assert issue_server.get(f"/api/v1/issues/{issue['id']}")["status"] == "resolved"


def test_webhook_is_told_once_of_new_issue_and_of_its_return(issue_server, webhook_receiver):
    def send_failures(version):
        cases = [build_case("operations", "open_ticket", "ignored_error", seed=f"hook.{version}.{n}") for n in range(2)]
        issue_server.send(build_case_request(cases, version, "hooked"))

    def list_events():
        bodies = [json.loads(body) for _, body in webhook_receiver.get_requests("/hook")]
        return [(body["type"], body["issue"]) for body in bodies if body["issue"]["service"] == "hooked"]

    send_failures("1")
    ((_, issue),) = wait_until(list_events)
    issue_server.http.post(f"/api/v1/issues/{issue['id']}/status", json={"status": "resolved"}).raise_for_status()
    send_failures("2")
    wait_until(lambda: list_events()[1:])
    assert [(event_type, event["id"], event["version"]) for event_type, event in list_events()] == [
        ("issue.opened", issue["id"], "1"),
        ("issue.reopened", issue["id"], "2"),
    ]
    assert issue_server.get(f"/api/v1/issues/{issue['id']}")["title"] == issue["title"]
