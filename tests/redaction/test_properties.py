import ast
import html
import json
import re
from pathlib import Path
from urllib.parse import quote

from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

deterministic = settings(max_examples=200, derandomize=True, deadline=None, database=None)

EXAMPLES = re.sub("[«»]", "", Path(__file__).with_name("examples.txt").read_text(encoding="utf-8"))
LINES = [line.replace("\\n", "\n") for line in EXAMPLES.splitlines()]
VALUES = [
    "ifeoma.planted@example.org",
    "+44 7700 900123",
    "4012 8888 8888 1881",
    "anya_garcia_5901",
    "Ifeoma Lindqvist",
]
KEYS = ["name", "email", "address", "zip", "password", "user_id", "content", "id", "first_name", "dob", "note"]

noise = st.text(st.sampled_from("ab Z1@\"'\\\n{}[]:,.%&<>_-はー山１é\0😀"), max_size=12)
fragments = st.one_of(st.sampled_from(LINES), st.sampled_from(VALUES), noise)
texts = st.builds(str.join, st.sampled_from([" ", "\n", ".\n\n", ", "]), st.lists(fragments, min_size=1, max_size=4))
leaves = st.one_of(fragments, st.integers(), st.sampled_from([None, True, 1.5, 4012888888881881, 94110]))
trees = st.recursive(
    leaves,
    lambda children: st.one_of(
        st.lists(children, max_size=3),
        st.dictionaries(st.sampled_from(KEYS), children, max_size=3),
        children.map(json.dumps),
    ),
    max_leaves=6,
)
WRAPPERS = [
    lambda text: json.dumps({"content": text}),
    lambda text: json.dumps([text], ensure_ascii=False),
    lambda text: repr({"content": text}),
    lambda text: f"Message(content={text!r})",
    lambda text: json.dumps({"content": text, "more": "and so on"})[:-6],
]


def get_structure(value):
    """Return `value` with every scalar replaced by None."""
    if isinstance(value, dict):
        return {key: get_structure(item) for key, item in value.items()}
    return [get_structure(item) for item in value] if isinstance(value, list) else None


@deterministic
@given(st.one_of(texts, trees.map(json.dumps)))
def test_redact_generated_text_is_idempotent(redactor, text):
    redacted = redactor.redact(text)
    assert redactor.redact(redacted) == redacted


@deterministic
@given(trees, st.booleans(), st.sampled_from([None, 2]))
def test_redact_serialized_tree_preserves_structure(redactor, tree, ascii_only, indent):
    serialized = json.dumps([tree], ensure_ascii=ascii_only, indent=indent)
    assert get_structure(json.loads(redactor.redact(serialized))) == get_structure([tree])
    assert get_structure(ast.literal_eval(redactor.redact(repr([tree])))) == get_structure([tree])
    assert get_structure(redactor.redact_value([tree])) == get_structure([tree])


@deterministic
@given(st.one_of(texts, trees.map(json.dumps)))
def test_find_generated_text_returns_ordered_spans_of_all_changes(redactor, text):
    offsets = [0, *(offset for finding in redactor.find(text) for offset in finding[:2]), len(text)]
    assert offsets == sorted(offsets)
    unchanged_parts = [re.escape(text[start:end]) for start, end in zip(offsets[::2], offsets[1::2], strict=True)]
    assert re.fullmatch(".+?".join(unchanged_parts), redactor.redact(text), re.DOTALL)


@deterministic
@given(
    st.sampled_from(VALUES),
    st.sampled_from(["Please use {} for this.", "連絡先は{}です", "first line\n{}\nlast line", '"{}"']),
    st.sampled_from([str, html.escape, lambda text: "https://shop.example/?q=" + quote(text)]),
    st.lists(st.sampled_from(WRAPPERS), max_size=3),
)
def test_redact_value_in_any_encoding_gives_same_pseudonym(redactor, value, sentence, encode, wrappers):
    text = encode(sentence.format(value))
    for wrap in wrappers:
        text = wrap(text)
    assert [match["digest"] for match in PSEUDONYM_PATTERN.finditer(redactor.redact(text))] == redactor.compute_digests(
        value
    )


@deterministic
@given(st.text(st.characters(), max_size=40))
def test_redact_value_inside_arbitrary_text_is_replaced(redactor, text):
    assert "planted" not in redactor.redact(f"{text} {VALUES[0]} {text}")


@deterministic
@given(st.binary(max_size=40))
def test_redact_value_arbitrary_bytes_returns_string(redactor, data):
    assert isinstance(redactor.redact_value(data), str)
