# The effects of statements that their first keyword or their type in sqlglot decides.
keywords:
  read: [show, describe, use, transaction, commit, rollback, values]
  write: [
    alter, analyze, cluster, comment, copy, create, grant, kill, load, optimize, refresh, reindex, rename, replace,
    revoke, vacuum]
  destructive: [drop, truncate, delete, purge]

# Regular expressions for functions without side effects, among those that sqlglot does not know. A query that calls
# any other function, such as `pg_terminate_backend`, has an unknown effect.
read_functions: [
  'pg_\w*size\w*', 'pg_(?:get|is|last|stat_get|blocking)_\w+', pg_wal_lsn_diff, pg_current_wal_lsn, pg_typeof,
  'jsonb?_\w+', 'to_\w+', 'array_\w+', 'regexp_\w+', 'date(?:time|_\w+)?', now, age, julianday, strftime, time, total,
  printf, version, current_setting, database, unix_timestamp]
read_pragmas: [
  '(?:table_x?info|table_list|index_list|index_info|foreign_key_list|database_list|integrity_check)\b.*']

# Commands of psql and sqlite3.
read_meta_commands: ['\\(?:d\w*|l)\+?(?: +[\w.*"]+)?;?', '\.(?:tables|schema|indexes|databases)(?: +[\w%]+)?']
