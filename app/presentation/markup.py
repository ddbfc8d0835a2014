"""Renders untrusted trace content as HTML. Content is escaped first, and its pseudonyms then become colored chips."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec
from markupsafe import Markup, escape

from tracesieve.common.json_encoding import encode_as_text, encode_json
from tracesieve.common.text import KANA_PATTERN, escape_control_characters
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

HUE_COUNT = 24  # base.css defines the classes hue0 to hue23.
MAX_MARKDOWN_LENGTH = 20_000
MAX_DISPLAYED_LENGTH = 200_000
MAX_EXCERPT_LENGTH = 300
MAX_EXCERPT_VALUE_LENGTH = 240
MAX_EXCERPT_KEY_COUNT = 8
MAX_PERSON_RECORD_DEPTH = 4
LANGUAGE_DETECTION_LENGTH = 2000

_CHIP_LABELS = {
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
    "USER_ID": "user",
    "CREDIT_CARD": "card",
    "CARD_DIGITS": "card",
    "DATE_OF_BIRTH": "birth date",
    "ZIP_CODE": "postcode",
    "LOCATION": "address",
    "IBAN_CODE": "IBAN",
    "US_SSN": "SSN",
    "IP_ADDRESS": "IP",
}
_COLORED_ENTITY_TYPES = {"PERSON", "USER_ID", "EMAIL_ADDRESS", "PHONE_NUMBER"}
_NAME_PSEUDONYM = "<PERSON_[0-9a-f]{12}>"
# Consecutive name pseudonyms, or a given name that is followed by a JSON field for the family name.
_FULL_NAME_PATTERN = re.compile(
    rf'{_NAME_PSEUDONYM}(?:(?:[ \u3000]?|", ?"(?i:last_?name|family_?name|surname)": ?"){_NAME_PSEUDONYM})+'
)
_NAME_KEY_PATTERN = re.compile("(?i)(?:full|first|last|given|family)?_?name")
_CONTACT_KEY_PATTERN = re.compile("(?i)e?mail(?:_?address)?|phone(?:_?number)?|user_?id")
# After HTML escaping: a name of up to five pseudonyms, or any single pseudonym.
_ESCAPED_PSEUDONYM_PATTERN = re.compile(
    r"&lt;PERSON_[0-9a-f]{12}&gt;(?:[ \u3000]?&lt;PERSON_[0-9a-f]{12}&gt;){0,4}"
    r"|&lt;[A-Z][A-Z0-9_]{0,63}_[0-9a-f]{12}&gt;"
)
_MARKDOWN_SYNTAX_PATTERN = re.compile(r"[*`|#]|^[ \t]*(?:[-+>]|\d+[.)]) ", re.MULTILINE)
_MARKDOWN_EMPHASIS_PATTERN = re.compile(r"\*\*|^#+ ", re.MULTILINE)
_ESCAPED_JSON_KEY_PATTERN = re.compile(r"^( *)(&#34;.*?&#34;):", re.MULTILINE)
_TRUNCATED_PSEUDONYM_PATTERN = re.compile(r"<\w*$")


class ContentRenderer:
    """Renders trace content as safe HTML.

    A person's color is derived from their full name. Each part of the name, and the contact details in the same JSON
    record, share that color.

    Args:
        texts: The texts in which to look for full names and person records.
    """

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._color_keys_by_digest: dict[str, int] = {}
        for text in texts:
            for full_name in _FULL_NAME_PATTERN.findall(text):
                self._assign_color(full_name, full_name)
            if "<PERSON_" in text and len(text) <= MAX_DISPLAYED_LENGTH:
                for name, contact_details in _find_person_records(_parse_if_json(text)):
                    self._assign_color(name + contact_details, name)

    def render_text(self, value: Any) -> Markup:
        """Render a value as plain text. None becomes the empty string."""
        return self._add_chips(escape(_truncate_text("" if value is None else str(value))))

    def render_preview(self, text: str | None) -> Markup:
        """Render text on one line, without Markdown's bold and heading syntax."""
        return self.render_text(" ".join(_MARKDOWN_EMPHASIS_PATTERN.sub("", text or "").split()))

    def render_markdown(self, text: str) -> Markup:
        """Render Markdown's layout. Text that is very long or has no Markdown syntax becomes one paragraph."""
        if len(text) > MAX_MARKDOWN_LENGTH or not _MARKDOWN_SYNTAX_PATTERN.search(text):
            return Markup('<p class="pre-wrap">{}</p>').format(self.render_text(text))
        return self._add_chips(_get_markdown_parser().render(escape_control_characters(text)))

    def render_json(self, value: Any) -> Markup:
        """Render a value, or a string that contains JSON, as indented JSON. Any other string is plain text."""
        value = _parse_if_json(value)
        if isinstance(value, str):
            return self.render_text(value)
        indented_json = msgspec.json.format(encode_json(value), indent=2).decode()
        html = str(escape(_truncate_text(indented_json)))
        return self._add_chips(_ESCAPED_JSON_KEY_PATTERN.sub(r'\1<span class="json-key">\2</span>:', html))

    def render_excerpt(self, value: Any) -> Markup:
        """Render the beginning of a value on one line."""
        value = _parse_if_json(value)
        if isinstance(value, dict):
            entries = list(value.items())[:MAX_EXCERPT_KEY_COUNT]
            text = ", ".join(f"{key}: {encode_as_text(item)[:MAX_EXCERPT_VALUE_LENGTH]}" for key, item in entries)
        else:
            text = encode_as_text(value)
        excerpt = _TRUNCATED_PSEUDONYM_PATTERN.sub("", text[:MAX_EXCERPT_LENGTH])
        return self.render_text(" ".join(excerpt.split()))

    def _assign_color(self, pseudonyms: str, name: str) -> None:
        """Give the color of `name` to each pseudonym in `pseudonyms` that has no color yet."""
        color_key = self._get_color_key(name)
        for _, digest in PSEUDONYM_PATTERN.findall(pseudonyms):
            self._color_keys_by_digest.setdefault(digest, color_key)

    def _get_color_key(self, pseudonyms: str) -> int:
        digests = [digest for _, digest in PSEUDONYM_PATTERN.findall(pseudonyms)]
        digest_sum = sum(int(digest, 16) for digest in digests)
        return self._color_keys_by_digest.get(digests[0], digest_sum) if len(digests) == 1 else digest_sum

    def _add_chips(self, html: str) -> Markup:
        """Replace escaped pseudonyms with chips. This is safe only because `html` has no trace text inside a tag."""
        return Markup(_ESCAPED_PSEUDONYM_PATTERN.sub(self._render_chip, escape_control_characters(html)))

    def _render_chip(self, match: re.Match[str]) -> str:
        pseudonyms = match[0].replace("&lt;", "<").replace("&gt;", ">")
        types_and_digests = PSEUDONYM_PATTERN.findall(pseudonyms)
        entity_type = types_and_digests[0][0]
        css_classes = "chip"
        if entity_type in _COLORED_ENTITY_TYPES:
            css_classes += f" hue{self._get_color_key(pseudonyms) % HUE_COUNT}"
        label = _CHIP_LABELS.get(entity_type) or entity_type.replace("_", " ").lower()
        digest_prefixes = " ".join(digest[:4] for _, digest in types_and_digests)
        return f'<span class="{css_classes}" title="{match[0]}">{label} <b>{digest_prefixes}</b></span>'


def render_lang_attribute(text: str | None) -> Markup:
    """Return ` lang="ja"` if `text` contains kana. Browsers need it to select Japanese glyphs for Han characters."""
    is_japanese = text and KANA_PATTERN.search(text, 0, LANGUAGE_DETECTION_LENGTH)
    return Markup(' lang="ja"' if is_japanese else "")


def _parse_if_json(value: Any) -> Any:
    """Decode a string that contains a JSON object or array. Return any other value unchanged."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError):
            pass
    return value


def _find_person_records(value: Any, remaining_depth: int = MAX_PERSON_RECORD_DEPTH) -> Iterator[tuple[str, str]]:
    """Yield the name pseudonyms and the contact details of each JSON object that describes a person."""
    if isinstance(value, dict):
        if name := "".join(re.findall(_NAME_PSEUDONYM, _join_matching_fields(value, _NAME_KEY_PATTERN))):
            yield name, _join_matching_fields(value, _CONTACT_KEY_PATTERN)
        value = list(value.values())
    if isinstance(value, list) and remaining_depth:
        for item in value:
            yield from _find_person_records(item, remaining_depth - 1)


def _join_matching_fields(record: dict[str, Any], key_pattern: re.Pattern[str]) -> str:
    return "".join(str(value) for key, value in record.items() if key_pattern.fullmatch(key))


def _truncate_text(text: str) -> str:
    omitted_count = len(text) - MAX_DISPLAYED_LENGTH
    if omitted_count <= 0:
        return text
    return f"{text[:MAX_DISPLAYED_LENGTH]}\n… and {omitted_count:,} more characters, which the JSON has"


@cache
def _get_markdown_parser() -> "MarkdownIt":
    """Return a parser for layout only. Links, images and HTML stay literal text, so nothing is loaded or hidden."""
    from markdown_it import MarkdownIt

    def render_code_fence(_renderer: Any, tokens: Any, index: int, *_: Any) -> str:
        token = tokens[index]
        return str(Markup("<pre><small>{}</small>{}</pre>").format(token.info, token.content))

    def render_cell_start(_renderer: Any, tokens: Any, index: int, *_: Any) -> str:
        # Omit the alignment, because the content security policy forbids inline styles.
        return f"<{tokens[index].tag}>"

    parser = MarkdownIt("zero", {"breaks": True})
    parser.enable(["backticks", "blockquote", "emphasis", "fence", "heading", "hr", "list", "newline", "table"])
    parser.add_render_rule("fence", render_code_fence)
    parser.add_render_rule("th_open", render_cell_start)
    parser.add_render_rule("td_open", render_cell_start)
    return parser
