"""How far a value that was found in code, configuration or a log is propagated."""

import json

import pytest

from tracesieve.redaction import Redactor

MANIFEST = "apiVersion: v1\nkind: ConfigMap\ndata:\n  PASSWD: {}\n  host: zorblax-db\n  image: zorblax/server\n"
LOG = "2024-05-01 10:00:00 INFO start\n2024-05-01 10:00:01 INFO open /srv/{}/data\n2024-05-01 10:00:02 INFO stop"


def redact_trace(*texts):
    return Redactor().redact_fields({"trace": [("", text) for text in texts]})["trace"]


def build_json_lines(*messages, **fields):
    return "\n".join(json.dumps({"time": "2024-05-01T10:00:00Z", **fields, "message": text}) for text in messages)


def test_password_that_names_a_service_is_replaced_only_under_its_label():
    (manifest,) = redact_trace(MANIFEST.format("zorblax"))
    assert "PASSWD: <SECRET_" in manifest
    assert manifest.count("zorblax") == 2


@pytest.mark.parametrize("password", ["quillfex", "k7Qm2xPv9"])
def test_other_password_in_configuration_is_propagated(password):
    assert password not in "".join(redact_trace(MANIFEST.format(password), f"I tried {password} twice"))


@pytest.mark.parametrize(
    ("source", "is_propagated"),
    [
        ("// Felix is slow here.\nstart();\nstop();", False),
        ("// Felix Okafor wrote this.\nstart();\nstop();", True),
        ('customer_name = "Felix"\nstart()\nstop()', True),
        ("Hi, this is Felix and the job fails.", True),
        ("Please ask Felix why this part fails:\nstart();\nstop();\nexit();", True),
    ],
)
def test_name_is_propagated_into_path_only_on_strong_evidence(source, is_propagated):
    redacted_source, log = redact_trace(source, LOG.format("felix"))
    assert "Felix" not in redacted_source
    assert ("felix" not in log) == is_propagated


def test_weak_name_in_code_is_propagated_to_prose():
    _, note = redact_trace('user = build("Will", "Felix")\nstart()\nstop()', "The export is in felix/reports.")
    assert "felix" not in note


def test_hints_keep_weak_value_as_identifier():
    redactor = Redactor()
    source = redactor.redact_groups({"trace": [("", 'username = "blorvik"\nstart()\nstop()')]})["trace"]
    note, code = "It ran as blorvik.", "import blorvik\nblorvik.run()\nstop()"
    scrub_value, _, _ = redactor.build_scrubber([source.hints, ""], [note, code])
    assert "blorvik" not in scrub_value("", note)
    assert scrub_value("", code) == code


def test_json_log_keeps_terms_and_replaces_personal_values():
    log = build_json_lines("this is stderr", "refund for priyanka", "Sent to Tendai Moyo", level="info", user="jdoe42")
    (redacted,) = redact_trace(log)
    assert "this is stderr" in redacted
    assert not any(value in redacted for value in ("priyanka", "Tendai", "Moyo", "jdoe42"))


def test_json_lines_of_transcript_are_read_as_prose():
    (redacted,) = redact_trace(build_json_lines("hi this is xiadani", "thanks", "bye", role="user", level="info"))
    assert "xiadani" not in redacted
