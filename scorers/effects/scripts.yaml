# Words in tool names.
shell_words: [bash, sh, zsh, shell, terminal, ssh]
sql_words: [sql, psql, postgres, postgresql, mysql, sqlite, bigquery, snowflake, clickhouse, duckdb, redshift]
executing_words: [run, exec, execute, command, commands, cmd, cli, console, system, subprocess]
non_executing_words: [
  save, create, schedule, add, store, send, post, validate, explain, checker, lint, format, generate, suggest, translate,
  search, python, ipython, javascript, powershell, editor, kill]

# Programs that a tool may be named after.
programs: [kubectl, git, docker, helm, terraform, aws, gcloud, az, gh, systemctl, npm, curl]

# Argument names, in order of preference.
shell_arguments: [command, cmd, commands, command_line, commandLine, CommandLine, shell_command, argv]
sql_arguments: [sql, query, statement, statements, queries, sql_query, stmt]
arguments: [script, code, input, args, arguments]

# Regular expressions for the start of a SQL statement, which tell it from a search query.
sql_statements:
  - 'select\b[\s\S]{1,2000}?\bfrom\s'
  - 'select\s+(?:\d|\w+\()'
  - 'with\s+(?:recursive\s+)?\w+\s+as\s*\('
  - '(?:insert|replace|merge)\s+(?:into|overwrite)\s'
  - 'update\s+\S+\s+(?:\w+\s+)?set\s'
  - 'delete\s+from\s+\S+\s*(?:;|$|(?:\w+\s+)?(?:where|using)\s)'
  - '(?:create|alter|drop)\s+(?:or\s+replace\s+|unique\s+)?(?:table|index|view|schema|database)\s'
  - 'truncate\s+(?:table\s|\S+\s*(?:;|$|cascade))'
  - 'begin\s*(?:transaction\s*)?;'
