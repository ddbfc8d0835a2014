"""Derive the prefixes and lengths of providers' tokens from Kingfisher's rule catalog.

    uv run --with kingfisher-secret-scanner python -m scripts.build_secret_formats

Kingfisher is not a runtime dependency, because it compiles its rules for 5 CPU-seconds unless it has a disk cache.
"""

import json
import re
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from tracesieve.redaction.recognizers.secrets import TOKEN_FORMATS_FILE

MIN_TOKEN_LENGTH = 20
MAX_TOKEN_LENGTH = 4000
MAX_PREFIX_COUNT = 24
# A shorter prefix, or one that is an ordinary word, would also start identifiers.
DISTINCTIVE_PREFIX = re.compile(r"(?=.{3,40}$)(?:[A-Za-z]\w*[_.~-][\w.~-]*|(?=.*[A-Z])[A-Za-z\d]{4,})")
# These formats have their own recognizers, or are base64 of ordinary JSON.
EXCLUDED_PREFIX = re.compile("ey|ZXl|http|AAAA|sha256-")


def expand_prefixes(nodes: Any) -> tuple[list[str], bool]:
    """Return the literal strings that a match of the parsed `nodes` can start with, and whether they are all of it."""
    prefixes = [""]
    for operator, argument in nodes:
        match operator.name:
            case "AT":
                continue
            case "LITERAL":
                options, is_complete = [chr(argument)], True
            case "IN" if all(kind.name == "LITERAL" for kind, _ in argument):
                options, is_complete = [chr(code) for _, code in argument], True
            case "SUBPATTERN":
                options, is_complete = expand_prefixes(argument[-1])
            case "BRANCH":
                branches = [expand_prefixes(branch) for branch in argument[1]]
                options = [option for branch_options, _ in branches for option in branch_options]
                is_complete = all(is_branch_complete for _, is_branch_complete in branches)
            case _:
                return prefixes, False
        if len(prefixes) * len(options) > MAX_PREFIX_COUNT:
            return prefixes, False
        prefixes = [prefix + option for prefix in prefixes for option in options]
        if not is_complete:
            return prefixes, False
    return prefixes, True


def extract_formats(patterns: list[str]) -> dict[str, tuple[int, int]]:
    """Return the minimum and maximum token length for each distinctive prefix of the rules' `patterns`."""
    formats: dict[str, tuple[int, int]] = {}
    for pattern in patterns:
        try:
            nodes = _parser.parse(pattern.replace("(?i)", "").replace(r"\z", r"\Z").replace("[:alnum:]", "A-Za-z0-9"))
        except re.error:  # Syntax that only Rust's engine has.
            continue
        if nodes.state.groups > 1:
            # Group 1 is the secret. If it does not start the pattern, the rule needs a label, which `labels` handles.
            operator, argument = next(node for node in nodes if node[0].name != "AT")
            if operator.name != "SUBPATTERN" or argument[0] != 1:
                continue
            nodes = argument[-1]
        min_length, max_length = nodes.getwidth()
        for prefix in expand_prefixes(nodes)[0]:
            is_long_enough = min_length >= MIN_TOKEN_LENGTH + (4 if len(prefix) <= 4 else 0)
            if is_long_enough and DISTINCTIVE_PREFIX.fullmatch(prefix) and not EXCLUDED_PREFIX.match(prefix):
                known_min, known_max = formats.get(prefix, (min_length, 0))
                formats[prefix] = (min(min_length, known_min), min(max(max_length, known_max), MAX_TOKEN_LENGTH))
    return formats


def main() -> None:
    from kingfisher_sdk import Rules

    rules = Rules(cache=False)
    formats = extract_formats([rules.detail(rule["id"])["pattern"] for rule in rules.metadata()])
    TOKEN_FORMATS_FILE.write_text(json.dumps(formats, sort_keys=True).replace("], ", "],\n") + "\n")


if __name__ == "__main__":
    main()
