"""The span tree of the waterfall."""

from tracesieve.presentation.waterfall import walk_span_tree
from tracesieve.schemas.span import Span


def test_walk_span_tree_cycle_or_missing_parent_yields_each_span_once():
    parent_ids = {"a": "b", "b": "a", "c": "missing", "d": "c"}
    tree = walk_span_tree([Span("t", span_id, parent_id, span_id) for span_id, parent_id in parent_ids.items()])
    assert [(span.span_id, depth) for span, depth in tree] == [("c", 0), ("d", 1), ("a", 0), ("b", 1)]
