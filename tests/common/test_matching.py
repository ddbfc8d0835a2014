import pytest

from tracesieve.common.matching import matches_attribute, matches_glob


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ("gold", "gold"),
        ("enterprise-eu", ["gold", "enterprise*"]),
        (["new", "vip-1"], "vip*"),
        ("a[1]", "a[1]"),
        ("3", 3),
        (3.0, "3"),
        (503, "5*"),
        ("True", True),
        (True, "t*"),
    ],
)
def test_matches_attribute_equal_value_or_matching_pattern_is_true(actual, expected):
    assert matches_attribute(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected"), [(None, "*"), ("Gold", "gold"), (1, True), ("007", 7), ("1.10", "1.1"), ("gold", [])]
)
def test_matches_attribute_missing_or_different_value_is_false(actual, expected):
    assert not matches_attribute(actual, expected)


def test_matches_glob_no_patterns_is_false():
    assert not matches_glob("", [])
