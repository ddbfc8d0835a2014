"""The store on two real ClickHouse nodes, with the grants that the manual lists."""

import io
import time
from contextlib import closing, contextmanager
from unittest.mock import Mock

import clickhouse_connect
import pytest

from tests.support.clickhouse import OWNER_USER, ClickHouseServer
from tests.support.keeperless_cluster import avoid_self_connections
from tests.support.otlp import make_hex_id
from tests.support.server import wait_until
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.config.storage import StorageConfig
from tracesieve.schemas.summary import TraceSummary
from tracesieve.services.integrity import check_integrity
from tracesieve.store import RemoteDatabase, Store, deletion, erasure, schema
from tracesieve.store.backup import file_format, restore, writer
from tracesieve.store.change_feed import list_arrivals
from tracesieve.store.connection.clock import StoreClock
from tracesieve.store.queries import people, topics
from tracesieve.store.records import Record
from tracesieve.store.repositories.leases import Lease
from tracesieve.store.repositories.tokens import Token
from tracesieve.store.runs import SummaryUpdate

TRACE_IDS = [make_hex_id(index) for index in range(20)]


@pytest.fixture(scope="module")
def clickhouse(tmp_path_factory):
    with closing(ClickHouseServer(tmp_path_factory.mktemp("clickhouse"), shard_count=2, has_log=True)) as server:
        yield server


@pytest.fixture(scope="module")
def sharded_storage(clickhouse):
    """A clustered database with a span and a summary for each of `TRACE_IDS`."""
    storage = clickhouse.create_storage_config(clustered=True) | {"lag_seconds": 120}
    with open_store(clickhouse, storage) as store:
        store.records.add_records([Record(trace_id, "span", "1", '"for CUS-88231"') for trace_id in TRACE_IDS])
        store.runs.put_summaries([SummaryUpdate(TraceSummary(key, session_id="chat-7731")) for key in TRACE_IDS])
        store.tokens.save_token("digest", Token("name", "admin"))
    return storage


@contextmanager
def open_store(clickhouse, storage):
    with clickhouse.connect(storage) as database:
        yield Store(database)


def add_with_retries(store, records):
    """Repeat a write that exceeds a short `lag_seconds` on a busy machine, as an exporter would."""
    for _ in range(20):
        try:
            return store.records.add_records(records)
        except StoreUnavailableError:
            continue
    pytest.fail("the write did not succeed in 20 attempts")


def test_sharded_store_places_traces_on_both_nodes(clickhouse, sharded_storage):
    sql = f"SELECT count() FROM {sharded_storage['database']}.records_local"
    row_counts = [int(node.execute(sql)) for node in clickhouse.require_nodes()]
    assert sum(row_counts) == len(TRACE_IDS)
    assert min(row_counts) > 0


def test_set_topics_sharded_store_updates_only_the_newest_runs(clickhouse):
    summaries = [TraceSummary(key, start_ns=index, title='A "title"') for index, key in enumerate(TRACE_IDS)]
    with open_store(clickhouse, clickhouse.create_storage_config(clustered=True) | {"lag_seconds": 120}) as store:
        store.runs.put_summaries(list(map(SummaryUpdate, summaries)))
        newest_runs = topics.list_latest_runs(store.database, "", 12)
        store.runs.set_topics(newest_runs, dict.fromkeys(TRACE_IDS, "refunds"))
        pending_runs = topics.list_runs_without_topic(store.database, "", 0, 100)
        stored_summaries = store.runs.get_summaries(TRACE_IDS)
    assert [(run.trace_id, run.title) for run in pending_runs] == [(key, 'A "title"') for key in TRACE_IDS[:8]]
    assert [stored_summaries[key].topic for key in TRACE_IDS] == [None] * 8 + ["refunds"] * 12


def test_open_store_second_shard_down_serves_tokens_and_leases(clickhouse, sharded_storage):
    node = clickhouse.require_nodes()[1]
    node.kill()
    try:
        with avoid_self_connections(), open_store(clickhouse, sharded_storage) as store:
            store.leases.save_lease(["worker/0"], Lease("holder", store.database.get_time_ns() + 60 * NS_PER_SECOND))
            assert list(store.leases.list_active_leases()) == ["worker/0"]
            assert list(store.tokens.list_tokens()) == ["digest"]
            assert store.checkpoints.open_scoring_checkpoint().read_position_ns() == 0
            with pytest.raises(StoreUnavailableError):  # A partial result would be a wrong one.
                store.counter.get_counts()
    finally:
        node.start()


def test_person_queries_keep_raw_values_out_of_server_log(clickhouse, sharded_storage):
    nodes = clickhouse.require_nodes()
    with open_store(clickhouse, sharded_storage) as store:
        assert people.find_traces_by_literals(store, ["cus-88231"], None, None) == set(TRACE_IDS)
        assert people.find_traces_by_field(store, "session_id", ["chat-7731"], None) == set(TRACE_IDS)
    wait_until(lambda: all("session_id" in node.log_file.read_text().rpartition("CRC32")[0] for node in nodes))
    logs = "".join(node.log_file.read_text() for node in nodes).lower()
    assert [value for value in ("cus-88231", "chat-7731") if value in logs] == []


def test_migration_cluster_of_first_release_gets_current_settings(clickhouse):
    nodes, storage = clickhouse.require_nodes(), clickhouse.create_storage_config(clustered=True)
    with clickhouse.connect(storage) as database:
        for table in (schema.SCHEMA_VERSIONS, schema.RECORDS, schema.RUNS, schema.DOCUMENTS):
            for statement in schema.build_create_statements(table, database):
                statement = statement.replace(f", {schema.FETCH_SYNC_SETTING}", "")
                database.execute_command(statement.replace(table.sharding_key, "toUInt8(0)"))
        database.insert_rows("schema_versions", [{"version": 1}])
        database.insert_rows("documents", [{"kind": "kind", "key": "key", "body": "7"}])
        assert Store(database).documents.get_document("kind", "key", int) == 7
    sql = f"SELECT engine_full FROM system.tables WHERE database = '{storage['database']}' AND name LIKE 'documents%'"
    for engines in (node.execute(sql) for node in nodes):
        assert schema.FETCH_SYNC_SETTING in engines
        assert schema.DOCUMENTS.sharding_key in engines


@pytest.mark.parametrize("writer_error_seconds", [-5, -3600])
def test_watermark_writer_with_slow_clock_loses_no_record(clickhouse, monkeypatch, writer_error_seconds):
    storage = clickhouse.create_storage_config(clustered=False) | {"lag_seconds": 1}
    error_ns = writer_error_seconds * NS_PER_SECOND

    class SlowClock(StoreClock):
        """The clock of a process whose node reports a time that is off by `error_ns`."""

        def start(self, last_write_ns, reference_ns):
            super().start(last_write_ns, reference_ns + error_ns)

        def follow_reference(self, reference_ns):
            super().follow_reference(min(reference_ns, time.time_ns() + error_ns))

    with monkeypatch.context() as patch:
        patch.setattr("tracesieve.store.connection.base.StoreClock", SlowClock)
        slow_database = RemoteDatabase(StorageConfig(**storage), clickhouse.password)
    with closing(slow_database):
        slow_store = Store(slow_database)
        with open_store(clickhouse, storage) as reader:
            wait_until(lambda: reader.database.get_watermark_ns() > time.time_ns() - 3 * NS_PER_SECOND)
            cursor_ns = reader.database.get_watermark_ns()
            add_with_retries(slow_store, [Record(TRACE_IDS[0], "touch", "")])
            assert [arrival.trace_id for arrival in list_arrivals(reader.database, cursor_ns, 10)][:1] == TRACE_IDS[:1]


def test_reserve_timestamp_write_slower_than_lag_fails(clickhouse):
    with (
        open_store(clickhouse, clickhouse.create_storage_config(clustered=False) | {"lag_seconds": 1}) as store,
        pytest.raises(StoreUnavailableError, match="lag_seconds=1"),
        store.database.reserve_timestamp(),
    ):
        time.sleep(1.05)


def test_restore_repeated_on_deduplicating_table_writes_rows_again(clickhouse, sharded_storage):
    node = clickhouse.require_nodes()[0]
    with open_store(clickhouse, sharded_storage) as source:
        file = io.BytesIO(b"".join(writer.write_backup(source, "key")))
    storage = clickhouse.create_storage_config(clustered=False) | {"lag_seconds": 120}
    with open_store(clickhouse, storage) as store:
        # Replicated tables have such a window by default.
        node.execute(f"ALTER TABLE {storage['database']}.runs MODIFY SETTING non_replicated_deduplication_window = 100")
        for _ in range(2):
            erasure.erase_traces(store, TRACE_IDS)
            restore.restore_backup(store, file, file_format.validate_backup(file))
        assert store.runs.get_summaries(TRACE_IDS).keys() == set(TRACE_IDS)


def test_erasure_user_without_system_grants_deletes_rows(clickhouse, monkeypatch):
    clickhouse.require_nodes()
    monkeypatch.setattr(deletion, "MAX_INACTIVE_PART_SECONDS", 0)
    storage = clickhouse.create_storage_config(clustered=False) | {"user": OWNER_USER, "lag_seconds": 120}
    with open_store(clickhouse, storage) as store:
        store.records.add_records([Record(TRACE_IDS[0], "span", "1")])
        erasure.erase_traces(store, TRACE_IDS)
        assert not any(erasure.count_rows(store, TRACE_IDS).values())
        assert deletion.wait_for_part_removal(store.database, 1) is None
        assert check_integrity(store) == []


def test_remote_store_oversized_query_parameters_are_supported(clickhouse):
    with open_store(clickhouse, clickhouse.create_storage_config(clustered=False) | {"lag_seconds": 120}) as store:
        special_id = "it's {a:String} \\ %s"
        store.records.add_records([Record(make_hex_id(7), "touch", ""), Record(special_id, "touch", "")])
        traces = store.records.read_traces([special_id, *map(make_hex_id, range(10_000))])
        assert {records.trace.trace_id for records in traces} == {make_hex_id(7), special_id}
        long_key = special_id * 10_000
        store.documents.put_document("kind", long_key, 1)
        assert store.documents.get_document("kind", long_key, int) == 1
        assert store.runs.find_by_response_ids([long_key], 0) == []


@pytest.mark.parametrize(
    ("url", "expected_port"), [("https://localhost", 443), ("http://localhost", 80), ("https://localhost:8443", 8443)]
)
def test_remote_database_url_port_follows_scheme(monkeypatch, url, expected_port):
    get_client = Mock(side_effect=OSError)
    monkeypatch.setattr(clickhouse_connect, "get_client", get_client)
    with pytest.raises(StoreUnavailableError):
        RemoteDatabase(StorageConfig(url=url)).get_server_version()
    assert get_client.call_args.kwargs["port"] == expected_port
