"""Rendering untrusted content as HTML."""

import json
import re
from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.presentation.markup import ContentRenderer

GIVEN_NAME = "<PERSON_000000000001>"
FAMILY_NAME = "<PERSON_000000000002>"
UNRELATED_NAME = "<PERSON_000000000007>"
SYNTAX_FRAGMENTS = [
    *"<>\"'&`*|#\n[](){}:! \\",
    *("```", "|-|\n", "|:-:|\n", "1. ", "<img src=x>", "http://a.b", GIVEN_NAME, '{"a":'),
]
LAYOUT_TAGS = "p span b br hr pre small code em strong blockquote ul ol li table thead tbody tr th td h1 h2 h3 h4 h5 h6"


class LayoutOnlyValidator(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in LAYOUT_TAGS.split()
        assert {name for name, _ in attributes} <= {"class", "title", "start"}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(SYNTAX_FRAGMENTS), max_size=30).map("".join))
def test_renderer_arbitrary_text_produces_only_layout_tags(text):
    renderer = ContentRenderer()
    for html in (
        renderer.render_text(text),
        renderer.render_preview(text),
        renderer.render_markdown(text),
        renderer.render_json(text),
        renderer.render_excerpt(text),
        renderer.render_json({text: [text]}),
    ):
        LayoutOnlyValidator().feed(html)


def test_renderer_parts_of_full_name_share_one_color():
    renderer = ContentRenderer([f"I am {GIVEN_NAME} {FAMILY_NAME}."])
    html = renderer.render_markdown(f"**{GIVEN_NAME} {FAMILY_NAME}**, {FAMILY_NAME}, `{GIVEN_NAME}`, {UNRELATED_NAME}")
    full_name_hue, family_name_hue, given_name_hue, unrelated_hue = re.findall(r"hue\d+", html)
    assert full_name_hue == family_name_hue == given_name_hue != unrelated_hue


def test_renderer_contact_details_in_record_share_color_of_name():
    email, sender = "<EMAIL_ADDRESS_00000000000a>", "<EMAIL_ADDRESS_00000000000b>"
    record = {"name": {"first_name": GIVEN_NAME, "last_name": FAMILY_NAME}, "email": email, "sender": sender}
    html = ContentRenderer([json.dumps([record])]).render_text(f"{GIVEN_NAME} {FAMILY_NAME}: {email} {sender}")
    name_hue, email_hue, sender_hue = re.findall(r"hue\d+", html)
    assert name_hue == email_hue != sender_hue


def test_render_json_special_characters_round_trip():
    value = {'a "b"': ["<c>", {"d": "&amp; 日本"}]}
    assert json.loads(ContentRenderer().render_json(value).striptags()) == value


def test_render_text_invisible_characters_become_code_points():
    assert ContentRenderer().render_text("a\u202eb\U000e0041") == "a⟨U+202E⟩b⟨U+E0041⟩"
