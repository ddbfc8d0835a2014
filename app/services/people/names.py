"""Decides whether the words of a name belong together. Each word of a name has its own pseudonym."""

import re
from collections import defaultdict
from collections.abc import Sequence

from tracesieve.redaction.core.word_lists import load_alternation
from tracesieve.schemas.pseudonym import NAME_PSEUDONYM_REGEX
from tracesieve.store import Store
from tracesieve.store.queries import people

MAX_CHECKED_TRACES = 1000
MAX_GAP_LENGTH = 60

_WORD = NAME_PSEUDONYM_REGEX
_NEARBY_WORDS = rf"({_WORD}(?:[^<]{{0,{MAX_GAP_LENGTH}}}{_WORD})+)"
# A space, a hyphen, an initial or a particle such as "van der" can separate the words.
_ADJACENT_WORDS = rf"{_WORD}(?:(?:[ 　・-]?| [A-Z]\.? | (?:(?:van|von|de|del|der|da|di|la|bin|al) )+){_WORD})*"
_FIRST, _MIDDLE, _LAST = (
    rf"[^<{{}}]{{0,30}}?(?i:{load_alternation(__package__, f'{part}_name_labels')})[^<{{}}]{{0,12}}{_ADJACENT_WORDS}"
    for part in ("first", "middle", "last")
)
_FULL_NAME = re.compile(
    rf"(?<!> ){_WORD}, {_WORD}(?! <PERSON_)"  # "Family, Given"
    rf"|{_ADJACENT_WORDS}(?:{_MIDDLE})?(?:{_LAST}|{_FIRST})?"
)


def find_other_name_traces(store: Store, digests: Sequence[str]) -> tuple[set[str], bool]:
    """Return the traces that have a name's `digests` only as parts of other names, and whether all were checked."""
    candidate_ids = people.list_indexed_traces(store, [" ".join(digests)], MAX_CHECKED_TRACES)
    paired_digests: dict[str, set[str]] = defaultdict(set)
    for match in people.extract_matches(store, _NEARBY_WORDS, digests, candidate_ids):
        for name in _FULL_NAME.findall(match.text):
            shared_digests = {digest for digest in digests if digest in name}
            if len(shared_digests) > 1:  # The search can consist of several names.
                paired_digests[match.trace_id] |= shared_digests
    other_ids = {trace_id for trace_id in candidate_ids if paired_digests[trace_id] != set(digests)}
    return other_ids, len(candidate_ids) < MAX_CHECKED_TRACES
