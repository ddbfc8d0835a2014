"""The table definitions, and the migrations that upgrade the store of any earlier release."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tracesieve.common.errors import UserError
from tracesieve.store.connection.base import FIRST_SHARD_SETTINGS_SQL, Database

# Merged and fetched parts are also synced. Otherwise a power failure could lose acknowledged rows.
FETCH_SYNC_SETTING = "min_compressed_bytes_to_fsync_after_fetch = 1"
DURABILITY_SETTINGS = (
    f"fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, {FETCH_SYNC_SETTING}"
)
# By default a server keeps inactive parts, which can contain erased text, for eight minutes, and checks every five.
SERVER_TUNING_SETTINGS = (
    "old_parts_lifetime = 5, "
    "cleanup_delay_period = 3, max_cleanup_delay_period = 6, cleanup_delay_period_random_add = 1"
)
# Each commit creates a part. Merge many at once to reduce write amplification, and remove inactive parts promptly.
EMBEDDED_TUNING_SETTINGS = (
    "merge_selector_small_parts_min_count = 16, auto_statistics_types = '', "
    "cleanup_delay_period = 1, max_cleanup_delay_period = 3, cleanup_delay_period_random_add = 0"
)
KEEPER_PATH = "/clickhouse/tables/{shard}/{database}/{table}"
SHARD_BY_TRACE_SQL = "cityHash64(trace_id)"
# Japanese has no spaces between words, so non-ASCII text has a separate bigram index.
NON_ASCII_TEXT_SQL = "replaceRegexpAll(words, '[[:ascii:]]+', '')"


@dataclass(frozen=True)
class TableDefinition:
    """A ReplacingMergeTree table, so that inserts are idempotent."""

    name: str
    columns: str
    version_columns: str
    partition_and_order: str
    sharding_key: str
    index_granularity: int = 1024


# Everything received for a trace is in one table, so that one atomic insert commits a request.
RECORDS = TableDefinition(
    "records",
    """trace_id String CODEC(ZSTD(1)),
    kind LowCardinality(String),
    id String CODEC(ZSTD(1)),
    received_ns UInt64 CODEC(ZSTD(1)),
    is_root Bool,
    body String CODEC(ZSTD(1))""",
    version_columns="received_ns",
    partition_and_order="PARTITION BY intDiv(received_ns, 86400000000000) ORDER BY (trace_id, kind, id)",
    sharding_key=SHARD_BY_TRACE_SQL,
    index_granularity=512,
)

# `body` is the whole summary. The other columns duplicate the fields that queries filter, sort and aggregate.
RUNS = TableDefinition(
    "runs",
    f"""start_ns UInt64,
    trace_id String,
    scored_ns UInt64,
    deleted UInt8,
    settled_ns UInt64,
    last_received_ns UInt64,
    state LowCardinality(String),
    is_agent_run Bool,
    service LowCardinality(String),
    version LowCardinality(String),
    family LowCardinality(String),
    session_id String,
    duration_seconds Float64,
    span_count UInt32,
    tokens UInt64,
    cost Nullable(Float64),
    error Bool,
    flagged Bool,
    reviewed Bool,
    awaits_judge Bool,
    expired Bool,
    tools Array(LowCardinality(String)),
    response_ids Array(String) CODEC(ZSTD(1)),
    passed Array(LowCardinality(String)),
    failed Array(LowCardinality(String)),
    errored Array(LowCardinality(String)),
    failed_stages Array(LowCardinality(String)),
    rule LowCardinality(String),
    policy_version LowCardinality(String),
    weight Float64,
    judge Bool,
    judge_probability Float64,
    keep Bool,
    words String CODEC(ZSTD(1)),
    body String CODEC(ZSTD(1)),
    verdicts LowCardinality(String) MATERIALIZED toJSONString([passed, failed, failed_stages]),
    INDEX by_word words TYPE text(tokenizer = splitByNonAlpha),
    INDEX by_letters {NON_ASCII_TEXT_SQL} TYPE text(tokenizer = ngrams(2)),
    INDEX by_trace trace_id TYPE bloom_filter(0.0002) GRANULARITY 4,
    INDEX by_scored scored_ns TYPE minmax GRANULARITY 4,
    INDEX by_settled settled_ns TYPE minmax GRANULARITY 4""",
    version_columns="scored_ns, deleted",
    partition_and_order="ORDER BY (start_ns, trace_id)",
    sharding_key=SHARD_BY_TRACE_SQL,
    index_granularity=256,
)

DOCUMENTS = TableDefinition(
    "documents",
    """kind LowCardinality(String),
    key String,
    written_ns UInt64,
    deleted UInt8,
    body String CODEC(ZSTD(1))""",
    version_columns="written_ns, deleted",
    partition_and_order="ORDER BY (kind, key)",
    # The table is entirely on the first shard, so that an insert is atomic. The key depends on a column, because
    # ClickHouse skips the other shards only if a filter determines its value.
    sharding_key="length(kind) * 0",
)

SCHEMA_VERSIONS = TableDefinition(
    "schema_versions",
    "version UInt32",
    version_columns="version",
    partition_and_order="ORDER BY version",
    sharding_key="version * 0",
)

Migration = Callable[[Database], None]


def create_table(database: Database, table: TableDefinition) -> None:
    for statement in build_create_statements(table, database):
        database.execute_command(statement)


def build_create_statements(table: TableDefinition, database: Database) -> list[str]:
    """Return the DDL for `table`. On a cluster, queries use a Distributed table over each shard's replicated table."""
    engine = f"ReplacingMergeTree({table.version_columns})"
    tuning = SERVER_TUNING_SETTINGS if database.is_shared else EMBEDDED_TUNING_SETTINGS
    settings = f"index_granularity = {table.index_granularity}, {DURABILITY_SETTINGS}, {tuning}"
    if database.cluster:
        engine = f"ReplicatedReplacingMergeTree('{KEEPER_PATH}', '{{replica}}', {table.version_columns})"
    local_statement = (
        f"CREATE TABLE IF NOT EXISTS {database.get_local_table_name(table.name)} ({table.columns}) "
        f"ENGINE = {engine} {table.partition_and_order} SETTINGS {settings}"
    )
    if not database.cluster:
        return [local_statement]
    return [local_statement, f"CREATE TABLE IF NOT EXISTS {_build_distributed_definition(table, database)}"]


def _build_distributed_definition(table: TableDefinition, database: Database) -> str:
    return (
        f"{table.name} ON CLUSTER `{database.cluster}` AS {database.name}.{table.name}_local "
        f"ENGINE = Distributed('{database.cluster}', '{database.name}', '{table.name}_local', {table.sharding_key})"
    )


def add_columns(database: Database, table: TableDefinition, columns: Sequence[str]) -> None:
    """Add `columns`, each a name and a type, unless they exist. On a cluster this includes the Distributed table."""
    additions = ", ".join(f"ADD COLUMN IF NOT EXISTS {column}" for column in columns)
    database.execute_command(f"ALTER TABLE {database.get_local_table_name(table.name)} {additions}")
    if database.cluster:
        database.execute_command(f"ALTER TABLE {table.name} ON CLUSTER `{database.cluster}` {additions}")


def _create_initial_tables(database: Database) -> None:
    for table in (RECORDS, RUNS, DOCUMENTS):
        create_table(database, table)


def _add_learning_columns(database: Database) -> None:
    columns = (
        "topic LowCardinality(String)",
        "failure_probability Nullable(Float64)",
        # Narrows the search for the predictor's labels.
        """may_have_label Bool MATERIALIZED reviewed OR position(body, '"kind":"outside"') > 0""",
    )
    add_columns(database, RUNS, columns)
    database.execute_command(
        f"ALTER TABLE {database.get_local_table_name(RUNS.name)} MATERIALIZE COLUMN may_have_label"
    )


def _update_cluster_tables(database: Database) -> None:
    """Sync fetched parts, and replace the constant sharding keys with which every read asked all shards."""
    if not database.cluster:
        return
    rows = database.query_rows(dict, "SELECT name, engine_full FROM system.tables WHERE database = currentDatabase()")
    engines = {row["name"]: row["engine_full"] for row in rows}
    if SCHEMA_VERSIONS.sharding_key in engines[SCHEMA_VERSIONS.name]:  # This table is updated last.
        return
    for table in (RECORDS, RUNS, DOCUMENTS, SCHEMA_VERSIONS):
        local_table = database.get_local_table_name(table.name)
        database.execute_command(f"ALTER TABLE {local_table} MODIFY SETTING {FETCH_SYNC_SETTING}")
    for table in (DOCUMENTS, SCHEMA_VERSIONS):
        database.execute_command(f"CREATE OR REPLACE TABLE {_build_distributed_definition(table, database)}")


def _add_issue_columns(database: Database) -> None:
    columns = (
        "issues Array(LowCardinality(String))",
        # These two are derived from the body, so that whatever removes text from a summary removes it from them too.
        """findings Array(String) MATERIALIZED
        if(empty(issues), [], JSONExtractArrayRaw(body, 'findings')) CODEC(ZSTD(1))""",
        """finding_user UInt64 MATERIALIZED
        if(empty(issues) OR JSONExtractString(body, 'user_id') = '', 0,
            cityHash64(JSONExtractString(body, 'user_id')))""",
        """components Array(LowCardinality(String)) DEFAULT
        arrayMap(item -> concat(item.1, '=', item.2), JSONExtractKeysAndValues(body, 'versions', 'String'))""",
    )
    add_columns(database, RUNS, columns)


def _add_late_scorers_column(database: Database) -> None:
    column = """late_scorers Array(LowCardinality(String)) MATERIALIZED if(position(body, '"late_scorers":["') = 0, [],
        arrayDistinct(arrayMap(name -> replaceRegexpOne(name, ':[^:]*$', ''),
            JSONExtract(body, 'scoring', 'late_scorers', 'Array(String)'))))"""
    add_columns(database, RUNS, [column])
    database.execute_command(f"ALTER TABLE {database.get_local_table_name(RUNS.name)} MATERIALIZE COLUMN late_scorers")


# Append only. A crash can repeat a migration, so each must be idempotent.
MIGRATIONS: tuple[Migration, ...] = (
    _create_initial_tables,
    _add_learning_columns,
    _update_cluster_tables,
    _add_issue_columns,
    _add_late_scorers_column,
)


def apply_migrations(database: Database, migrations: Sequence[Migration] = MIGRATIONS) -> None:
    """Apply the migrations that the store does not have yet.

    Raises:
        UserError: The store was written by a newer release.
    """
    # On a cluster, DDL waits for every node, so a store that is up to date must open without any.
    if _read_latest_versions(database, len(migrations)) == [len(migrations)]:
        return
    create_table(database, SCHEMA_VERSIONS)
    current_version = database.query_rows(dict, "SELECT max(version) AS version FROM schema_versions")[0]["version"]
    if current_version > len(migrations):
        raise UserError(
            f"the store has schema version {current_version}, but this tracesieve "
            f"supports up to {len(migrations)}. Upgrade it."
        )
    for version, migration in enumerate(migrations[current_version:], start=current_version + 1):
        migration(database)
        database.insert_rows(SCHEMA_VERSIONS.name, [{"version": version}])


def _read_latest_versions(database: Database, version: int) -> list[int]:
    """Return which of `version` and its successor have been applied. This asks only the first shard."""
    if not database.query_rows(dict, "EXISTS TABLE schema_versions")[0]["result"]:
        return []
    sql = f"""SELECT DISTINCT version FROM schema_versions WHERE version = {version:d} OR version = {version + 1:d}
        {FIRST_SHARD_SETTINGS_SQL}"""
    return [row["version"] for row in database.query_rows(dict, sql)]
