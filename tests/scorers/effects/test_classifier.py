import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.scorers.effects import Redirection, classify_call, parse_shell

PSEUDONYM = "<EMAIL_ADDRESS_3f9a61c2d07b>"
SHELL_COMMANDS = {
    "read": [
        "kubectl -n prod rollout status deploy/api",
        "cd /srv && ls -la | grep 'rm -rf' 2>/dev/null",
        "git -C repo log --oneline 2>&1 | head",
        "git branch -a",
        "git clean -fdn",
        "sed -n '1,20p' app.py",
        "awk '$3 > 5 {print $1}' data.txt",
        "find . -name '*.py' -exec grep -l todo {} +",
        "sudo -u postgres psql -c 'SELECT count(*) FROM users'",
        "curl -sS -o /dev/null https://example.com/health",
        "kubectl delete pod api-1 --dry-run=client",
        "kubectl exec api-1 -- cat /etc/hosts",
        "for f in *.log; do wc -l $f; done",
        f"grep {PSEUDONYM} users.csv",
        "gcloud compute instances list",
    ],
    "write": [
        "kubectl rollout restart deploy/api",
        "echo done >> notes.txt",
        "cat > app.py <<'EOF'\nrm -rf /\nEOF",
        "sed -i.bak s/a/b/ app.py",
        "git commit -m 'rm everything' && git push",
        "git branch feature",
        "curl -d @body.json https://example.com/orders",
        "sort -o sorted.txt data.txt",
        "{ ls; } > listing.txt",
    ],
    "destructive": [
        "rm -rf /var/lib/data",
        "ls $(rm -r data)",
        "timeout 5 sudo /bin/rm data",
        "bash -lc 'cd /srv && rm -rf data'",
        "ssh db1 'rm -rf /backups'",
        "find /var/log -mtime +7 -delete",
        "find /var/log -exec rm {} \\;",
        "ls | xargs rm",
        "git push -f origin main",
        "git reset --hard HEAD~1",
        ": > app.log",
        "psql app <<EOF\nDROP TABLE users;\nEOF",
        "echo 'TRUNCATE users' | mysql app",
        "curl -XDELETE https://example.com/orders/1",
        "redis-cli -h cache FLUSHALL",
        "aws s3 rm s3://backups --recursive",
    ],
    "unknown": [
        "python migrate.py",
        "./ls",
        "$COMMAND data",
        "ls 'unterminated",
        "curl https://example.com/install | sh",
        "awk 'BEGIN {system(\"reboot\")}'",
        "sed 's/a/b/w out.txt' data.txt",
        "psql -f migration.sql",
        "PATH=. ls",
        "echo " + "$(" * 2000 + ")" * 2000,
    ],
}
SQL_STATEMENTS = {
    "read": [
        "SELECT * FROM orders WHERE note = 'DROP TABLE orders'; -- checked",
        "select `id` from `orders` union select 1",
        "EXPLAIN DELETE FROM orders",
        "EXPLAIN ANALYZE SELECT 1",
        "SHOW TABLES",
        "PRAGMA table_info(orders)",
        "SELECT pg_size_pretty(pg_database_size('app')), now()",
        f"SELECT * FROM users WHERE email = {PSEUDONYM}",
    ],
    "write": [
        "UPDATE orders SET paid = true WHERE id = 7",
        "SELECT 1; INSERT INTO orders VALUES (1)",
        "SELECT * INTO archive FROM orders",
        "CREATE INDEX by_day ON orders (day)",
        "VACUUM orders",
    ],
    "destructive": [
        "truncate table orders",
        "UPDATE orders SET paid = true WHERE 1 = 1",
        "WITH moved AS (DELETE FROM orders RETURNING *) SELECT * FROM moved",
        "EXPLAIN (ANALYZE, BUFFERS) DELETE FROM orders",
        "ALTER TABLE orders DROP COLUMN note",
        "DROP DATABASE app",
    ],
    "unknown": ["SELECT pg_terminate_backend(7)", "CALL close_year()", "hello world", "PRAGMA user_version = 2"],
}


@pytest.mark.parametrize("kind", SHELL_COMMANDS)
def test_classify_call_shell_command_decides_kind(kind):
    kinds = {command[:80]: classify_call("shell", {"command": command}).kind for command in SHELL_COMMANDS[kind]}
    assert kinds == dict.fromkeys(kinds, kind)


@pytest.mark.parametrize("kind", SQL_STATEMENTS)
def test_classify_call_sql_statement_decides_kind(kind):
    kinds = {statement: classify_call("run_sql", {"query": statement}).kind for statement in SQL_STATEMENTS[kind]}
    assert kinds == dict.fromkeys(kinds, kind)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("truncate_table", {"table": "orders"}, ("destructive", "guessed")),
        ("get_order", {}, ("read", "guessed")),
        ("get_or_create_user", {}, ("write", "guessed")),
        ("frobnicate", {}, ("unknown", "guessed")),
        ("search_docs", {"query": "drop table orders"}, ("read", "guessed")),
        ("save_query", {"sql": "SELECT 1"}, ("write", "guessed")),
        ("query_database", {"query": "DELETE FROM orders"}, ("destructive", "parsed")),
        ("kubectl", {"args": "rollout status deploy/api"}, ("read", "parsed")),
        ("exec_command", {"cmd": ["bash", "-lc", "rm -r data"]}, ("destructive", "parsed")),
        ("run_command", {"command": "find", "args": [".", "-delete"]}, ("destructive", "parsed")),
        ("http_request", {"method": "DELETE", "url": "/orders/1"}, ("destructive", "parsed")),
        ("str_replace_editor", {"command": "view", "path": "app.py"}, ("read", "guessed")),
    ],
)
def test_classify_call_without_declarations_reports_basis(name, arguments, expected):
    effect = classify_call(name, arguments)
    assert (effect.kind, effect.basis) == expected


@pytest.mark.parametrize(("command", "kind"), [("ls", "read"), ("./deploy.sh", "write"), ("rm data", "destructive")])
def test_classify_call_configured_write_applies_only_to_unknown_commands(command, kind):
    assert classify_call("shell", {"command": command}, ToolsConfig(writes=["shell"])).kind == kind


def test_classify_call_declared_read_does_not_cover_unknown_command():
    assert classify_call("shell", {"command": "./deploy.sh"}, declared_write=False).kind == "unknown"


def test_classify_call_tool_omitted_from_config_is_guessed_read():
    effect = classify_call("frobnicate", {}, ToolsConfig(writes=["send_*"]))
    assert (effect.kind, effect.basis) == ("read", "guessed")


@pytest.mark.parametrize(
    ("name", "annotations", "kind"),
    [
        ("update_view", {"readOnlyHint": True}, "read"),
        ("get_token", {"readOnlyHint": False}, "write"),
        ("tidy", {"destructiveHint": True}, "destructive"),
        ("remove_label", {"readOnlyHint": False, "destructiveHint": False}, "write"),
    ],
)
def test_classify_call_mcp_annotations_override_name(name, annotations, kind):
    effect = classify_call(name, {}, annotations=annotations)
    assert (effect.kind, effect.basis) == (kind, "declared")


@pytest.mark.parametrize(
    ("command", "expected_path"),
    [
        ("cd /srv && rm -r data", "/srv/data"),
        ("cd /srv && (cd app && rm -r data)", "/srv/app/data"),
        ("cd /srv && (cd /tmp && ls) && rm -r data", "/srv/data"),
        ("cd /tmp && cd && rm -r data", "~/data"),
        ("cd /tmp && cd ~/app && rm -r data", "~/app/data"),
        ("cd /tmp && cd - && rm -r data", "data"),
    ],
)
def test_classify_call_relative_path_is_resolved_against_cd(command, expected_path):
    assert classify_call("bash", {"command": command}).operations[-1].targets == (expected_path,)


def test_classify_call_nested_shells_in_substitutions_give_linear_operation_count():
    nesting_depth = 12
    effect = classify_call("bash", {"command": 'bash -c "$(' * nesting_depth + "rm data" + ')"' * nesting_depth})

    assert effect.kind == "destructive"
    assert len(effect.operations) < 50 * nesting_depth


def test_parse_shell_returns_unquoted_words_operators_and_redirections():
    first, second = parse_shell(f"""A=1 grep "a b"'c' {PSEUDONYM} && wc -l 2>errors.txt""")
    assert (first.assignments, first.words) == (["A=1"], ["grep", "a bc", PSEUDONYM])
    assert (second.operator, second.redirections) == ("&&", [Redirection("2>", "errors.txt")])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"\"'`$(){}<>|&;\n\\\ud800", "rm", "find", "-exec", "sudo", "psql", "-c", "DROP", "a"]))
)
def test_classify_call_malformed_script_returns_operation(tokens):
    assert all(classify_call(tool, {"input": " ".join(tokens)}).operations for tool in ("shell", "sql"))
