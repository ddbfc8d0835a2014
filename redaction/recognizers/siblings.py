"""Recognize a value whose label is the value of a neighbouring field, in YAML, markup, source code and vCards."""

import re
from collections.abc import Iterable, Iterator

from tracesieve.redaction.core.field_categories import KeyClassifier, classify_sibling_label, qualify_category
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.recognizers.base import Recognizer
from tracesieve.redaction.recognizers.code_values import is_concrete_value
from tracesieve.redaction.recognizers.field_values import detect_value_type

_PREFILTER = (
    r"""\b(?:value|content)=["']|\n[ \t-]*(?:value|Value): |BEGIN:VCARD|<[vV]alue>|"""
    r"""\)\.(?:fill|type|send_?[kK]eys)\(|\n[ \t]*number: |"""
    r"""(?i:fill|type|keys|env|header|property|value|set|put|add)\(\s*["'][^\n]*["']\)?[,.]"""
)
# A label that is the name of a setter, a macro or a typed variable.
_DECLARATION_PREFILTER = (
    r"""(?:\b(?:set|with)[A-Z_]\w+|\.(?:password|api_?[kK]ey))\(["']|#define \w+ +"|ENV \w+ |str = ["]"""
)
_QUOTED_VALUE = r"""(?P<quote>["'])(?P<value>(?:(?!(?P=quote))[^\n]){1,400}+)(?P=quote)"""
_DECLARATIONS = [
    re.compile(
        rf"(?:set|with|\.(?=password|api_?[kK]ey))(?<!\wset)_?(?P<label>\w{{2,40}}+)(?<!ookie)\({_QUOTED_VALUE}\)"
    ),
    re.compile(rf"#define (?P<label>\w{{1,80}}+) ++{_QUOTED_VALUE}"),
    re.compile(r"""ENV (?P<label>[A-Z\d_]{1,80}+) ++["']?(?P<value>[^\s"']{1,400}+)["']?\r?$""", re.MULTILINE),
    re.compile(rf"(?:let|const|static) (?P<label>\w{{1,80}}+): &(?:'static )?str = {_QUOTED_VALUE}"),
]
_YAML_LABEL = r"""(?:[nN]ame|[kK]ey): ++["']?(?P<label>[\w.-]{1,80}+)["']?"""
_YAML_VALUE = r"""[vV]alue: ++["']?(?P<value>[^\n"']{1,4000}+)["']?"""
_PAIRS = [
    re.compile(rf"{_YAML_LABEL}[ \r]*+(?:#[^\n]*+)?\n(?:[ \t]*+#[^\n]*+\n){{0,4}}[ \t]*+{_YAML_VALUE}"),
    re.compile(rf"- {_YAML_VALUE}[ \r]*+\n[ \t]*+{_YAML_LABEL}"),
    re.compile(r"<(?i:name|key)>(?P<label>[\w.-]{1,80}+)</\w++>\s*+<[vV]alue>(?P<value>[^<\n]{1,4000}+)"),
    # `page.fill("#password", "...")`, `setenv("DB_PASSWORD", "...")`, `locator("#pin").fill("...")`
    re.compile(
        r"""\(\s*+(["'])(?P<label>(?:(?!\1)[^\n]){1,80}+)\1(?:, *+|\)\.(?:fill|type|send_?[kK]eys)\()"""
        r"""(["'])(?P<value>(?:(?!\3)[^\n]){1,400}+)\3\)"""
    ),
]
# The label is weak evidence, as in `type: login` above `value: failed`.
_TYPED_PAIR = re.compile(
    r"""(?:type|kind): ++["']?(?P<label>[\w .-]{1,80}+)["']?\r?\n[ \t]*+"""
    r"""(?:value|number): ++["']?(?P<value>[^\r\n"']{1,200}+)"""
)
_SETTER = re.compile(r"(?i:fill|type|keys|env|header|property|value|set|put|add|locator|label|get|id|placeholder)$")
_TAG = re.compile(r"""<\w++((?:\s++[\w:-]++(?:=(?:"[^"]{0,4000}+"|'[^']{0,4000}+'|[^\s>]++))?){2,40}+)""")
_ATTRIBUTE = re.compile(r"""([\w:-]++)=["']?((?<=")[^"]*+|(?<=')[^']*+|[^\s>]*+)""")
_LABEL_ATTRIBUTES = ("type", "name", "key", "id", "autocomplete", "placeholder", "aria-label")
_VCARD_LINE = re.compile(r"^(?:item\d\.)?(FN|N|NICKNAME|TEL|ADR|BDAY)(?:;[^:\n]{0,100}+)?:([^\r\n]++)", re.MULTILINE)
_VCARD_CATEGORIES = {"TEL": "PHONE_NUMBER", "BDAY": "DATE_OF_BIRTH"}
_VCARD_ADDRESS_CATEGORIES = ("LOCATION", "LOCATION", "LOCATION", "town", "", "ZIP_CODE", "")

_LabelledSpan = tuple[int, int, str]


def build_sibling_recognizers(key_classifier: KeyClassifier) -> list[Recognizer]:
    """Build the recognizers for values whose neighbouring label `key_classifier` classifies as sensitive."""

    def find_field_values(text: str) -> Iterator[EntityMatch]:
        typed_pairs = _find_pairs([_TYPED_PAIR], text, key_classifier)
        pairs = [
            *_find_pairs(_PAIRS, text, key_classifier),
            *[(start, end, qualify_category(category)) for start, end, category in typed_pairs],
        ]
        return _select_values(text, [*pairs, *_find_tag_values(text, key_classifier), *_find_vcard_values(text)])

    def find_declared_values(text: str) -> Iterator[EntityMatch]:
        return _select_values(text, _find_pairs(_DECLARATIONS, text, key_classifier))

    return [
        Recognizer(_PREFILTER, find_field_values, is_concrete_value),
        Recognizer(_DECLARATION_PREFILTER, find_declared_values, is_concrete_value),
    ]


def _select_values(text: str, spans: Iterable[_LabelledSpan]) -> Iterator[EntityMatch]:
    for start, end, category in sorted(spans):
        value = text[start:end]
        is_open = category and not any(marker in value for marker in MARKERS)
        if is_open and (entity_type := detect_value_type(category, value)):
            yield EntityMatch(start, end, entity_type, "the label beside it")


def _find_pairs(patterns: list[re.Pattern[str]], text: str, key_classifier: KeyClassifier) -> Iterator[_LabelledSpan]:
    for pattern in patterns:
        for match in pattern.finditer(text):
            if match[0][0] != "(" or _SETTER.search(text, max(0, match.start() - 12), match.start()):
                yield *match.span("value"), classify_sibling_label(match["label"], key_classifier)


def _find_tag_values(text: str, key_classifier: KeyClassifier) -> Iterator[_LabelledSpan]:
    for tag in _TAG.finditer(text) if "value=" in text or "content=" in text else ():
        attributes = {match[1].lower(): match for match in _ATTRIBUTE.finditer(text, *tag.span(1))}
        labels = [attributes[name][2] for name in _LABEL_ATTRIBUTES if name in attributes]
        value = attributes.get("value") or attributes.get("content")
        if value and not {"submit", "button", "checkbox", "radio"}.intersection(labels):
            yield (
                *value.span(2),
                next(filter(None, (classify_sibling_label(label, key_classifier) for label in labels)), ""),
            )


def _find_vcard_values(text: str) -> Iterator[_LabelledSpan]:
    for line in _VCARD_LINE.finditer(text) if "BEGIN:VCARD" in text else ():
        offset = line.start(2)
        for index, component in enumerate(line[2].split(";")[: len(_VCARD_ADDRESS_CATEGORIES)]):
            category = (
                _VCARD_ADDRESS_CATEGORIES[index] if line[1] == "ADR" else _VCARD_CATEGORIES.get(line[1], "PERSON")
            )
            yield offset, offset + len(component), category
            offset += len(component) + 1
