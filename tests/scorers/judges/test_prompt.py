import pytest

from tracesieve.scorers.judges.prompt import parse_verdicts


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('Let me see {a}.\n```json\n{"kind": {"reason": "one\ntwo", "verdict": "Fail"}}\n```', "fail"),
        ('It says {"kind": {"verdict": "pass"}}, but: {"kind": {"reason": "", "verdict": "fail"}}', "fail"),
        ('{"verdict": "pass", "reason": "half an emoji \\ud83d"}', "pass"),
        ('<think>{"kind": {"verdict": "pass"}}</think>I cannot tell.', None),
        ('{"kind": {"verdict": "mostly"}}', None),
        ("It passes.", None),
        ('{"a":' * 5000, None),
    ],
    ids=["fenced", "two-objects", "lone-surrogate", "think-block", "unknown-verdict", "no-json", "deep-nesting"],
)
def test_parse_verdicts_malformed_reply_gives_last_valid_verdict(reply, expected):
    criteria = parse_verdicts(reply, ["kind"])
    assert (criteria and criteria[0].verdict) == expected
    assert str(criteria).encode()


def test_parse_verdicts_missing_criterion_returns_none():
    assert parse_verdicts('{"a": {"reason": "", "verdict": "pass"}}', ["a", "b"]) is None
