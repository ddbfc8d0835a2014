import pytest

from tracesieve.common.errors import UserError
from tracesieve.common.yaml_loader import parse_yaml
from tracesieve.common.yaml_parser import parse_document
from tracesieve.schemas.config import Config

VALID_YAML = "tools:\n  writes: [更新_*, no, 2027-01-05]\n"


@pytest.mark.parametrize(
    "content",
    [
        VALID_YAML.encode("utf-8-sig"),
        VALID_YAML.encode("utf-16"),
        VALID_YAML.replace("\n", "\r\n").encode(),
        f"---\n{VALID_YAML}---".encode(),
    ],
)
def test_parse_yaml_accepts_editor_encodings(content):
    assert parse_yaml(content, Config, "c.yaml").tools.writes == ["更新_*", "no", "2027-01-05"]


def test_parse_yaml_empty_file_or_section_gives_defaults():
    assert parse_yaml(b"# nothing\n", Config, "c.yaml") == Config()
    assert parse_yaml(b"scorers:\n  # - type: latency\nlimits:\n", Config, "c.yaml") == Config()


def test_parse_yaml_key_without_value_is_omitted():
    assert parse_yaml(b"tools:\n  writes:\nredaction:\n  enabled:\n", Config, "c.yaml") == Config()


def test_parse_yaml_keeps_source_text_of_strings():
    content = "tools: {writes: [19.90, 02134,\u00a0send, '\u00a0quoted']}\nsampling: {judge: 0.50}".encode()
    config = parse_yaml(content, Config, "c.yaml")
    assert (config.tools.writes, config.sampling.judge) == (["19.90", "02134", "send", "\u00a0quoted"], 0.5)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"limits:\n  reqest_mb: 3", "c.yaml, line 2, limits.reqest_mb: unknown key. Did you mean 'request_mb'?"),
        (b"tools:\n\twrites: []", "Indent with spaces"),
        (b"tools: {}\ntools: {}", 'line 2: not valid YAML: found duplicate key "tools"'),
        (b"scorers:\n  - name: x", "line 2, scorers[0].type: this key is required"),
        (b"a: &a [*a]", "expands to more than"),
        (b"a: " + b"[" * 100_000, "nested too deeply"),
        ("tools: {writes: [é]}".encode("cp1252"), "UTF-8"),
        ("tools:\u00a0{}\nscorers: []".encode(), "no-break spaces"),
        ("tools:\n\u00a0\u00a0writes: []".encode(), "no-break spaces"),
        (b"```yaml\ntools: {}\n```", "Markdown fence"),
        (b"tols:", "Did you mean 'tools'?"),
        (b"tools: {writes: [*_order]}", "put quotes around"),
        (b"judging:\n  model: note: this", "put quotes around"),
    ],
    ids=range(13),
)
def test_parse_yaml_error_names_location_with_cause(content, expected):
    with pytest.raises(UserError) as error:
        parse_yaml(content, Config, "c.yaml")
    assert expected in str(error.value)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("{base_url: http://h:1/v1}", {"base_url": "http://h:1/v1"}),
        ("[my_module:check, why?, https://h/a?b=c, 10:30]", ["my_module:check", "why?", "https://h/a?b=c", "10:30"]),
        (
            "[1_000, 0x1f, 0o17, -3, 1e3, .5, 007, on, ~, True]",
            [1000, 31, 15, -3, 1000.0, 0.5, "007", "on", None, True],
        ),
        ("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}),
    ],
)
def test_parse_document_follows_yaml_1_2(content, expected):
    assert parse_document(content.encode(), "c.yaml") == expected
