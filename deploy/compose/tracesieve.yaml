# The config that clickhouse.yaml mounts in every role's container.
storage:
  url: http://clickhouse:8123
  user: tracesieve
