"""Applies the definition of a person to the terms of a search."""

import re
from contextlib import suppress

from tracesieve.common.errors import UserError
from tracesieve.schemas.pseudonym import NAME_PSEUDONYM_REGEX, PSEUDONYM_PATTERN
from tracesieve.services.container import Services
from tracesieve.services.people.finder import PersonFinder
from tracesieve.services.people.identifiers import NON_UNIQUE_ENTITY_TYPES, parse_identifier
from tracesieve.services.people.names import MAX_CHECKED_TRACES, find_other_name_traces
from tracesieve.store.queries.traces import SearchScope

MAX_RESOLVED_TERMS = 3
_NAME_WARNING = (
    f"Only the newest {MAX_CHECKED_TRACES:,} runs with all words of this name were checked. In older ones, the words "
    "may belong to different people."
)
_PERSON_WARNING = (
    "Every run that contains this value is listed, but it is in too many to follow all of the person's other "
    "identifiers and sessions. The preview of `tracesieve erase --person` follows them all."
)
_TERM_WARNING = f"Only the first {MAX_RESOLVED_TERMS} names and ids were looked up as people, and the others as text."
_FULL_NAME_PATTERN = re.compile(f"{NAME_PSEUDONYM_REGEX}(?: *{NAME_PSEUDONYM_REGEX})+")
# An id that redaction leaves unchanged, such as CUS-88231 or a UUID.
_RAW_ID_PATTERN = re.compile(r"(?<!\S)(?=\S*[\d@_])[\w.@+-]{6,64}(?!\S)")


def resolve_search_scope(services: Services, query_text: str) -> SearchScope:
    """Return the traces that the people and full names in `query_text` add to its matches, or remove from them."""
    scope = SearchScope()
    names = _FULL_NAME_PATTERN.findall(query_text)
    for name in names[:MAX_RESOLVED_TERMS]:
        digests = list(dict.fromkeys(match["digest"] for match in PSEUDONYM_PATTERN.finditer(name)))
        if len(digests) > 1:
            other_ids, is_complete = find_other_name_traces(services.store, digests)
            scope.excluded_ids |= other_ids
            scope.warning = scope.warning if is_complete else _NAME_WARNING

    pseudonyms = PSEUDONYM_PATTERN.finditer(query_text)
    values_by_term = {match["digest"]: match[0] for match in pseudonyms if match["type"] not in NON_UNIQUE_ENTITY_TYPES}
    raw_ids = _RAW_ID_PATTERN.findall(query_text)
    values_by_term |= {raw_id.lower(): raw_id for raw_id in raw_ids}
    finder = PersonFinder(services, is_exhaustive=False)
    for term, value in list(values_by_term.items())[:MAX_RESOLVED_TERMS]:
        with suppress(UserError):  # The term is then only searched for as text.
            person = finder.find_person(parse_identifier(services.redactor, value))
            # An unredacted value can also be an order number.
            if (person.is_confirmed or value not in raw_ids) and person.trace_ids:
                scope.ids_by_term[term] = sorted(person.trace_ids)
                if person.is_truncated:
                    scope.warning = _PERSON_WARNING
                elif value not in raw_ids:  # Unredacted text also matches as a substring.
                    scope.complete_terms.add(term)
    if max(len(names), len(values_by_term)) > MAX_RESOLVED_TERMS:
        scope.warning = _TERM_WARNING
    return scope
