"""Retention on a real server that is restarted with shorter and shorter retention periods."""

from types import SimpleNamespace

import pytest

from tests.support.disk import read_decompressed_files
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server, wait_until

CONFIG = {
    "redaction": {"enabled": False},
    "scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}],
    "sampling": {"keep": 0, "rules": [{"name": "vip", "match": {"family": "vip"}, "keep": 1}]},
}
IMMEDIATE_EXPIRY_DAYS = 1e-6
OPTIONS_BY_RUN_NAME = {
    "unsampled": {},
    "downvoted": {},
    "kept": {"family": "vip"},
    "flagged": {"calls": [("update_order", {}, "done")]},
    "reviewed": {},
}


def build_run_text(run_name):
    return f"the words of the {run_name} run " * 10


def list_readable_runs(server):
    return {name for name in OPTIONS_BY_RUN_NAME if server.http.get(f"/api/v1/traces/{make_hex_id(name)}").is_success}


def list_runs_on_disk(server):
    content = read_decompressed_files(server.data_dir)
    return {name for name in OPTIONS_BY_RUN_NAME if f"of the {name} run".encode() in content}


def get_rates(server):
    return sorted(server.get("/api/v1/rates")["rates"], key=str)


def run_server_with_retention(directory, **retention):
    return run_server(directory, CONFIG | {"retention": retention | {"every_minutes": 0.01}})


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("retention")


@pytest.fixture(scope="module")
def initial_state(directory):
    """The state of a server without retention that holds every run."""
    with run_server(directory, CONFIG) as server:
        for name, options in OPTIONS_BY_RUN_NAME.items():
            spans = build_agent_spans(make_hex_id(name), build_run_text(name), session=f"session of {name}", **options)
            server.send(build_export_request(spans))
        server.wait_until_scored()
        score = {"trace_id": make_hex_id("downvoted"), "scorer": "thumbs", "verdict": "fail"}
        server.http.post("/api/v1/scores", json=score)
        decision = {"reviewer": "reviewer", "fault": "agent"}
        assert server.http.post(f"/api/v1/traces/{make_hex_id('reviewed')}/decisions", json=decision).is_success
        wait_until(lambda: server.get("/api/v1/traces", reviewed=True)["traces"])
        wait_until(lambda: "thumbs" in str(get_rates(server)))
        state = SimpleNamespace(rates=get_rates(server), readable_runs=list_readable_runs(server))
    state.disk_content = read_decompressed_files(server.data_dir)
    return state


@pytest.fixture(scope="module")
def after_other_days(directory, initial_state):
    """The state after `other_days` has passed and a late span of an expired run has arrived."""
    with run_server_with_retention(directory, other_days=IMMEDIATE_EXPIRY_DAYS, kept_days=30) as server:
        wait_until(lambda: list_readable_runs(server) == {"kept", "flagged", "reviewed"})
        trace_id = make_hex_id("unsampled")
        expired_response = server.http.get(f"/api/v1/traces/{trace_id}")
        server.send(build_export_request(build_agent_spans(trace_id, build_run_text("unsampled"))[:1]))
        wait_until(lambda: "unsampled" not in list_runs_on_disk(server))
        return SimpleNamespace(expired_response=expired_response, rates=get_rates(server))


@pytest.fixture(scope="module")
def after_kept_days(directory, after_other_days):
    """The state after `kept_days` has passed too. Its server is stopped."""
    with run_server_with_retention(directory, kept_days=IMMEDIATE_EXPIRY_DAYS) as server:
        wait_until(lambda: list_readable_runs(server) == {"flagged", "reviewed"})
        rates, flagged_trace = get_rates(server), server.wait_for_trace(make_hex_id("flagged"))
        wait_until(lambda: list_runs_on_disk(server) == {"flagged", "reviewed"})
    return SimpleNamespace(server=server, rates=rates, flagged_trace=flagged_trace)


def test_retention_not_configured_keeps_every_run(initial_state):
    assert initial_state.readable_runs == set(OPTIONS_BY_RUN_NAME)
    assert build_run_text("unsampled").encode() in initial_state.disk_content


def test_get_trace_expired_run_mentions_retention(after_other_days):
    assert "retention" in after_other_days.expired_response.text.lower()


def test_retention_expired_runs_still_count_in_rates(initial_state, after_other_days, after_kept_days):
    assert after_other_days.rates == initial_state.rates
    assert after_kept_days.rates == initial_state.rates


def test_retention_flagged_run_keeps_its_content(after_kept_days):
    assert after_kept_days.flagged_trace["input"] == build_run_text("flagged")


def test_retention_expired_content_is_removed_from_disk(after_kept_days):
    assert list_runs_on_disk(after_kept_days.server) == {"flagged", "reviewed"}


def test_retention_expired_run_loses_its_session_id(after_kept_days):
    assert "session of kept" not in after_kept_days.server.dump_store()
