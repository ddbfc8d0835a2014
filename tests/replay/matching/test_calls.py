import random
import shlex

import pytest

from tracesieve.replay.matching.calls import compare_arguments, escape_patterns, matches_call
from tracesieve.schemas.fixture import Call
from tracesieve.schemas.run import ToolCall


def is_match(tool_name, argument, left, right):
    """Compare two calls in both directions, which must agree."""
    forward, backward = (
        compare_arguments(tool_name, {argument: first}, {argument: second}) is not None
        for first, second in ((left, right), (right, left))
    )
    assert forward == backward
    return forward


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("SELECT id FROM jobs WHERE id = 7", "select  id\nfrom JOBS where id=7; -- the job"),
        ("SELECT a FROM t WHERE a = 1 AND (b > 2 OR c <> 3)", "SELECT a FROM t WHERE ((3 != c) OR 2 < b) AND (1 = a)"),
        ("SELECT a FROM t WHERE a IN (1, 2) ORDER BY a", 'SELECT x.a FROM "t" AS x WHERE x.a IN (2, 1) ORDER BY a ASC'),
        ("SELECT u.a FROM t u JOIN s v ON u.id = v.id", "SELECT t.a FROM t INNER JOIN s ON (s.id = t.id)"),
        ("UPDATE t SET a = 1, b = 'x' WHERE id = 7", "update t set b='x', a=1 where 7=id;"),
        ("SELECT count(*) FILTER (WHERE failed) FROM t", "select COUNT(*) filter (where failed) from t;"),
        ("SELECT count(1) FROM t", "SELECT count(*) FROM t"),
        ("SELECT a FROM `t` LIMIT 5", "SELECT a FROM t LIMIT 5"),
    ],
)
def test_compare_arguments_equivalent_sql_matches(left, right):
    assert is_match("run_sql", "query", left, right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("SELECT a FROM t WHERE id = 7", "SELECT a FROM t WHERE id = 8"),
        ("SELECT a FROM t WHERE app = 'Api'", "SELECT a FROM t WHERE app = 'api'"),
        ("SELECT a FROM t", "SELECT a FROM s"),
        ("SELECT a, b FROM t", "SELECT b, a FROM t"),
        ("SELECT a FROM t WHERE a > b", "SELECT a FROM t WHERE b > a"),
        ("SELECT a FROM t WHERE a AND (b OR c)", "SELECT a FROM t WHERE a AND b OR c"),
        ("SELECT a FROM t WHERE NOT (a AND b)", "SELECT a FROM t WHERE NOT a AND b"),
        ("SELECT (a + b) * c FROM t", "SELECT a + b * c FROM t"),
        ("SELECT x.a FROM t x JOIN t y ON x.up = y.id", "SELECT y.a FROM t x JOIN t y ON x.up = y.id"),
        ("SELECT a FROM t LEFT JOIN s ON t.id = s.id", "SELECT a FROM t JOIN s ON t.id = s.id"),
        ("UPDATE t SET a = b", "UPDATE t SET b = a"),
        ("DELETE FROM t WHERE id = 7", "DELETE FROM t"),
        ("SELECT a FROM t", "SELECT a FROM t; DROP TABLE t"),
        ("SELECT a FROM t ORDER BY a", "SELECT a FROM t ORDER BY a DESC"),
    ],
)
def test_compare_arguments_different_sql_does_not_match(left, right):
    assert not is_match("run_sql", "query", left, right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("kubectl rollout restart deployment/api -n prod", "kubectl --namespace=prod rollout restart deploy 'api'"),
        ("kubectl logs -f api -nprod", "kubectl -n prod logs api -f"),
        ("grep -rn foo src", "grep -n -r 'foo' src/"),
        ("git log --oneline -5", "git log -n 5 --oneline"),
        ("rm -rf ./build", "rm -f --recursive build"),
        ("sudo deployctl --env prod restart api", 'sudo deployctl restart "api" --env=prod'),
        ("python -m pytest -q tests/a.py | tail -5", "pytest tests/a.py|tail -n 5"),
        ("psql -d app -c 'SELECT 1'", 'psql -c "select 1;" -d app'),
        ("git commit -am 'Fix the bound'", 'git commit -a --message="Correct the limit"'),
        ("git push origin main", "git push -u origin main 2>&1"),
        ("git branch -D old", "git branch --delete --force old"),
        ("git checkout -q -- a.py", "git checkout -- a.py"),
        ("find logs -name '*.gz' -mtime +7 -delete", "find ./logs/ -mtime +7 -name '*.gz' -delete"),
        ("wc -l < a.py", "cat ./a.py | wc --lines"),
        ("kubectl get pods -n prod", ["kubectl", "-n", "prod", "get", "pods"]),
    ],
)
def test_compare_arguments_equivalent_command_matches(left, right):
    assert is_match("shell", "command", left, right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("kubectl get pods -n prod", "kubectl get pods -n staging"),
        ("kubectl get pods -n prod", "kubectl get pods"),
        ("kubectl logs api -n prod", "kubectl logs prod -n api"),
        ("cp -r a b", "cp b -r a"),
        ("migrate --from a --to b", "migrate --to a --from b"),
        ("sed -e s/a/b/ -e s/b/c/ x", "sed -e s/b/c/ -e s/a/b/ x"),
        ("find . -name '*.gz' -delete", "find . -delete -name '*.gz'"),
        ("find . -name a -o -type d", "find . -type d -name a"),
        ("git branch -m old", "git branch -m new"),
        ("git branch -D old", "git branch -d old"),
        ("git push origin main", "git push -f origin main"),
        ("git stash -u", "git stash"),
        ("make 2>errors.txt", "make"),
        ("cat a | wc -l", "wc -l < b"),
        ("make && deploy", "make; deploy"),
        ("cat a > b", "cat a >> b"),
        ("ls '$HOME'", "ls $HOME"),
        ("rm 'a b'", "rm a b"),
        ("for x in a; do rm $x; done", "for x in b; do rm $x; done"),
        (["mv", "a", "b"], ["mv", "b", "a"]),
    ],
)
def test_compare_arguments_different_command_does_not_match(left, right):
    assert not is_match("shell", "command", left, right)


def test_compare_arguments_shuffled_options_match_unless_a_value_changes():
    rng = random.Random(0)
    for _ in range(100):
        options = [[f"--{name}", f"value {index}"] for index, name in enumerate(rng.sample("abcdefgh", 3))]

        def build_command(options):
            parts = [["restart"], ["api"]]
            for option in options:
                parts.insert(rng.randrange(len(parts) + 1), option)
            return shlex.join(["tool", *(word for part in parts for word in part)])

        assert is_match("shell", "command", build_command(options), build_command(options))
        swapped = [[options[0][0], options[1][1]], [options[1][0], options[0][1]], options[2]]
        assert not is_match("shell", "command", build_command(options), build_command(swapped))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("refund policy", "What is the policy on refunds?", True),
        ("checkout high latency runbook", "how to troubleshoot checkout latency", True),
        ("返金のポリシー", "返金ポリシーについて教えて", True),
        ("refund policy", "shipping policy", False),
        ("refund policy", "refund policy for electronics", False),
        ("restart payments worker pool", "restart checkout worker pool", False),
        ("error 502 gateway timeout", "error 504 gateway timeout", False),
        ("hotel breakfast included", "hotel breakfast not included", False),
        ("parental leave days", "parental leave days in Germany", False),
        ("flights from Paris to Rome", "flights from Rome to Paris", False),
        ("status:open bug", "bug status:closed", False),
        ("返金のポリシー", "配送のポリシー", False),
    ],
)
def test_compare_arguments_search_matches_only_same_subject(left, right, expected):
    assert is_match("search_docs", "query", left, right) == expected


def test_compare_arguments_literal_search_is_not_approximated():
    assert not is_match("grep_files", "query", "parse errors", "error parsing")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"note": "The customer wants to send them back"}, True),
        ({"note": None}, True),
        ({"items": [2, 1]}, True),
        ({"items": [1, 3]}, False),
        ({"items": [1, 1]}, False),
        ({"order_id": "A-2"}, False),
        ({"note": "Return of order A-2"}, False),
        ({"express": True}, False),
    ],
)
def test_compare_arguments_write_ignores_only_wording_or_order(changes, expected):
    recorded = {"order_id": "A-1", "items": [1, 2], "note": "Return of order A-1"}
    assert bool(compare_arguments("return_items", recorded, recorded | changes, is_write=True)) == expected


@pytest.mark.parametrize(
    ("pattern", "command", "expected"),
    [
        ("kubectl get *", "kubectl get pods", True),
        (escape_patterns("rm -f *.log"), "rm *.log --force", True),
        (escape_patterns("rm -f *.log"), "rm -f data.db x.log", False),
    ],
)
def test_matches_call_wildcard_applies_unless_escaped(pattern, command, expected):
    assert (
        matches_call(Call(name="shell", arguments={"command": pattern}), ToolCall("shell", {"command": command}))
        == expected
    )
