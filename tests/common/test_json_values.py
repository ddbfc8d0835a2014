import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.common.json_values import build_canonical_key, get_at_path, iter_leaves, matches_expected

EQUALITY_CASES = [
    (2, "2", True),
    (2, 2.0, True),
    ("20", 20.0, True),
    (19.9, "19.90", True),
    (1e-05, "1e-05", True),
    (0, -0.0, True),
    (True, "true", True),
    (False, "False", True),
    ({"a": 1, "b": 2}, {"b": "2", "a": 1}, True),
    ({"a": 1, "b": None}, {"a": 1}, True),
    ([1, {"a": 2}], ["1", {"a": 2.0}], True),
    (True, 1, False),
    (7, "007", False),
    ("1.1", "1.10", False),
    ("true", "True", False),
    (2**60, str(2**60 + 1), False),
    (None, "None", False),
    ([1, 2], [2, 1], False),
    ([], {}, False),
]
SCALARS = st.sampled_from([None, True, False, 0, -0.0, 1, 1.0, 1.1, "0", "1", "1.0", "1.10", "true", "TRUE", "", "a"])
VALUES = st.recursive(
    SCALARS, lambda items: st.lists(items, max_size=2) | st.dictionaries(st.sampled_from("ab"), items), max_leaves=3
)


@pytest.mark.parametrize(("left", "right", "is_equal"), EQUALITY_CASES)
def test_canonical_key_lookup_follows_equality_rule(left, right, is_equal):
    assert (build_canonical_key(left) in {build_canonical_key(right)}) == is_equal


@pytest.mark.parametrize(("left", "right", "is_equal"), EQUALITY_CASES)
def test_matches_expected_follows_equality_rule(left, right, is_equal):
    assert matches_expected(left, right) == matches_expected(right, left) == is_equal


@settings(derandomize=True, max_examples=300, deadline=None)
@given(VALUES, VALUES)
def test_canonical_key_any_values_agrees_with_mutual_match(left, right):
    is_mutual_match = matches_expected(left, right) and matches_expected(right, left)
    assert (build_canonical_key(left) in {build_canonical_key(right)}) == is_mutual_match


def test_canonical_key_integral_float_formats_as_integer():
    assert str(build_canonical_key(17.0)) == "17"


def test_matches_expected_extra_members_are_ignored():
    assert matches_expected({"a": {"b": 1, "c": 2}, "d": 3}, {"a": {"b": 1}})


def test_matches_expected_null_member_rejects_a_value():
    assert not matches_expected({"a": 1}, {"a": None})


def test_matches_expected_several_forms_match_per_scalar():
    assert matches_expected({"a": "raw", "b": "<B>"}, {"a": "raw", "b": "raw"}, {"a": "<A>", "b": "<B>"})


@pytest.mark.parametrize(("path", "expected"), [("a.0.b", 1), ("a.1.b", None), ("x.y", 2), ("missing", None)])
def test_get_at_path_returns_element_or_none(path, expected):
    assert get_at_path({"a": [{"b": 1}], "x.y": 2}, path) == expected


def test_iter_leaves_nested_value_yields_document_order():
    assert list(iter_leaves({"a": [1, {"b": 2}], "c": None})) == [1, 2, None]
