"""The review app in Chromium."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.otlp import build_agent_spans, build_export_request, build_span, make_hex_id
from tests.support.server import run_cli, wait_until
from tracesieve.example import run_conversations

expect = pytest.importorskip("playwright.sync_api").expect

XSS_PAYLOAD = (
    "\"'></textarea></title></pre><script>window.ran=1</script><img src=/planted onerror='window.ran=1'>"
    "<style>body{display:none}</style> ![a](/planted) [b](javascript:window.ran=1) **bold** {{ 7 * 191 }}"
)
FIXTURE_COMMENT = "# 確認済み\n"


@pytest.fixture(scope="module")
def example_trace_id(server):
    """Send the faulty example agent's traffic as the service `example`, and return a run that an alert cites."""
    provider = TracerProvider(resource=Resource({"service.name": "example", "service.version": "2"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{server.url}/v1/traces", timeout=120)))
    run_conversations(2, 12, provider)
    provider.shutdown()

    def list_example_ids():
        alerts = server.get("/api/v1/alerts", service="example")["alerts"]
        return [trace_id for alert in alerts if alert["scorer"] == "forbidden_tools" for trace_id in alert["examples"]]

    return wait_until(list_example_ids)[0]


def test_alert_link_leads_to_failed_span(server, page, example_trace_id):
    page.goto(f"{server.url}/?service=example")
    page.get_by_role("link", name="forbidden_tools").first.click()
    page.get_by_role("region", name="Example runs").locator("a.row-link").first.click()
    page.wait_for_url(re.compile("/traces/"))
    page.locator(".scores li", has_text="forbidden_tools").locator("a.evidence").first.click()
    expect(page.locator(".step:target .call > summary")).to_contain_text("update_order")
    page.locator(".span.selected", has_text="update_order").click()
    expect(page.locator(".span-detail")).to_contain_text("gen_ai.tool.name")
    assert not page.console_errors


def test_decision_by_keyboard_is_stored_redacted(server, page, example_trace_id):
    page.goto(f"{server.url}/traces/{example_trace_id}")
    page.get_by_label("Your name").fill("first reviewer")
    for key in ("Escape", "1", "n"):
        page.keyboard.press(key)
    page.keyboard.type("Nobody asked. Tell lee.ward@example.org\n")
    expect(page.locator(".decided")).to_contain_text("Nobody asked. Tell email")
    (decision,) = server.get(f"/api/v1/traces/{example_trace_id}")["decisions"]
    assert (decision["reviewer"], decision["fault"]) == ("first reviewer", "agent")
    assert "lee.ward" not in decision["note"]
    assert not page.console_errors


def test_fixture_editor_downloads_valid_edit_that_eval_runs(server, page, example_trace_id, tmp_path):
    page.goto(f"{server.url}/traces/{example_trace_id}")
    page.keyboard.press("f")
    editor = page.get_by_label("The fixture, as YAML")
    draft = editor.input_value()
    editor.fill(draft + "unknown_key: 1\n")
    page.get_by_role("button", name="Download").click()
    expect(page.get_by_role("alert")).to_contain_text("unknown_key")
    editor.fill(draft + FIXTURE_COMMENT)
    expect(page.get_by_role("alert")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    fixture_path = tmp_path / "evals" / download.value.suggested_filename
    download.value.save_as(fixture_path)
    assert fixture_path.read_text("utf-8") == draft + FIXTURE_COMMENT

    run_eval = partial(run_cli, "eval", "evals", "--agent", cwd=tmp_path)
    assert run_eval("tracesieve.example:v1").returncode == 0
    assert run_eval("tracesieve.example:v2", "--html", "report.html").returncode == 1
    page.requested_urls.clear()
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".step.failed").first).to_contain_text("update_order")
    assert len(page.requested_urls) == 1
    assert not page.console_errors


def assert_payload_is_inert(page):
    assert "<script>" in page.locator("main").text_content(), page.url
    assert page.locator("main :is(script, img, style, [href^=javascript], [onerror])").count() == 0, page.url
    assert page.evaluate("() => [window.ran, document.documentElement.scrollWidth > innerWidth]") == [None, False]


def test_pages_markup_in_trace_is_shown_as_text(server, page, trace_id):
    payload, second_trace_id = XSS_PAYLOAD, make_hex_id(trace_id)
    calls = [("update_order", {payload: payload}, {"note": payload}), (payload, {}, payload)]
    spans = build_agent_spans(trace_id, payload, payload, calls, family=payload, session=payload)
    spans.append(build_span(trace_id, payload, {payload: [payload]}, parent="root", label="extra", error=payload))
    server.send(build_export_request(spans, payload, payload))
    server.send(build_export_request(build_agent_spans(second_trace_id, family=payload), payload, "2"))
    service = server.wait_for_trace(trace_id)["service"]
    server.wait_for_trace(second_trace_id)
    items = wait_until(
        lambda: [item for item in server.get("/api/v1/review")["items"] if trace_id in item["trace_ids"]]
    )
    alerts = wait_until(lambda: server.get("/api/v1/alerts", service=service)["alerts"])
    decision = {"fault": "agent", "reviewer": payload, "note": payload}
    server.http.post(f"/api/v1/traces/{trace_id}/decisions", json=decision).raise_for_status()

    trace_path = f"/traces/{trace_id}"
    paths = [f"{path}?{urlencode({'service': service})}" for path in ("/", "/issues", "/traces", "/compare")]
    paths += [f"/issues/{issue['id']}" for issue in server.get("/api/v1/issues", service=service)["issues"]]
    paths += [f"{trace_path}/spans/{make_hex_id('extra', 8)}", f"{trace_path}/fixture"]
    paths += [f"/alerts/{alerts[0]['id']}", "/alerts", f"/review/{items[0]['id']}", "/review?status=decided"]
    for path in [*paths, trace_path]:
        assert page.goto(server.url + path).status == 200, path
        assert_payload_is_inert(page)
    page.locator(".metadata a[href^='/sessions']").click()
    page.wait_for_url(re.compile("/sessions/"))
    assert_payload_is_inert(page)
    assert not page.console_errors
    assert all(url.startswith(server.url) and not url.endswith("/planted") for url in page.requested_urls)


def test_content_security_policy_blocks_injected_markup(server, page):
    page.goto(f"{server.url}/policy")
    page.evaluate("""() => document.body.append(document.createRange().createContextualFragment(
        "<script>window.ran = 1</script><img src='http://localhost:" + location.port + "/static/icon.svg'>"))""")
    wait_until(lambda: page.evaluate("() => [...document.images].every((image) => image.complete)"))
    assert page.evaluate("() => window.ran") is None
    assert sum("Content Security Policy" in error for error in page.console_errors) == 2


def test_search_email_address_appears_in_no_url_or_log(server, page, trace_id):
    question = "注文が届きません。メールは ingrid.moreau71@example.com です。"
    server.send(build_export_request(build_agent_spans(trace_id, question)))
    server.wait_for_trace(trace_id)
    page.goto(f"{server.url}/traces")
    page.keyboard.press("/")
    page.keyboard.type("Ingrid.Moreau71@example.com\n")
    page.wait_for_url(re.compile("q=.*EMAIL_ADDRESS"))
    expect(page.locator("tbody tr")).to_have_count(1)
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/traces/{trace_id}")
    expect(page.locator(".user .bubble:lang(ja) .chip")).to_contain_text("email")
    assert "moreau71" not in (" ".join(page.requested_urls) + server.log + page.content()).lower()


def test_decision_form_on_other_site_is_rejected(server, page, trace_id, tmp_path):
    server.send(build_export_request(build_agent_spans(trace_id)))
    server.wait_for_trace(trace_id)
    (tmp_path / "index.html").write_text(
        f"<form method=post action={server.url}/traces/{trace_id}/decision>"
        "<input name=fault value=none><input name=reviewer value=x><button>Go</button></form>"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other_site:
        threading.Thread(target=other_site.serve_forever, args=(0.02,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other_site.server_port}/")
        with page.expect_response("**/decision") as response:
            page.get_by_role("button").click()
        other_site.shutdown()
    assert response.value.status == 403
    assert server.wait_for_trace(trace_id)["decisions"] == []


def test_theme_switch_overrides_system_preference(server, page):
    def has_dark_background():
        background_color = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", background_color)[0]) < 64

    page.emulate_media(color_scheme="dark")
    page.goto(f"{server.url}/policy")
    assert has_dark_background()
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert not has_dark_background()
