import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.redaction.core.field_categories import KeyClassifier
from tracesieve.redaction.pipeline.json_shapes import JsonSplitter
from tracesieve.redaction.pipeline.json_tokenizer import tokenize_json
from tracesieve.schemas.config.redaction import RedactionConfig

KEY_CLASSIFIER = KeyClassifier(RedactionConfig())
SAFE_KEYS = {"name", "value", "text", "selector", "zip", "email", "sku", "first", "rows", "columns", "note"}
SHAPES = st.recursive(
    st.sampled_from(["string", "string", "number"]),
    lambda shapes: (
        st.lists(shapes, max_size=3)
        | st.dictionaries(st.sampled_from([*sorted(SAFE_KEYS), "Café"]), shapes, max_size=4)
    ),
    max_leaves=8,
)
VALUES = {
    "string": st.sampled_from(["", "password", "email", "Anya", 'a "b"', "it's", "c:\\", '\\"', "é\n", '{"zip": 1}']),
    "number": st.sampled_from([7, 94110, 2.5, 4111111111111111]),
}


def draw_document(data, shape):
    if isinstance(shape, dict):
        return {key: draw_document(data, member) for key, member in shape.items()}
    return [draw_document(data, item) for item in shape] if isinstance(shape, list) else data.draw(VALUES[shape])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(SHAPES, st.sampled_from([json.dumps, repr]), st.data())
def test_split_document_of_cached_shape_equals_tokenizer(shape, serialize, data):
    splitter = JsonSplitter(KEY_CLASSIFIER, SAFE_KEYS)
    for _ in range(4):
        text = serialize([draw_document(data, shape)])
        segments = list(zip(*splitter.split_document(text, ""), strict=True))
        assert segments == tokenize_json(text, "", KEY_CLASSIFIER, SAFE_KEYS)
