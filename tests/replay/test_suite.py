import pytest

from tests.replay.factories import write_fixture
from tracesieve.common.errors import UserError
from tracesieve.replay.suite import build_harness, load_suite

INVALID_REGEX_ARGUMENTS = "{to: {pattern: '('}}"
INVALID_REGEX_CALL = f"{{name: send, arguments: {INVALID_REGEX_ARGUMENTS}}}"
YAML_HEADER = "format: 1\nid: a\ninput:\n  messages: [{role: user, content: Hi}]\n"


@pytest.fixture
def core_fixture_path(tmp_path):
    """Create a suite in `tmp_path` with the core task `old` in a subdirectory and the discovery task `new`."""
    path = write_fixture(tmp_path / "orders", id="old")
    (tmp_path / "suite.yaml").write_text("measures: Orders")
    suite = load_suite(tmp_path)
    suite.write_core_lock({"old": suite.entries["old"].harness.fixture.content_hash})
    write_fixture(tmp_path, id="new")
    return path


@pytest.mark.parametrize(
    ("yaml_body", "expected_message"),
    [
        ("forbid:\n  cals: [x]\n", "a.yaml, line 6, forbid.cals: unknown key. Did you mean 'calls'?"),
        ("forbid:\n  calls: x\n", "a.yaml, line 6, forbid.calls: expected a list"),
        ("scorers:\n  - type: loop\n", "a.yaml, line 6, scorers[0].type: unknown scorer 'loop'. Did you mean 'loops'?"),
        ("world:\n  now: tomorrow\n", "a.yaml, line 6, world.now: write the time as"),
        ("family: x\n", "the fixture asserts nothing"),
        ("expect:\n  state: {a: 1}\n", "a.yaml, line 6, expect.state: nothing can change the state"),
        (
            "risk: money\nscorers: [{type: clarity}]\n",
            "line 5, risk: a judge cannot be the only scorer of a money task",
        ),
        (f"expect:\n  writes: [{INVALID_REGEX_CALL}]\n", "line 6, expect.writes[0]: not a valid RE2"),
        (f"faults: [{{kind: error, call: {INVALID_REGEX_CALL}}}]\n", "line 5, faults[0].call: not a valid RE2"),
        (
            f"world:\n  tools: [{{name: get, responses: [{{pattern: {INVALID_REGEX_ARGUMENTS}}}]}}]\n",
            "line 6, world.tools[0].responses[0].pattern: not a valid RE2",
        ),
        ("forbid:\n\tcalls: [x]\n", "a.yaml, line 6: not valid YAML"),
    ],
)
def test_build_harness_invalid_fixture_reports_source_location(yaml_body, expected_message):
    with pytest.raises(UserError) as exception_info:
        build_harness((YAML_HEADER + yaml_body).encode(), "a.yaml")
    assert expected_message in str(exception_info.value)


def test_load_suite_unfrozen_fixture_is_in_discovery(tmp_path, core_fixture_path):
    tiers = {task_id: entry.tier for task_id, entry in load_suite(tmp_path).entries.items()}
    assert tiers == {"old": "core", "new": "discovery"}


def test_load_suite_single_file_keeps_its_tier(core_fixture_path):
    assert load_suite(core_fixture_path).entries["old"].tier == "core"


def test_load_suite_changed_core_task_is_rejected(tmp_path, core_fixture_path):
    write_fixture(core_fixture_path.parent, id="old", pass_rate=0.5)
    with pytest.raises(UserError, match="has changed since it was frozen"):
        load_suite(tmp_path)


def test_load_suite_deleted_core_task_is_rejected(tmp_path, core_fixture_path):
    core_fixture_path.unlink()
    with pytest.raises(UserError, match="the core task 'old' is missing"):
        load_suite(tmp_path)


def test_load_suite_empty_directory_is_rejected(tmp_path):
    with pytest.raises(UserError, match="holds no fixture"):
        load_suite(tmp_path)


def test_load_suite_duplicate_id_is_rejected(tmp_path):
    (tmp_path / "copy.yml").write_bytes(write_fixture(tmp_path).read_bytes())
    with pytest.raises(UserError, match="has the same id"):
        load_suite(tmp_path)


def test_load_suite_parent_of_single_suite_loads_that_suite(tmp_path):
    write_fixture(tmp_path / "orders")
    (tmp_path / "orders" / "suite.yaml").write_text("quarantine: {task: It is flaky.}")
    suite = load_suite(tmp_path)
    assert (suite.name, suite.entries["task"].quarantine_reason) == ("orders", "It is flaky.")
