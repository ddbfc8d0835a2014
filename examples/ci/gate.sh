#!/usr/bin/env bash
# Gates a pull request: gate.sh SUITE_DIRECTORY MODULE:AGENT BASE_COMMIT
# Both versions of the agent run the pull request's suite. The exit code is the gate's.
set -euo pipefail
suite=$(realpath "$1") agent=$2 results=$(mktemp -d)

evaluate() { # Exit codes 1 and 3 report failed or undecided tasks, which the gate weighs.
    tracesieve eval "$suite" --agent "$agent" --out "$results/$1.json" || [[ $? == [13] ]]
}

git worktree add --quiet --detach "$results/base" "$3"
trap 'git worktree remove --force "$results/base"' EXIT
(cd "$results/base" && evaluate baseline)
evaluate candidate

status=0
tracesieve gate "$results/baseline.json" "$results/candidate.json" --markdown "$results/gate.md" || status=$?
gh pr comment "$PULL_REQUEST" --body-file "$results/gate.md" || echo "The report could not be posted." >&2
exit $status
