import time

import pytest

from tracesieve.collector.evaluation.issues.templates import build_error_template
from tracesieve.schemas.run import ToolCall


def get_template(result, **arguments):
    return build_error_template(ToolCall("tool", arguments, result, error=True))


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("Error: order #W123 not found", "order … not found"),
        ("Timed out after 3021.5ms calling https://api.example.com/v1?id=7", "Timed out after … calling …"),
        ("ENOENT: no such file or directory, open '/srv/a b.txt'", "ENOENT: no such file or directory, open …"),
        ("Can't reach <PERSON_0123456789ab> <PERSON_ba9876543210>, it's late", "Can't reach …, it's late"),
        ('{"error": {"code": 429, "message": "Slow down"}, "request": "r-1"}', "HTTP 429 Slow down"),
        ('{"exit_code": 1, "stdout": "building\\nfatal: bad object 9f2c1ab\\ndone"}', "fatal: bad object …"),
        ("HTTP 503: upstream 10.0.0.7 unavailable", "HTTP 503: upstream … unavailable"),
        ("Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'sku'", "KeyError: …"),
        ("エラー: 注文A-1029が見つかりません", "注文…が見つかりません"),
        ("balance 450 is too low", "balance … is too low"),
    ],
)
def test_build_error_template_masks_variable_parts(result, expected):
    assert get_template(result) == expected


TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3\n    load({"a": 1})\n'


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("Error code: 400 - {'error': {'message': 'Over quota', 'param': None}}", "Error code: 400 - Over quota"),
        ('HTTP 422:\n{\n "detail": [{"msg": "field required"}]\n}', "HTTP 422: field required"),
        ('[{"type": "text", "text": "Error: disk full"}]', "disk full"),
        ('{"Error": {"Code": "NoSuchKey", "Message": "No such key."}}', "No such key"),
        ('{"error": "disk full", "path": "/sr', "disk full , path : …"),
        ('{"error": "Upstream said {\\"message\\": \\"locked\\"}"}', "Upstream said locked"),
        ("Error: ValueError('invalid date')\n Please fix your mistakes.", "ValueError: invalid date"),
        ("KeyError('sku')", "KeyError(…)"),
        ("An error occurred while running the tool. Please try again. Error: division by zero", "division by zero"),
        (TRACEBACK + "db.errors.UndefinedTable: no table\n(Background: https://a.example)", "UndefinedTable: no table"),
        (TRACEBACK + "KeyError: 1\n\n" + TRACEBACK + "OSError: disk full\nExit code: 1", "OSError: disk full"),
        (TRACEBACK + "requests.exceptions.HTTPError: 404 Client Error", "HTTPError: 404 Client Error"),
        (TRACEBACK + "api.QuotaError: {'message': 'Over quota'}\nExit code: 1", "QuotaError: Over quota"),
        ("java.lang.NullPointerException\n\tat a.B.c(B.java:1)", "NullPointerException"),
        ("a.JobException: failed\n\tat a.B.c\nCaused by: java.io.IOException: closed", "IOException: closed"),
        ("a.JobException: task 3 failed: java.lang.OutOfMemoryError: heap space", "OutOfMemoryError: heap space"),
        ("a.js:3\n  throw new Error(text)\n\nTypeError: not a function\n  at f (a.js:3)", "TypeError: not a function"),
        ("Command failed with exit code 1\nnpm ERR! code ERESOLVE", "npm ERR! code ERESOLVE"),
        ("Command failed with exit code 1\nbuilding", "Command failed with exit code …"),
    ],
)
def test_build_error_template_wrapped_error_keeps_its_message(result, expected):
    assert get_template(result) == expected


def test_build_error_template_masks_argument_values():
    assert get_template("Blue Widget is sold out", items=[{"name": "Blue Widget"}]) == "… is sold out"


@pytest.mark.parametrize("unit", ["a", "'", "{", "[,", "a.", "1 ", '{"error":'])
def test_build_error_template_large_input_has_bounded_cost(unit):
    start_seconds = time.thread_time()
    assert len(get_template(unit * 1_000_000)) <= 200
    assert time.thread_time() - start_seconds < 1
