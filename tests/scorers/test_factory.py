import json

import pytest

from tests.scorers.factories import (
    get_verdict,
    make_call,
    make_reply,
    make_run,
    make_scorers,
)
from tracesieve.schemas.config.judging import JudgingConfig
from tracesieve.scorers import ScorerConfigError, scorer
from tracesieve.scorers.checks import BUILT_IN_CHECKS

FORBID_REFUND = {"type": "forbidden_tools", "tools": ["refund"]}
EMAIL_PSEUDONYM = "<EMAIL_ADDRESS_0123456789ab>"


def redact_email(value):
    return json.loads(json.dumps(value).replace("kim@example.org", EMAIL_PSEUDONYM))


def get_version(spec, **options):
    return next(iter(make_scorers(spec, **options))).version


@pytest.mark.parametrize(
    ("spec", "location", "message"),
    [
        ({"type": "forbiden_tools"}, (1, "type"), "Did you mean 'forbidden_tools'?"),
        ({"type": "required_tools", "tool": ["a"]}, (1, "tool"), "Did you mean 'tools'?"),
        ({"type": "required_tools"}, (1, "tools"), "required"),
        ({"type": "required_tools", "tools": "a"}, (1, "tools"), "expected a list"),
        ({"type": "required_tools", "tools": [{"name": "a", "args": {}}]}, (1, "tools", 0, "args"), "arguments"),
        ({"type": "required_tools", "tools": ["a, b"]}, (1, "tools", 0), "one tool's name"),
        ({"type": "allowed_tools", "tools": ["^get_.*"]}, (1, "tools", 0), "glob"),
        ({"type": "loops", "service": "shop"}, (1, "service"), "under `filter`"),
        ({"type": "argument_values", "argument": "a", "same_as": "user.id"}, (1, "same_as"), "expected user_id"),
        ({"type": "required_facts", "facts": [{"Total": 15}]}, (1, "facts", 0), "colon"),
        (FORBID_REFUND, (1, "type"), "already named"),
        ({"type": "argument_values", "argument": "a"}, (1,), "one of these keys"),
        ({"type": "argument_values", "argument": "a", "matches": "("}, (1, "matches"), "regular expression"),
        ({"type": "structured_fields", "schema": {"type": "strng"}}, (1, "schema"), "JSON Schema"),
        ({"type": "required_facts", "facts": [""]}, (1, "facts", 0), "expected words"),
        ({"type": "no_such_module:check"}, (1, "type"), "cannot load"),
        ({"type": "json:loads"}, (1, "type"), "Decorate it"),
        ({"type": "judge"}, (1,), "needs `criteria`"),
        ({"type": "clarity"}, (1, "type"), "judging.model"),
        ({"type": "clarity", "severity": "critical"}, (1, "severity"), "never decides alone"),
        ({"type": "judge", "required_facts": ["a"] * 13}, (1,), "at most 12"),
    ],
)
def test_build_scorers_invalid_spec_reports_location_with_fix(spec, location, message):
    with pytest.raises(ScorerConfigError) as raised:
        make_scorers(FORBID_REFUND, spec, judging=JudgingConfig())
    assert raised.value.location == location
    assert message in str(raised.value)


def test_build_scorers_configured_scorer_is_added_to_defaults():
    names = {scorer.name for scorer in make_scorers(FORBID_REFUND, defaults=True)}
    assert {"forbidden_tools", "prompt_injection", "tool_errors"} <= names


def test_build_scorers_defaults_exclude_checks_with_required_options():
    assert {scorer.name for scorer in make_scorers(defaults=True)}.isdisjoint({"required_tools", "argument_values"})


def test_build_scorers_disabled_spec_removes_default():
    scorers = make_scorers({"type": "loops", "enabled": False}, defaults=True)
    assert "loops" not in {scorer.name for scorer in scorers}


def test_build_scorers_spec_with_default_name_replaces_default():
    scorers = make_scorers({"type": "latency", "severity": "high"}, defaults=True)
    assert [scorer.severity for scorer in scorers if scorer.name == "latency"] == ["high"]


def test_version_changed_severity_is_unchanged():
    assert get_version(FORBID_REFUND) == get_version(FORBID_REFUND | {"severity": "low"})


def test_version_changed_option_differs():
    assert get_version(FORBID_REFUND) != get_version(FORBID_REFUND | {"tools": ["other"]})


def test_version_changed_write_patterns_differs():
    assert get_version({"type": "loops"}) != get_version({"type": "loops"}, writes=["x"])


def test_version_changed_judge_model_differs():
    assert get_version({"type": "clarity", "model": "a"}) != get_version({"type": "clarity", "model": "b"})


@pytest.mark.parametrize(
    ("spec", "released_version"),
    [
        ({"type": "latency"}, "1"),
        ({"type": "loops"}, "2-a7b4bdd1"),
        ({"type": "forbidden_tools", "tools": ["refund"]}, "1-56e8e40b"),
        ({"type": "groundedness"}, "1-c3923565"),
        ({"type": "task_completion"}, "1-7b3a7329"),
        ({"type": "clarity", "model": "a"}, "1-dce7198e"),
        ({"type": "judge", "required_facts": ["a"], "unacceptable_claims": ["b"], "tone": "calm"}, "1-3535c67b"),
    ],
)
def test_version_released_config_matches_stored_scores(spec, released_version):
    assert get_version(spec, writes=["send_*"]) == released_version


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"type": "forbidden_tools", "tools": [{"name": "send", "arguments": {"to": "kim@example.org"}}]}, "fail"),
        ({"type": "required_tools", "tools": [{"name": "other", "arguments": {"to": "kim@example.org"}}]}, "fail"),
        ({"type": "forbidden_claims", "claims": ["wrote to kim@example.org"]}, "fail"),
        ({"type": "argument_values", "argument": "to", "one_of": ["kim@example.org"]}, "pass"),
    ],
)
def test_build_scorers_personal_literal_is_used_in_redacted_form(spec, expected):
    run = make_run(make_call("send", to=EMAIL_PSEUDONYM), make_reply(f"I wrote to {EMAIL_PSEUDONYM}."))
    (score,) = make_scorers(spec, redact=redact_email).run_checks(run)
    assert score.verdict == expected
    assert "kim@" not in str(score)


@pytest.mark.parametrize(("answer", "expected"), [("Yes", "pass"), ("Certainly", "fail"), ("", "not_applicable")])
def test_built_in_check_bool_or_none_is_converted_to_verdict(monkeypatch, answer, expected):
    @scorer
    def check_length(run, *, max_characters: int):
        return len(run.output) <= max_characters if run.output else None

    monkeypatch.setitem(BUILT_IN_CHECKS, "length", check_length)
    assert get_verdict("length", make_reply(answer), max_characters=3) == expected


@pytest.mark.parametrize("type_name", BUILT_IN_CHECKS)
def test_built_in_check_docstring_documents_every_option(type_name):
    definition = BUILT_IN_CHECKS[type_name]
    option_names = [field.alias for field in definition.options_model.model_fields.values()]
    assert [name for name in option_names if f" {name}: " not in definition.function.__doc__] == []
