"""Links from figures, sorting, paging, filter forms, keys and the narrow layout."""

import re
import time

import pytest

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id

expect = pytest.importorskip("playwright.sync_api").expect

SERVICE = "lists"
FLAGGED_ID = make_hex_id((SERVICE, "", 0))
# Equal results for varied arguments would be flagged as a loop.
RESULTS = ("new", "paid", "picked", "packed", "shipped", "delayed", "delivered", "returned", "refunded")


@pytest.fixture(scope="module")
def url(server):
    """The shared server, with 7 runs without a version, of which 3 are flagged, and 2 flagged runs of version 1."""
    for version, run_count, flagged_count in (("", 7, 3), ("1", 2, 2)):
        spans = []
        for index in range(run_count):
            calls = [
                ("update_order" if index < flagged_count else "get_order", {"step": step}, RESULTS[step])
                for step in range(9 - index)
            ]
            spans += build_agent_spans(
                make_hex_id((SERVICE, version, index)),
                f"Question {version}/{index}",
                calls=calls,
                start_ns=time.time_ns() - index * 10**9,
            )
        server.send(build_export_request(spans, SERVICE, version))
    server.wait_until_scored()
    return server.url


def get_row_titles(page):
    return page.locator("table.traces a.row-link").all_inner_texts()


@pytest.mark.parametrize(("link_index", "expected_total"), [(0, "7"), (1, "3")])
def test_overview_row_without_version_links_to_counted_runs(url, page, link_index, expected_total):
    page.goto(f"{url}/?service={SERVICE}")
    page.locator("table[data-sortable] tbody tr", has_text="none").get_by_role("link").nth(link_index).click()
    expect(page.locator("#total")).to_have_text(expected_total)


def test_policy_row_links_to_its_policy_version(url, page):
    page.goto(f"{url}/policy")
    row = page.locator("table[data-sortable] tbody tr").first
    policy_version = row.locator(".mono").inner_text()
    row.get_by_role("link").first.click()
    expect(page.get_by_title("Remove this filter").filter(has_text=policy_version)).to_be_visible()


def test_overview_table_sorts_both_ways(url, page):
    page.goto(f"{url}/?service={SERVICE}")
    for expected in (["7", "2"], ["2", "7"]):
        page.locator("table[data-sortable]").get_by_role("button", name="Runs").click()
        expect(page.locator("table[data-sortable] td:nth-child(4)")).to_have_text(expected)


def test_trace_list_second_click_on_header_reverses_order(url, page):
    page.goto(f"{url}/traces?service={SERVICE}&sort=tokens")
    titles = get_row_titles(page)
    page.get_by_role("link", name="Tokens").click()
    expect(page.locator("table.traces a.row-link")).to_have_text(titles[::-1])


def test_trace_list_previous_page_retraces_next_page(url, page):
    page.goto(f"{url}/traces?service={SERVICE}&limit=3")
    pages = []
    for _ in range(2):
        pages.append(get_row_titles(page))
        with page.expect_navigation():
            page.get_by_role("link", name="Next page").click()
    for titles in reversed(pages):
        page.get_by_role("link", name="Previous page").click()
        expect(page.locator("table.traces a.row-link")).to_have_text(titles)


def test_filter_after_back_shows_applied_value(url, page):
    page.goto(f"{url}/traces?service={SERVICE}")
    page.get_by_label("Flagged or not").select_option("true")
    expect(page.locator("#total")).to_have_text("5")
    page.go_back()
    expect(page.locator("#total")).to_have_text("9")
    expect(page.get_by_label("Flagged or not")).to_have_value("")


def test_filter_typed_keys_in_busy_browser_apply_on_enter_and_keep_focus(url, page):
    page.goto(f"{url}/traces?service={SERVICE}")
    page.evaluate("""() => addEventListener("keydown", () => {
        for (const endTime = performance.now() + 150; performance.now() < endTime; );
    }, { once: true })""")
    page.get_by_label("Flagged or not").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key, delay=150)
    expect(page.locator("#total")).to_have_text("4")
    expect(page.get_by_label("Flagged or not")).to_be_focused()


def test_trace_key_o_opens_span_of_step_and_returns(url, page):
    page.goto(f"{url}/traces/{FLAGGED_ID}")
    page.keyboard.type("eo")
    expect(page.locator(".span-detail")).to_contain_text("update_order")
    page.keyboard.press("o")
    expect(page.locator(".step.failed summary").first).to_be_focused()


def test_trace_enter_after_e_saves_chosen_fault(url, page):
    page.goto(f"{url}/traces/{FLAGGED_ID}")
    page.get_by_label("Your name").fill("first reviewer")
    for key in ("Escape", "1", "e", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("saved="))


def test_trace_in_one_column_keeps_opened_span_in_view(url, page):
    page.set_viewport_size({"width": 420, "height": 700})
    page.goto(f"{url}/traces/{FLAGGED_ID}")
    expect(page.locator(".decision")).not_to_be_in_viewport()
    page.locator(".span.tool").first.click()
    expect(page.locator(".span-detail")).to_be_in_viewport()


@pytest.mark.parametrize("width", [360, 900])
def test_trace_list_in_narrow_viewport_needs_no_horizontal_scrolling(url, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(f"{url}/traces?service={SERVICE}")
    expect(page.locator("a.row-link").first).to_be_visible()
    is_overflowing = "elements => elements.map(element => element.scrollWidth > element.clientWidth)"
    assert set(page.locator("html, .top-bar, .scroll-x").evaluate_all(is_overflowing)) == {False}
