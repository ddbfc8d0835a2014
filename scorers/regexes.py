"""Regular expressions that a config supplies."""

from functools import lru_cache
from typing import Annotated, Any

import re2
from pydantic import AfterValidator


@lru_cache(maxsize=1024)
def compile_re2(pattern: str) -> Any:
    """Compile `pattern` with RE2, which matches in linear time for any pattern and text.

    Raises:
        ValueError: If RE2 does not support `pattern`.
    """
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        raise ValueError("not a valid RE2 regular expression (RE2 has no look-around or back-references).") from None


def _validate_regex(pattern: str) -> str:
    compile_re2(pattern)
    return pattern


Regex = Annotated[str, AfterValidator(_validate_regex)]
