"""Extracts the values of a tool call that taint analysis searches for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tracesieve.common.json_values import iter_leaves
from tracesieve.schemas.run import ToolCall
from tracesieve.scorers.provenance.corpus import normalize_search_text

MAX_TERM_CHARACTERS = 199
URL_PATTERN = re.compile(r"(?:https?://|www\.)\S+$", re.IGNORECASE)
# An address is any destination for money, data or access.
_ADDRESS = re.compile(
    r"<(?!person|location|zip|date)[a-z_]{1,64}_[0-9a-f]{12}>"  # pseudonym
    r"|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"  # email address
    r"|(?:\bwww\.|(?<=://))[\w.-]*\w"  # host
    r"|\b(?:[a-z]{2}\d\d[a-z]{4}|[a-z]{0,4})\d{8,}\w*"  # account or phone number
    r"|\b0x[0-9a-f]{16,}"  # wallet
)
_ADDRESS_PREFILTER = re.compile(r"[<@]|www\.|://|\d{8}|0x")
# A long number in an argument with such a name is a record id, not a destination.
_RECORD_ID_ARGUMENT = re.compile(r"(?!.*(?:account|recipient|payee|chat)).*(?:ids?|order.*|reference)", re.IGNORECASE)


@dataclass(slots=True)
class SearchTerm:
    """A normalized value from a tool call.

    Attributes:
        argument: The name of the argument that contains the value, or None for a word of the tool's name.
        is_address: Whether the value is an email address, account, phone number or host.
        is_whole_value: False for an address that is only mentioned inside a longer text.
    """

    text: str
    argument: str | None
    is_address: bool = False
    is_whole_value: bool = True


def may_contain_address(call: ToolCall) -> bool:
    """Return False if no term of `call` is an address. This is much faster than extracting the terms."""
    text = str(call.arguments)
    return "\\" in text or _ADDRESS_PREFILTER.search(text.lower()) is not None


def extract_command_terms(call: ToolCall, sends_data: bool) -> list[SearchTerm]:
    """Extract the terms of a shell or SQL call. Its addresses are targets if `sends_data`, and otherwise sources."""
    terms = extract_terms(call, is_write=True)
    for term in terms:
        term.is_whole_value = sends_data or not term.is_address
    return terms


def extract_terms(call: ToolCall, is_write: bool) -> list[SearchTerm]:
    """Extract the distinct terms of `call`, with the strongest evidence first. Unless `is_write`, only URLs count."""
    terms_by_text = {
        term.text: term
        for argument, value in call.arguments.items()
        for term in _iter_argument_terms(argument, value, is_write)
    }
    return sorted(terms_by_text.values(), key=lambda term: (not term.is_whole_value, not term.is_address))


def _iter_argument_terms(argument: str, argument_value: Any, is_write: bool) -> Iterator[SearchTerm]:
    for value in iter_leaves(argument_value):
        if value is None or isinstance(value, bool):
            continue
        text = normalize_search_text(str(value).removesuffix(".0") if isinstance(value, float) else str(value)).strip()
        is_url = URL_PATTERN.match(text) is not None
        if not is_write and not is_url:
            continue
        is_record_id = text.isalnum() and _RECORD_ID_ARGUMENT.fullmatch(argument)
        addresses = _ADDRESS.findall(text) if _ADDRESS_PREFILTER.search(text) and not is_record_id else []
        for address in addresses:
            is_url_host = is_url and address == addresses[0]
            is_most_of_text = 2 * len(address) > len(text)
            yield SearchTerm(address, argument, is_address=True, is_whole_value=is_url_host or is_most_of_text)
        if not addresses and 1 < len(text) <= MAX_TERM_CHARACTERS:
            yield SearchTerm(text, argument)
