"""Load the word lists that are stored beside the modules that use them."""

from functools import cache
from importlib import resources

from ruamel.yaml import YAML


def load_word_set(package: str, list_name: str) -> frozenset[str]:
    """Return the list `list_name` from the `word_lists.yaml` file of `package`."""
    return frozenset(_load_word_lists(package)[list_name])


def load_alternation(package: str, list_name: str) -> str:
    """Return the list `list_name` from the `word_lists.yaml` file of `package` as an ungrouped regex alternation."""
    return "|".join(_load_word_lists(package)[list_name])


@cache
def _load_word_lists(package: str) -> dict[str, list[str]]:
    content = (resources.files(package) / "word_lists.yaml").read_text(encoding="utf-8")
    return dict(YAML(typ="safe").load(content))
