"""`tracesieve erase` on a real server with default redaction."""

import re
import signal
from types import SimpleNamespace

import pytest

from tests.support.disk import read_decompressed_files
from tests.support.otlp import build_agent_spans, build_export_request, build_key_values, make_hex_id
from tests.support.server import run_server, wait_until

CONFIG = {"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}]}
ERASE_PATH = "/api/v1/admin/erase"
LONG_QUESTION = "A question that is long enough to be stored as a shared text. " * 5
FAIL_TO_DELETE_RECORDS = """
import runpy
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.store import deletion, erasure

def delete_traces(database, table, trace_ids):
    if table == "records":
        raise StoreUnavailableError("no space left on device")
    deletion.delete_traces(database, table, trace_ids)

erasure.delete_traces = delete_traces
runpy.run_module("tracesieve", run_name="__main__")
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("erasure"), CONFIG) as erasure_server:
        yield erasure_server


def send_run(server, name, question, attributes=None, **options):
    trace_id = make_hex_id(name)
    spans = build_agent_spans(trace_id, question, **options)
    spans[-1].attributes.extend(build_key_values(attributes))
    server.send(build_export_request(spans))
    return trace_id


def send_flagged_run(server, name, email, secret, session):
    calls = [("update_order", {"email": email, "note": secret}, {"error": f"no {secret} for {email}"})]
    return send_run(server, name, f"Mail {email} about the {secret}.", calls=calls, session=session)


def send_session_turns(server, session_prefix):
    """Send two turns of the session `PREFIX.0` and one of `PREFIX.1`, and return their trace ids."""
    trace_ids = [
        send_run(server, f"{session_prefix} {index}", LONG_QUESTION, session=f"{session_prefix}.{index // 2}")
        for index in range(3)
    ]
    server.wait_until_scored()
    return trace_ids


def preview_erasure(server, subject, value):
    return server.http.post(f"{ERASE_PATH}/preview", json={"subject": subject, "value": value}).json()


def wait_until_on_disk(server, *texts):
    """One scan of a running store can miss a part that is being merged."""

    def contains_texts():
        disk_content = read_decompressed_files(server.data_dir)
        return all(text.encode() in disk_content for text in texts)

    wait_until(contains_texts)


def list_review_items(server):
    return server.get("/api/v1/review")["items"]


@pytest.fixture(scope="module")
def person(server):
    """A person with two flagged runs, which share an alert and a review item with another person's run."""
    trace_ids = [
        send_flagged_run(server, name, "ines.duarte@example.org", "purple kayak", "erased-session")
        for name in ("first", "second")
    ]
    unrelated_id = send_flagged_run(server, "third", "other@example.org", "yellow canoe", "unrelated-session")
    digest = re.search(r"<EMAIL_ADDRESS_(\w+)>", server.wait_for_trace(trace_ids[0])["input"])[1]
    wait_until(lambda: any(len(item["trace_ids"]) == 3 for item in list_review_items(server)))
    wait_until(lambda: server.get("/api/v1/alerts")["alerts"])
    decision = {"reviewer": "reviewer", "fault": "agent", "note": "it moved the purple kayak"}
    assert server.http.post(f"/api/v1/traces/{trace_ids[0]}/decisions", json=decision).is_success
    texts = [digest, "purple kayak", "erased-session"]
    wait_until_on_disk(server, *texts, *trace_ids)
    return SimpleNamespace(trace_ids=trace_ids, unrelated_id=unrelated_id, texts=texts)


@pytest.fixture(scope="module")
def erased_person(server, person):
    process = server.run_cli("erase", "--person", "ines.duarte@example.org", "--yes")
    assert process.returncode == 0, process
    assert "Matching traces now: 0" in process.stdout
    return person


# The tests of one person's erasure are successive stages, and run in this order.


def test_erase_without_confirmation_only_previews(server, person):
    output = server.run_cli("erase", "--person", " Ines.Duarte@example.org ", input="").stdout
    assert "Matching traces: 2" in output
    assert "Nothing was erased" in output
    assert server.wait_for_trace(person.trace_ids[0])


def test_erase_person_removes_content_from_disk(server, erased_person):
    disk_content = read_decompressed_files(server.data_dir)
    assert [text for text in erased_person.texts if text.encode() in disk_content] == []


def test_erase_person_makes_traces_unknown(server, erased_person):
    responses = [server.http.get(f"/api/v1/traces/{trace_id}") for trace_id in erased_person.trace_ids]
    assert [response.status_code for response in responses] == [404, 404]


def test_erase_person_preserves_unrelated_run(server, erased_person):
    wait_until_on_disk(server, "yellow canoe")
    assert server.wait_for_trace(erased_person.unrelated_id)["flagged"]
    assert [erased_person.unrelated_id] in [item["trace_ids"] for item in list_review_items(server)]


def test_pages_all_example_runs_erased_still_render(server, erased_person):
    server.http.post(ERASE_PATH, json={"trace_ids": [erased_person.unrelated_id]})
    paths = ["/", "/review", "/alerts"]
    paths += [f"/alerts/{alert['id']}" for alert in server.get("/api/v1/alerts")["alerts"]]
    paths += [f"/review/{item['id']}" for item in list_review_items(server)]
    for path in paths:
        assert not server.http.get(path, follow_redirects=True).is_server_error, path


def test_erase_person_leaves_nothing_in_tables_or_log(server, erased_person):
    server.stop()
    store_dump = server.dump_store()
    server.start()
    erased_texts = [*erased_person.texts, *erased_person.trace_ids, "ines"]
    assert [text for text in erased_texts if text in store_dump + server.log] == []


@pytest.fixture(scope="module")
def identified_runs(server):
    """The trace ids of runs that identify a person in different ways, by run name."""
    lookup_call = ("look_up", {"customer_id": 4471}, "found")
    trace_ids = {
        "phone": send_run(server, "phone", "I am Margaret Okonkwo, call me on +1 415-555-0132."),
        "customer": send_run(server, "customer", "My customer id is CUS-88231.", calls=[lookup_call]),
        "user": send_run(server, "user", "Hello.", {"user.id": "quietfox"}),
    }
    send_run(server, "similar", "Order CUS-882310 costs 4471 dollars.", {"user.id": "quietfox2"})
    server.wait_until_scored()
    return trace_ids


@pytest.mark.parametrize(
    ("value", "expected_run"),
    [("+1 (415) 555-0132", "phone"), ("CUS-88231", "customer"), ("4471", "customer"), ("quietfox", "user")],
)
def test_preview_identifying_value_finds_only_its_run(server, identified_runs, value, expected_run):
    assert preview_erasure(server, "person", value)["trace_ids"] == [identified_runs[expected_run]]


def test_erase_person_by_name_is_rejected(server, identified_runs):
    process = server.run_cli("erase", "--person", "Margaret Okonkwo", "--yes")
    assert process.returncode == 2
    assert "several people" in process.stderr
    assert server.wait_for_trace(identified_runs["phone"])


@pytest.fixture(scope="module")
def session_turns(server):
    return send_session_turns(server, "chat")


@pytest.fixture(scope="module")
def erased_session_turns(server):
    trace_ids = send_session_turns(server, "erased")
    assert server.run_cli("erase", "--session", "erased.0", "--yes").returncode == 0
    return trace_ids


def test_preview_session_matches_id_literally(server, session_turns):
    assert preview_erasure(server, "session", "chat.0")["trace_ids"] == sorted(session_turns[:2])
    assert preview_erasure(server, "session", "chat-0")["trace_ids"] == []


def test_preview_trace_counts_remaining_session_traces(server, session_turns):
    assert preview_erasure(server, "trace", session_turns[0].upper())["shared_sessions"] == {"chat.0": 1}


def test_erase_session_preserves_other_sessions(server, erased_session_turns):
    previews = [preview_erasure(server, "trace", trace_id) for trace_id in erased_session_turns]
    assert [bool(preview["trace_ids"]) for preview in previews] == [False, False, True]


def test_ingest_resent_erased_trace_is_not_stored(server, erased_session_turns):
    trace_id = send_run(server, "erased 0", LONG_QUESTION)
    assert preview_erasure(server, "trace", trace_id)["trace_ids"] == []


def test_preview_session_finds_unscored_trace(server, trace_id):
    spans = build_agent_spans(trace_id, session="unscored")
    spans[-1].parent_span_id = b"a parent"  # The trace stays open, because this span never arrives.
    server.send(build_export_request(spans))
    assert preview_erasure(server, "session", "unscored")["trace_ids"] == [trace_id]


def test_restore_older_backup_does_not_return_erased_trace(server):
    trace_id = send_flagged_run(server, "restored", "restored@example.org", "green raft", "restored-session")
    wait_until(lambda: any(trace_id in item["trace_ids"] for item in list_review_items(server)))
    backup = server.http.get("/api/v1/admin/backup").content
    server.http.post(ERASE_PATH, json={"trace_ids": [trace_id]})
    assert server.http.post("/api/v1/admin/restore", content=backup, params={"merge": True}).is_success
    assert preview_erasure(server, "trace", trace_id)["trace_ids"] == []


@pytest.fixture(scope="module")
def interrupted_erasure(server):
    """The responses after an erasure that could not delete records. The server is then killed and started again."""
    trace_id = send_run(server, "interrupted", "About the orange dinghy.", session="interrupted")
    server.wait_for_trace(trace_id)
    server.stop()
    default_launcher, server.launcher = server.launcher, ["-c", FAIL_TO_DELETE_RECORDS]
    server.start()
    process = server.run_cli("erase", "--session", "interrupted", "--yes")
    trace_response = server.http.get(f"/api/v1/traces/{trace_id}")
    preview = preview_erasure(server, "session", "interrupted")
    server.stop(signal.SIGKILL)
    server.launcher = default_launcher
    server.start()
    return SimpleNamespace(trace_id=trace_id, process=process, trace_response=trace_response, preview=preview)


def test_erase_interrupted_reports_failure(interrupted_erasure):
    assert interrupted_erasure.process.returncode != 0
    assert "deletes them as soon as" in interrupted_erasure.process.stderr
    assert interrupted_erasure.preview["unfinished_trace_ids"] == [interrupted_erasure.trace_id]


def test_erase_interrupted_does_not_serve_text(interrupted_erasure):
    assert interrupted_erasure.trace_response.status_code == 404


def test_erase_interrupted_is_finished_at_start(server, interrupted_erasure):
    # The server becomes ready after a bounded wait, and finishes the erasure in the background.
    wait_until(lambda: not preview_erasure(server, "trace", interrupted_erasure.trace_id)["unfinished_trace_ids"])
    assert preview_erasure(server, "trace", interrupted_erasure.trace_id)["trace_ids"] == []
    wait_until(lambda: b"orange dinghy" not in read_decompressed_files(server.data_dir))
