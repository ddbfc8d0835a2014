import pytest
from presidio_analyzer import Pattern, PatternRecognizer

from tracesieve.common.errors import UserError
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

BADGE_RECOGNIZER = PatternRecognizer("BADGE", patterns=[Pattern("badge", r"\bB-\d{4}\b", 0.6)])


def redact_to_types(text, **config):
    """Redact `text` with `config`, and replace each pseudonym with its type."""
    return PSEUDONYM_PATTERN.sub(r"\g<type>", Redactor(RedactionConfig.model_validate(config)).redact(text))


@pytest.mark.parametrize(
    ("config", "text", "expected"),
    [
        ({"types": {"IP_ADDRESS": False}}, "Kim Jones at 8.8.4.4", "PERSON PERSON at 8.8.4.4"),
        ({"types": {"PERSON": False}}, "Kim Jones, k@example.org", "Kim Jones, EMAIL_ADDRESS"),
        ({"types": {"CRYPTO": True}}, "to 16Yeky6GMjeNkAiNcBY7ZhrLoMSgg1BoyZ", "to CRYPTO"),
        ({"keep_values": ["help@shop.example"]}, "Help@shop.example k@shop.example", "Help@shop.example EMAIL_ADDRESS"),
        ({"drop_values": ["Project Kite"]}, "about project kite.", "about DROPPED."),
        ({"keep_keys": ["store_*"]}, '{"store_email": "a@b.org"}', '{"store_email": "a@b.org"}'),
        ({"drop_keys": ["notes"]}, '{"notes": {"a": ["asthma", 3]}}', '{"notes": {"a": ["DROPPED", "DROPPED"]}}'),
        ({"drop_keys": ["notes"], "drop_values": ["kite"]}, '{"notes": "kite flu"}', '{"notes": "DROPPED DROPPED"}'),
        ({"patterns": [{"type": "STAFF", "regex": r"E(?P<value>\d{5})"}]}, "ask E12345", "ask ESTAFF"),
        ({"recognizers": [f"{__name__}:BADGE_RECOGNIZER"]}, "badge B-1234", "badge BADGE"),
        ({"enabled": False}, "k@example.org", "k@example.org"),
    ],
)
def test_redact_with_setting_gives_expected_output(config, text, expected):
    assert redact_to_types(text, **config) == expected


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"types": {"EMAIL": False}}, "there is no type EMAIL; the types are .*EMAIL_ADDRESS"),
        ({"recognizers": ["no_such_module:thing"]}, "cannot load no_such_module:thing"),
        ({"recognizers": ["builtins:dict"]}, "not a Presidio EntityRecognizer"),
        ({"model": "./no-such-directory"}, "there is no directory ./no-such-directory"),
    ],
)
def test_redactor_with_invalid_setting_raises_user_error(config, message):
    with pytest.raises(UserError, match=message):
        redact_to_types("", **config)
