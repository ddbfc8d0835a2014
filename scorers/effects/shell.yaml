# Programs that run the command in their arguments, with the number of operands before that command.
wrappers: {
  sudo: 0, doas: 0, env: 0, time: 0, nohup: 0, nice: 0, ionice: 0, command: 0, exec: 0, watch: 0, xargs: 0, stdbuf: 0,
  timeout: 1, ssh: 1}
shells: [bash, sh, zsh, dash]
sql_clients: [psql, mysql, mariadb, sqlite3, duckdb, clickhouse-client]

# Programs whose subcommands are a path of nouns and then one of `verbs`, as in `gcloud compute instances delete`.
verb_programs: [gcloud, az, doctl, flyctl, heroku]
verbs: [list, describe, show, read, create, update, set, add, deploy, start, stop, restart, delete, destroy, remove]

# Operations whose targets are paths relative to the working directory.
path_programs: [rm, rmdir, unlink, shred, truncate, write, append, mkdir, touch, cp, mv]
dry_run_programs: [kubectl, oc, helm, git, rsync, aws, npm, pip, apt, apt-get]

# Regular expressions for a script or setting with which a program that reads can write or run other code.
script_side_effects:
  awk: 'system|getline|print[^;}]{0,200}[>|]'
  gawk: 'system|getline|print[^;}]{0,200}[>|]'
  sed: '(?:^|[;{\n/\d$|#,!])\s{0,9}[gpiI]{0,3}(?:[wW]\s*[^\s/]*\s*\S*$|[wW]\s|e(?:\s|;|$))'
  git: '(?i)^(?:alias|core|diff|pager|gpg)\.(?!pager=cat$)'
code_loading_variables: '(?:PATH|LD_\w+|BASH_ENV|GIT_(?:EXTERNAL_DIFF|SSH\w*)|LESSOPEN)='
