"""Converts search text to a query that contains no personal data, and so may appear in a URL."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from tracesieve.redaction.core.matches import Finding
from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.services.container import Services
from tracesieve.services.errors import PermissionDeniedError
from tracesieve.services.people.identifiers import is_long_number, list_number_digests, list_value_digests
from tracesieve.store.queries.traces import find_stored_pseudonyms, parse_search_terms

_PUNCTUATION = ",.;:!?()[]'、。「」"


class SearchRequest(StrictModel):
    text: str = Field(max_length=500)


def pseudonymize_search(services: Services, request: SearchRequest, *, is_admin: bool) -> str:
    """Return the search text with its personal values replaced by their pseudonyms.

    Args:
        services: The server's components.
        request: The unredacted search text.
        is_admin: Whether the caller has the admin role. The replacement links a person to their runs, so other
            callers get their text back unchanged.

    Raises:
        PermissionDeniedError: The text contains personal data and the caller is not an admin.
    """
    text = " ".join(request.text.split())
    parse_search_terms(text)  # Reject a query with too many terms before doing any work.
    findings = services.redactor.find(text)
    if is_admin:
        return _replace_personal_values(services, text, findings)
    if findings:
        raise PermissionDeniedError("only an admin can search for a person's real details. Search for a pseudonym.")
    return text


def _replace_personal_values(services: Services, text: str, findings: Sequence[Finding]) -> str:
    """Replace the findings, and also every word whose digest occurs in the store.

    The redactor rarely recognizes a name without context, so the store lookup is what finds most names.
    """
    redactor = services.redactor
    terms = list(_split_terms(text, findings))
    candidates = dict.fromkeys([text, *(value for value, _ in terms)])
    digests_by_value = {value: redactor.compute_digests(value) for value in candidates if _may_be_personal(value)}
    number_digests = {value: list_number_digests(redactor, value) for value in candidates if is_long_number(value)}
    number_digests |= {value: list_value_digests(redactor, value) for value, kind in terms if kind == "IBAN_CODE"}
    all_digests = sorted(set().union(*digests_by_value.values(), *number_digests.values()))
    stored_pseudonyms = find_stored_pseudonyms(services.store, all_digests)
    for value, forms in number_digests.items():
        if stored_digests := forms & stored_pseudonyms.keys():
            digests_by_value[value] = [min(stored_digests)]

    # The whole text can be one value, such as a number with spaces in it.
    text_digests = digests_by_value.get(text, [])
    if len(text_digests) == 1 and text_digests[0] in stored_pseudonyms:
        return stored_pseudonyms[text_digests[0]]

    query_terms = []
    for value, entity_type in terms:
        digests = digests_by_value.get(value) or (redactor.compute_digests(value) if entity_type else [])
        is_stored = bool(digests) and all(digest in stored_pseudonyms for digest in digests)
        if entity_type or is_stored:
            query_terms += [stored_pseudonyms.get(digest, f"<{entity_type}_{digest}>") for digest in digests]
        else:
            query_terms.append(value)
    return " ".join(query_terms)


def _split_terms(text: str, findings: Sequence[Finding]) -> Iterator[tuple[str, str | None]]:
    """Yield each finding's text with its entity type, and each word outside the findings with None."""
    offset = 0
    for finding in findings:
        yield from _split_words(text[offset : finding.start])
        yield text[finding.start : finding.end], finding.type
        offset = finding.end
    yield from _split_words(text[offset:])


def _split_words(text: str) -> list[tuple[str, None]]:
    words = [word.strip(_PUNCTUATION) for word in text.split()]
    return [(word, None) for word in words if word.strip('"')]


def _may_be_personal(value: str) -> bool:
    """Return False for a pseudonym, and for a quoted word, which is searched for literally."""
    return bool(value) and not value.startswith('"') and not PSEUDONYM_PATTERN.search(value)
