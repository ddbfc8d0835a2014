"""Search and erasure find the same traces for a person, on a server with default redaction."""

import pytest

from tests.support.otlp import build_agent_spans, build_export_request, build_key_values, make_hex_id
from tracesieve.services.people.finder import MAX_INDEXED_LINK_RUNS

RECORD = {"user_id": "rosa_lindqvist_4410", "contact": {"email": "rosa.l@example.net", "phone": "415-555-0134"}}
STAFF_LOOKUP = ("get_customer", {"customer_id": "CUS-70915"}, {"email": "tariq@example.net", "tier": "gold"})
NAME_FIELDS = [{"first_name": "Noah", "last_name": "Muller"}, {"first_name": "Lei", "last_name": "Patel"}]
# Each run's question, attributes and options for `build_agent_spans`.
RUNS = {
    "rosa record": ("Look me up.", {}, {"calls": [("get_user", {}, RECORD)], "session": "people-1"}),
    "rosa turn": ("Thanks.", {}, {"session": "people-1"}),
    "rosa later": ("Hello again.", {"user.id": "rosa_lindqvist_4410"}, {}),
    "rosa raw phone": ("Use 4155550134 for that.", {}, {}),
    "colleague mention": ("Send it to rosa.l@example.net.", {"user.id": "colleague_52"}, {"session": "people-2"}),
    "colleague turn": ("Next question.", {"user.id": "colleague_52"}, {"session": "people-2"}),
    "staff lookup": ("Who is this?", {"user.id": "staff_9001"}, {"calls": [STAFF_LOOKUP]}),
    "staff other": ("Lunch menu?", {"user.id": "staff_9001"}, {}),
    "tariq order": ("Where is the order of CUS-70915?", {}, {}),
    "mei stated": ("My email is mei@example.net.", {"user.id": "u-30417"}, {}),
    "mei later": ("Any news?", {"user.id": "u-30417"}, {}),
    "ola attribute": ("Hi.", {"user.id": "u-30418", "user.email": "ola@example.net"}, {}),
    "ola later": ("Hi again.", {"user.id": "u-30418"}, {}),
    "kiosk first": ("My email is first@example.net.", {}, {"session": "people-kiosk"}),
    "kiosk second": ("My email is second@example.net.", {}, {"session": "people-kiosk"}),
    "family one": ("Hi.", {"user.id": "u-30501", "user.email": "family@example.net"}, {}),
    "family two": ("Hi.", {"user.id": "u-30502", "user.email": "family@example.net"}, {}),
    "family one later": ("Hi.", {"user.id": "u-30501"}, {}),
    "london phone": ("Ring me on +44 20 7946 0958.", {}, {}),
    "hyphenated iban": ("Pay it to GB33-BUKB-2020-1555-5555-55 today.", {}, {}),
    "name adjacent": ("My name is Noah Patel.", {}, {}),
    "name fields": ("Hi.", {}, {"calls": [("find", {"first_name": "Noah", "last_name": "Patel"}, "ok")]}),
    "other names": ("Book it for Lei Patel, Noah Muller and me.", {}, {}),
    "other name fields": ("Hi.", {}, {"calls": [("book", {"passengers": NAME_FIELDS}, "ok")]}),
}
NAMES_BY_ID = {make_hex_id(f"people {name}"): name for name in RUNS}
ROSA_RUNS = {"rosa record", "rosa turn", "rosa later", "colleague mention"}
EXPECTED_RUNS = [
    ("rosa.l@example.net", ROSA_RUNS),
    ("rosa_lindqvist_4410", ROSA_RUNS),
    ("tariq@example.net", {"staff lookup", "tariq order"}),
    ("CUS-70915", {"staff lookup", "tariq order"}),
    ("mei@example.net", {"mei stated", "mei later"}),
    ("ola@example.net", {"ola attribute", "ola later"}),
    ("442079460958", {"london phone"}),
    ("0044 20 7946 0958", {"london phone"}),
    ("GB33-BUKB-2020-1555-5555-55", {"hyphenated iban"}),
    ("GB33BUKB20201555555555", {"hyphenated iban"}),
    ("first@example.net", {"kiosk first"}),
    ("family@example.net", {"family one", "family two"}),
]


@pytest.fixture(scope="module", autouse=True)
def stored_runs(server):
    for trace_id, name in NAMES_BY_ID.items():
        question, attributes, options = RUNS[name]
        spans = build_agent_spans(trace_id, question, **options)
        spans[-1].attributes.extend(build_key_values(attributes))
        server.send(build_export_request(spans, "people"))
    for trace_id in NAMES_BY_ID:
        server.wait_for_trace(trace_id)


def preview_erasure(server, value, **options):
    body = {"subject": "person", "value": value, **options}
    return server.http.post("/api/v1/admin/erase/preview", json=body).json()


def list_erasable_runs(server, value, **options):
    return {NAMES_BY_ID.get(trace_id) for trace_id in preview_erasure(server, value, **options)["trace_ids"]} - {None}


def search_runs(server, text):
    query = server.http.post("/api/v1/search", json={"text": text}).json()["q"]
    return {
        NAMES_BY_ID[trace["trace_id"]] for trace in server.get("/api/v1/traces", q=query, service="people")["traces"]
    }


@pytest.mark.parametrize(("value", "expected_runs"), EXPECTED_RUNS)
def test_preview_identifier_finds_runs_of_person(server, value, expected_runs):
    assert list_erasable_runs(server, value) == expected_runs


@pytest.mark.parametrize(("value", "expected_runs"), EXPECTED_RUNS)
def test_search_identifier_finds_runs_of_person(server, value, expected_runs):
    assert search_runs(server, value) == expected_runs


@pytest.mark.parametrize(
    "value", ["4155550134", "415-555-0134", "415.555.0134", "+1 415 555 0134", "14155550134", "0014155550134"]
)
def test_preview_phone_number_in_any_format_finds_same_runs(server, value):
    assert list_erasable_runs(server, value) == ROSA_RUNS | {"rosa raw phone"}


def test_preview_exact_finds_only_mentions(server):
    assert list_erasable_runs(server, "rosa.l@example.net", exact=True) == {"rosa record", "colleague mention"}


def test_preview_shared_identifier_is_reported(server):
    assert preview_erasure(server, "family@example.net")["shared_identifiers"]


def test_preview_date_is_refused(server):
    assert "several people" in preview_erasure(server, "2024-05-15")["refusal"]


@pytest.mark.parametrize("text", ["Noah Patel", "patel noah"])
def test_search_full_name_omits_other_combinations(server, text):
    assert search_runs(server, text) == {"name adjacent", "name fields"}


def test_search_person_in_too_many_distinct_runs_warns_and_erasure_finds_all(server):
    lookups = [(f"lookup_{index}", {}, "ok") for index in range(MAX_INDEXED_LINK_RUNS + 1)]
    trace_ids = [make_hex_id(f"frequent {index}") for index in range(len(lookups))]
    question = "Write to frequent@example.net."
    spans = [
        span
        for pair in zip(trace_ids, lookups, strict=True)
        for span in build_agent_spans(pair[0], question, calls=[pair[1]])
    ]
    server.send(build_export_request(spans, "frequent"))
    for trace_id in trace_ids:
        server.wait_for_trace(trace_id)
    query = server.http.post("/api/v1/search", json={"text": "frequent@example.net"}).json()["q"]
    page = server.get("/api/v1/traces", q=query)
    assert len(page["traces"]) == len(trace_ids)
    assert "too many to follow" in page["warning"]
    assert "too many to follow" in server.http.get("/traces", params={"q": query}).text
    assert set(preview_erasure(server, "frequent@example.net")["trace_ids"]) == set(trace_ids)


def test_search_one_name_finds_every_bearer(server):
    assert search_runs(server, "Patel") == {"name adjacent", "name fields", "other names", "other name fields"}
