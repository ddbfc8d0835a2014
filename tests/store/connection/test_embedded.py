import subprocess
import sys
import time

from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.schemas.config.retention import RetentionConfig
from tracesieve.schemas.summary import TraceSummary
from tracesieve.services.retention import RetentionJob
from tracesieve.store.connection.base import CLIENT_SETTINGS
from tracesieve.store.connection.remote import CLOUD_SETTINGS, CLUSTER_SETTINGS, MIN_SERVER_VERSION, SERVER_SETTINGS
from tracesieve.store.runs import SummaryUpdate

TRACE_ID = "a" * 32
YEAR_NS = 365 * NS_PER_DAY
PRINT_MACROS = """from pathlib import Path
from tracesieve.store import EmbeddedDatabase
print(EmbeddedDatabase(Path("store")).query_rows(dict, "SELECT macro FROM system.macros"))"""


def put_run(store):
    summary = TraceSummary(TRACE_ID, span_count=1, last_received_ns=store.database.get_time_ns())
    store.runs.put_summaries([SummaryUpdate(summary)])


def is_expired_after_retention(store):
    RetentionJob(store, RetentionConfig(kept_days=14)).run_iteration()
    return store.runs.get_summaries([TRACE_ID])[TRACE_ID].expired


def test_retention_system_clock_jump_expires_nothing(store, monkeypatch):
    put_run(store)
    wrong_time_ns = time.time_ns() + YEAR_NS
    monkeypatch.setattr(time, "time_ns", lambda: wrong_time_ns)
    assert not is_expired_after_retention(store)
    assert store.database.get_time_ns() < wrong_time_ns - NS_PER_DAY


def test_retention_saved_clock_step_expires_nothing(store, monkeypatch):
    put_run(store)
    clock = store.database.clock
    clock.step_to(clock.get_time_ns() + YEAR_NS)
    store.clock_steps.save_steps()
    monkeypatch.setattr(clock, "_steps", [])  # As after a restart.
    assert not is_expired_after_retention(store)
    clock.advance(clock.get_time_ns() + 15 * NS_PER_DAY)
    assert is_expired_after_retention(store)


def test_embedded_database_ignores_config_in_working_directory(tmp_path):
    (tmp_path / "config.xml").write_text("<clickhouse><macros><loaded>1</loaded></macros></clickhouse>")
    process = subprocess.run([sys.executable, "-c", PRINT_MACROS], cwd=tmp_path, capture_output=True, text=True)
    assert process.stdout.strip() == "[]", process.stderr


def test_required_settings_exist_in_oldest_supported_version(store):
    """ClickHouse's settings history lists each new setting. A few older ones are listed for a changed default."""
    sql = """SELECT change.name AS name FROM system.settings_changes ARRAY JOIN changes AS change WHERE type = 'Session'
        GROUP BY name HAVING min(arrayMap(part -> toUInt32(part), splitByChar('.', version))) > {oldest:Array(UInt32)}
            AND max(change.reason ILIKE '%new setting%' OR change.previous_value = change.new_value)"""
    rows = store.database.query_rows(dict, sql, oldest=[int(part) for part in MIN_SERVER_VERSION.split(".")])
    newer_settings = {row["name"] for row in rows}
    assert "text_index_like_min_pattern_length" in newer_settings
    assert newer_settings & {*CLIENT_SETTINGS, *SERVER_SETTINGS, *CLOUD_SETTINGS, *CLUSTER_SETTINGS} == set()


def test_embedded_database_applies_engine_config(store):
    sql = "SELECT value FROM system.merge_tree_settings WHERE name = 'merge_max_block_size'"
    assert store.database.query_rows(dict, sql) == [{"value": "512"}]
