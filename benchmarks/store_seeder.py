"""Builds a large store quickly, by copying in SQL the traces that a real server has stored.

python -m benchmarks.store_seeder DIRECTORY SPAN_COUNT

Each copy has its own trace ids and sessions, and in its summaries its own pseudonyms and long numbers. The spans are
otherwise unchanged. The copies are spread over the last 29 days, and count as already processed by the monitors.
"""

import itertools
import math
import subprocess
import sys
from pathlib import Path

from tests.support import workloads
from tests.support.server import run_server, wait_until
from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.schemas.config.storage import StorageConfig
from tracesieve.services.storage import open_store

SERVER_CONFIG = {"scorers": [{"type": "forbidden_tools", "tools": ["cancel_reservation"]}]}
HISTORY_NS = 29 * NS_PER_DAY
DAYS_PER_INSERT = {"records": 1, "runs": 2}
# Merging the seeded parts would cost more than writing them. Queries on more parts are not faster.
MAX_MERGE_BYTES = 50_000_000
_TIME_COLUMNS = ("start_ns", "last_received_ns", "settled_ns", "scored_ns")
_COPY_SOURCE_SQL = """FROM seed_{table} AS seed CROSS JOIN (
        SELECT number AS copy, toUInt64(copy * {interval_ns}) AS age_ns, toString(1000 + copy % 9000) AS digits,
            substring(lower(hex(MD5(toString(copy)))), 1, 6) AS tag
        FROM numbers({first_copy}, {batch_size})) AS copies
    SETTINGS prefer_column_name_to_alias = 1, min_insert_block_size_bytes = 2000000000, max_block_size = 8192,
        min_insert_block_size_rows = 0, max_threads = 1,
        exclude_materialize_skip_indexes_on_insert = ''"""
_NEW_TRACE_ID_SQL = "lower(hex(sipHash128(trace_id, copy)))"


def ensure_seeded_store(parent_directory, span_count):
    """Return a server directory under `parent_directory` whose store has at least `span_count` spans.

    An existing directory is reused. Run the server on it with `SERVER_CONFIG`.
    """
    directory = Path(parent_directory, str(span_count))
    if not directory.exists():
        # A subprocess, because a process can open only one embedded store.
        subprocess.run([sys.executable, "-m", "benchmarks.store_seeder", directory, str(span_count)], check=True)
    return directory


def _ingest_seed_traces(directory):
    with run_server(directory, SERVER_CONFIG) as server:
        for request in workloads.build_requests(workloads.read_runs("customer_service")):
            server.send(request)
        trace_count = server.wait_until_scored()["traces"]
        wait_until(lambda: sum(topic["run_count"] for topic in server.get("/api/v1/topics")["topics"]) == trace_count)


def _copy_seed_traces(database, span_count):
    sql = "SELECT sum(span_count) AS spans, max(last_received_ns) AS received_ns FROM runs FINAL"
    (totals,) = database.query_rows(dict, sql)
    copy_count = math.ceil(span_count / totals["spans"]) - 1
    interval_ns = HISTORY_NS // copy_count
    # Regular expressions are slow, so they run once to insert placeholders, which each copy then fills in.
    seed_columns = {
        "records": "body AS body",
        "runs": f"{_insert_placeholders('words')} AS words, {_insert_pseudonym_placeholders('body')} AS body",
    }
    copy_columns = {
        "records": f"{_NEW_TRACE_ID_SQL} AS trace_id, received_ns - age_ns AS received_ns",
        "runs": _build_run_columns(),
    }
    for table, columns in seed_columns.items():
        database.execute_command(
            f"ALTER TABLE {table} MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = {MAX_MERGE_BYTES}"
        )
        database.execute_command(
            f"CREATE OR REPLACE TABLE seed_{table} ENGINE = Memory AS SELECT * REPLACE ({columns}) FROM {table} FINAL"
        )
        period_ns = DAYS_PER_INSERT[table] * NS_PER_DAY
        periods = {copy: (totals["received_ns"] - copy * interval_ns) // period_ns for copy in range(copy_count, 0, -1)}
        for _, group in itertools.groupby(periods, periods.get):
            copies = list(group)
            source = _COPY_SOURCE_SQL.format(
                table=table, interval_ns=interval_ns, first_copy=min(copies), batch_size=len(copies)
            )
            database.execute_command(f"INSERT INTO {table} SELECT seed.* REPLACE ({copy_columns[table]}) {source}")
        database.execute_command(f"DROP TABLE seed_{table}")


def _insert_pseudonym_placeholders(column):
    """Return SQL that replaces the first six hex digits of each pseudonym in `column` with byte 1."""
    return rf"replaceRegexpAll({column}, '_[0-9a-f]{{6}}([0-9a-f]{{6}})>', '_\x01\\1>')"


def _insert_placeholders(column):
    """Return SQL that inserts the pseudonym placeholders, and replaces four digits of each long number with byte 2."""
    expression = _insert_pseudonym_placeholders(column)
    return rf"replaceRegexpAll({expression}, '([ \"w])[1-9][0-9]{{3}}([0-9]{{3}})', '\\1\x02\\2')"


def _fill_placeholders(column):
    return rf"replaceAll(replaceAll({column}, '\x01', tag), '\x02', digits)"


def _build_run_columns():
    """Return the SQL column list for a copied `runs` row. Ids and times are also replaced inside its JSON body."""
    old_session_id = "substring(trace_id, 1, 12)"
    new_session_id = f"substring({_NEW_TRACE_ID_SQL}, 1, 12)"
    body = f"replaceAll({_fill_placeholders('body')}, trace_id, {_NEW_TRACE_ID_SQL})"
    body = f"replaceAll({body}, {old_session_id}, {new_session_id})"
    for name in (*_TIME_COLUMNS, "first_received_ns"):
        old_time = name if name in _TIME_COLUMNS else f"toUInt64(extract(body, '{name}.:([0-9]+)'))"
        new_time = f"toUInt64({old_time} - age_ns)"
        body = f"""replaceOne({body}, concat('"{name}":', {old_time}), concat('"{name}":', {new_time}))"""
    time_columns = ", ".join(f"{name} - age_ns AS {name}" for name in _TIME_COLUMNS)
    return (
        f"{_NEW_TRACE_ID_SQL} AS trace_id, {new_session_id} AS session_id, {time_columns}, "
        f"{_fill_placeholders('words')} AS words, {body} AS body"
    )


def main():
    directory, span_count = Path(sys.argv[1]), int(sys.argv[2])
    _ingest_seed_traces(directory)
    with open_store(StorageConfig(), directory / "data") as store:
        _copy_seed_traces(store.database, span_count)


if __name__ == "__main__":
    main()
