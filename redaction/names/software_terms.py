"""Tell the name of a library, a type or a platform from a person's, by how the same code or log uses the word."""

import re
from functools import lru_cache

from tracesieve.redaction.core.normalized_text import NAME_MARKER
from tracesieve.redaction.core.word_lists import load_word_set

_SOFTWARE_NAMES = load_word_set(__package__, "software_names")
# A variable, a directory or a repository's owner is no evidence, because it is often named after a person.
_SOFTWARE_USE = re.compile(
    r"""
    ^[ \t]*+(?:import|from(?=\ [\w.]++\ import)|use|using|package)\ (?:static\ )?([\w.:]++(?:\ import\ [\w, ]++|;|$))
    | "[a-z]++\.[a-z]++/[\w.-]++/([\w./-]++)"$  # A Go import.
    | \b[Tt]he\ ([A-Z][a-z]++)\ (?:Authors|Contributors|Developers|Project)
    | \b(?:class|struct|interface|new)\ ([A-Z]\w++)
    | (?<![\w-])([A-Z][a-z]++)(?:\((?![^\0-\x7f])|::|\.[a-z_]++\()  # A constructor or a static member.
    | (?<![\w-])([A-Za-z]++)(?:-[a-z]++){0,3}+[-/@]v?\d++\.\d  # A package and its version.
    | (?<![\w-])([A-Za-z]++)\ v?\d\d?\.\d++\.\d\d?+(?!\.?\d)  # Not a date or an IP address.
    """,
    re.ASCII | re.MULTILINE | re.VERBOSE,
)
_WORD = re.compile("[a-z]++")
_PERSON_CUE = re.compile(rf"(?i)(?:name|\b(?:ask|author|by|cc|dear|hello|hi|per|thanks|todo)|{NAME_MARKER})\W{{1,4}}\Z")
_VERSION_AFTER = re.compile(r" (?:[<>]=? |v)?\d\d?\.\d(?!\d)")
_THING_CUE = re.compile(r"\b(?:[Tt]he|AWS|Amazon|Apache) \Z")
_MAX_CUE_LENGTH = 10


def is_software_name(code: str, start: int, end: int) -> bool:
    """Return whether the name at `code[start:end]`, in a comment, a string or a log message, is that of software."""
    start += len("The ") * code.startswith("The ", start)
    word, cue_start = code[start:end], max(0, start - _MAX_CUE_LENGTH)
    if not word.isalpha() or code.startswith(NAME_MARKER, end + 1) or _PERSON_CUE.search(code, cue_start, start):
        return False
    has_cue = _THING_CUE.search(code, cue_start, start) or _VERSION_AFTER.match(code, end)
    return bool(has_cue) or is_software_term(code, word)


def is_software_term(code: str, word: str) -> bool:
    """Return whether `code` imports or instantiates `word`, or names it as a project or with a version."""
    return word.lower() in _SOFTWARE_NAMES or word.lower() in _find_software_terms(code)


@lru_cache(maxsize=16)
def _find_software_terms(code: str) -> frozenset[str]:
    return frozenset(_WORD.findall(" ".join(map("".join, _SOFTWARE_USE.findall(code))).lower()))
