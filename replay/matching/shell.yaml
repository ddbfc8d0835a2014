# Commands that start with the same program.
prefix_aliases:
  python -m pytest: pytest
  python -m pip: pip
  docker-compose: docker compose
  npm run test: npm test

# Spellings of one option. In this table and the next two, a key is a program, or a program with its subcommand.
option_aliases:
  kubectl|oc: {--namespace: -n, --selector: -l, --output: -o, --container: -c, --all-namespaces: -A}
  helm: {--namespace: -n, --values: -f}
  git: {--message: -m, --force: -f, --all: -a, --short: -s, --set-upstream: -u, --staged: --cached, --max-count: -n}
  git branch: {--delete: -d, -D: -d -f}
  pip: {--upgrade: -U, --requirement: -r}
  apt|apt-get|dnf|yum: {--yes: -y}
  wc: {--lines: -l, --words: -w, --bytes: -c}
  rm|cp|mv: {--recursive: -r, -R: -r, --force: -f, --verbose: -v}
  grep|rg: {--recursive: -r, --line-number: -n, --ignore-case: -i, --count: -c, --invert-match: -v}
  ls: {--all: -a, --human-readable: -h}
  df|du: {--human-readable: -h, --summarize: -s}
  head|tail: {--lines: -n}
  mkdir: {--parents: -p}
  curl: {--request: -X, --header: -H, --data: -d, --silent: -s}
  journalctl: {--unit: -u, --lines: -n}
  psql: {--command: -c, --dbname: -d}

# Options that never take a value. `*` stands for every short option.
flags:
  cp|mv|ln|rm|diff|cmp|rsync|scp|cat|ls|df|du|wc|chmod|chown: '*'
  grep|rg: -r -R -n -i -l -c -v -w -E -F
  git: -f -a -u --cached --oneline --hard
  git branch: -d
  kubectl|oc: -A --force --previous

# Options that change how much is printed or remembered, but not what the command does or whether it succeeds.
ignored_options:
  pytest: -q -v -x -s --quiet --verbose --exitfirst --tb --color --no-header --disable-warnings
  git commit|git pull|git fetch|git clone|git checkout|git merge: -q --quiet
  git push: -q -v -u --quiet --verbose
  pip install: -q -v --quiet --verbose --no-cache-dir --disable-pip-version-check
  npm install|npm ci|npm test: --silent --no-audit --no-fund
  apt|apt-get: -q --quiet
  git|systemctl|journalctl: --no-pager
  rm|cp|mv|mkdir: -v

# Options whose value is text that the agent composes.
free_text_options:
  git: -m
  gh: --title --body

# The meaning of these programs' options depends on their position, so their words must be equal.
positional_programs: [ffmpeg, iptables, test, '[', echo, printf, xargs, ssh, env, expr, tar]

# The tests of `find` that take one value. Their order does not matter, unless an operator or an action is among them.
find_tests: [-name, -iname, -path, -type, -mtime, -mmin, -atime, -size, -user, -newer, -maxdepth, -mindepth]

# For these programs, `src/` and `src` are the same directory.
directory_programs: [cd, df, du, find, grep, ls, mkdir, pytest, rg, rm]

# These read `-5` as `-n 5`.
count_programs: [git, head, tail]

# Programs that run the rest of their words as a command.
wrappers: [sudo, time, nohup]

# Kubernetes resource types. `deployment/api` and `deployment api` name the same resource.
resource_programs: [kubectl, oc]
resource_types:
  deployment: [deploy, deployments, deployment.apps]
  pod: [po, pods]
  service: [svc, services]
  namespace: [ns, namespaces]
  node: [nodes]
  configmap: [cm, configmaps]
  statefulset: [sts, statefulsets]
  daemonset: [ds, daemonsets]
  job: [jobs]
