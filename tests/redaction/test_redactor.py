import base64
import json
import pickle
import random
import string
import traceback

import pytest

from tracesieve.redaction import RedactionError, Redactor
from tracesieve.redaction.pipeline.scanner import Scanner
from tracesieve.redaction.recognizers.prefilters import expand_pattern
from tracesieve.redaction.recognizers.secrets import TOKEN_FORMATS_FILE
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
NOTE_FIELD = ("output", json.dumps({"text": "The parcel of blorvik is late. Item 6679515468, area 95154."}))
CUSTOMER_FIELD = ("result", '{"first_name": "Blorvik", "zip": "95154"}')


def extract_digests(text):
    return [match["digest"] for match in PSEUDONYM_PATTERN.finditer(text)]


def test_redact_name_in_separate_fields_gives_same_pseudonyms(redactor):
    given_name, surname = extract_digests(redactor.redact("I am Marguerite Okonkwo."))
    redacted = redactor.redact('{"first_name": "MARGUERITE", "last_name": "Okonkwo"}')
    assert extract_digests(redacted) == [given_name, surname]


def test_redact_surname_without_given_name_gives_same_pseudonym(redactor):
    _, surname = extract_digests(redactor.redact("I am Marguerite Okonkwo."))
    assert extract_digests(redactor.redact("Thanks, Ms. Okonkwo")) == [surname]


def test_redact_japanese_surname_without_given_name_gives_same_pseudonym(redactor):
    assert extract_digests(redactor.redact("山田様")) == extract_digests(redactor.redact("山田太郎と申します"))[:1]


@pytest.mark.parametrize(
    ("text", "equivalent_text"),
    [
        ("call +1 415-555-0134", "call (415) 555-0134"),
        ("born on March 3, 1991", '{"dob": "1991-03-03"}'),
        ("Kim@Example.org", "ｋｉｍ＠ｅｘａｍｐｌｅ．ｏｒｇ"),
        ("to DE89-3704-0044-0532-0130-00", '{"iban": "DE89370400440532013000"}'),
        ("4012 8888 8888 1881", "[4012888888881881]"),
    ],
)
def test_redact_value_in_two_formats_gives_same_pseudonym(redactor, text, equivalent_text):
    assert extract_digests(redactor.redact(text)) == extract_digests(redactor.redact(equivalent_text)) != []


def test_redact_with_different_key_gives_different_pseudonym(redactor):
    assert Redactor(key=b"another key entirely").redact("kim@example.org") != redactor.redact("kim@example.org")


def test_propagation_within_trace_redacts_other_fields(redactor):
    note, _ = redactor.redact_fields({"within": [NOTE_FIELD, CUSTOMER_FIELD]})["within"]
    assert PSEUDONYM_PATTERN.sub("X", note) == '{"text": "The parcel of X is late. Item 6679515468, area X."}'


def test_propagation_in_shared_batch_leaves_other_traces_unchanged(redactor):
    redacted = redactor.redact_fields({"source": [NOTE_FIELD, CUSTOMER_FIELD], "unrelated": [NOTE_FIELD]})
    assert redacted["unrelated"] == [NOTE_FIELD[1]]


def test_propagation_in_later_request_redacts_earlier_values(redactor):
    note, _ = redactor.redact_fields({"continued": [NOTE_FIELD, CUSTOMER_FIELD]})["continued"]
    assert redactor.redact_fields({"continued": [NOTE_FIELD]})["continued"] == [note]


def test_propagation_in_long_text_redacts_value_that_follows_known_name(redactor):
    lines = ["the shelf was restocked and the count matched the list"] * 20
    note = "\n".join([*lines, "Ask for blorvik, 60614, today", *lines])
    assert "60614" in redactor.redact(note)
    assert "60614" not in redactor.redact_fields({"": [("note", note), CUSTOMER_FIELD]})[""][0]


def test_propagation_with_disabled_type_keeps_its_values_whole():
    redactor = Redactor(RedactionConfig(types={"EMAIL_ADDRESS": False}))
    note = redactor.redact_fields({"": [("note", "blorvik wrote from blorvik@example.org"), CUSTOMER_FIELD]})[""][0]
    assert PSEUDONYM_PATTERN.sub("NAME", note) == "NAME wrote from blorvik@example.org"


def test_expand_pattern_nested_choices_lists_every_string():
    assert expand_pattern("cv[vc]2?|p(?:in|ass(?:wd)?)") == {"cvv", "cvc", "cvv2", "cvc2", "pin", "pass", "passwd"}


@pytest.mark.parametrize(
    "record", ["- name: DB_PASSWORD\n  value: sunshine", "BEGIN:VCARD\nNICKNAME:sunshine\nEND:VCARD"]
)
def test_redact_multiline_record_in_long_text_replaces_its_value(redactor, record):
    paragraph = "The deployment failed again this morning, and nobody on the team knows the reason for it.\n"
    assert "sunshine" not in redactor.redact(f"{paragraph * 2}{record}\n{paragraph}")


def test_redact_multiline_address_in_long_text_replaces_every_line(redactor):
    filler = "Thank you for waiting while the warehouse looked into the matter of the parcel.\n\n" * 3
    redacted = redactor.redact(f"{filler}Ship to:\n742 Larkspur Lane\nSuite 40\nSilverton\n97381\n\n{filler}")
    assert PSEUDONYM_PATTERN.sub("X", redacted) == f"{filler}Ship to:\nX\nX\nX\nX\n\n{filler}"


@pytest.mark.parametrize(
    "image",
    [PNG, base64.b64encode(PNG).decode(), f"data:image/png;base64,{base64.b64encode(PNG).decode()}"],
    ids=["bytes", "base64", "data URL"],
)
def test_redact_value_inline_media_becomes_summary(redactor, image):
    redacted = redactor.redact_value(image)
    assert redacted == redactor.redact_value(PNG)
    assert PSEUDONYM_PATTERN.sub(r"\g<type>", redacted) == "[image/png, 264 bytes, MEDIA]"


def test_redact_fields_with_non_string_values_replaces_only_personal_ones(redactor):
    fields = [
        ("customer.phone", 4155550134),
        ("body", b"to kim@example.org"),
        ("tokens", 4155550134),
        ("delta", -3),
        ("http.request.header.authorization", ["Basic a2ltOmh1bnRlcjI="]),
    ]
    redacted = PSEUDONYM_PATTERN.sub(r"\g<type>", json.dumps(redactor.redact_fields({"": fields})[""]))
    assert json.loads(redacted) == ["PHONE_NUMBER", "to EMAIL_ADDRESS", 4155550134, -3, ["SECRET"]]


@pytest.mark.parametrize("unit", ["1", "@", '"', '\\"', "a@", "1 ", "[", '{"a":', "%41", "a,b\n"])
def test_redact_long_repetitive_text_finds_final_value(redactor, unit):
    """At this size, quadratic running time would exceed the test timeout."""
    assert "planted" not in redactor.redact(unit * (200_000 // len(unit)) + " kim.planted@example.org")


def test_redact_internal_error_omits_text_from_traceback(redactor, monkeypatch):
    def raise_with_inputs(self, inputs):
        raise ValueError(list(inputs))

    monkeypatch.setattr(Scanner, "scan_inputs", raise_with_inputs)
    text = "kim.planted@example.org"
    with pytest.raises(RedactionError) as error_info:
        redactor.redact(text)
    assert "planted" not in "".join(traceback.format_exception(error_info.value))


def test_add_known_values_from_pickled_copy_replaces_them_in_same_trace(redactor):
    copy = pickle.loads(pickle.dumps(redactor))
    (pseudonym,) = copy.redact_fields({"shared": [("passport_number", "K7310442")]})["shared"]

    redactor.add_known_values(copy.get_known_values(["shared", "unknown"]))

    fields = [("", "see K7310442")]
    assert redactor.redact_fields({"shared": fields, "other": fields}) == {
        "shared": [f"see {pseudonym}"],
        "other": ["see K7310442"],
    }


def test_find_token_of_each_catalogued_format_reports_whole_token(redactor):
    rng = random.Random(0)
    for prefix, (min_length, _) in json.loads(TOKEN_FORMATS_FILE.read_bytes()).items():
        token = prefix + "".join(rng.choices(string.ascii_letters + string.digits, k=min_length - len(prefix)))
        assert [finding[:3] for finding in redactor.find(f"use {token} now")] == [(4, 4 + len(token), "SECRET")], token


@pytest.mark.parametrize(
    ("source", "is_kept"), [('username = "blorvik"\nstart()\nstop()', True), ('{"username": "blorvik"}', False)]
)
def test_propagation_keeps_identifier_only_if_value_was_found_in_code(source, is_kept):
    fields = [("input", source), ("note", "It ran as blorvik."), ("output", "import blorvik\nblorvik.run()\nstop()")]
    _, note, code = Redactor().redact_fields({"trace": fields})["trace"]
    assert "blorvik" not in note
    assert ("blorvik" in code) == is_kept


def test_redact_title_in_keyed_name_is_not_propagated():
    text = Redactor(key=b"key").redact('{"full_name": "Mrs Odalys Brennecke MD", "note": "Write Mrs or MD here."}')
    assert "Brennecke" not in text
    assert "Write Mrs or MD here." in text


def test_redact_ordinary_word_that_starts_cell_is_kept():
    table = "id,total,note\n1,17.50,Job speak continue should alone.\n2,4.50,Young according to the invoice.\n"
    assert Redactor(key=b"key").redact(table) == table
