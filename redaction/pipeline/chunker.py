"""Split long free text into chunks that are analyzed and cached independently.

Text is split only at line breaks that no recognizer matches across: never inside an address, a table or a signature.
A large text is instead cut into blocks at the safest nearby offset, so that time stays linear and memory flat.
"""

import re
from collections.abc import Iterator

from tracesieve.redaction.core.field_categories import BLOCK, CHUNK, CODE_BLOCK, ROWS_PREFIX, KeyClassifier
from tracesieve.redaction.core.source_code import is_source_code
from tracesieve.redaction.names.truecase import is_uncased
from tracesieve.redaction.pipeline.scan_result import Segment
from tracesieve.redaction.recognizers.tables import find_table_header

_MIN_TEXT_LENGTH = 160
# The start of a label, a numbered item, a Markdown heading or a long sentence.
_NEW_ITEM = (
    r"[ \t]{0,16}+(?!number:)"  # The `type` on the line before is its label.
    r"(?:(?:[-*] )?[*\w][\w *]{0,30}+:|\d\d?\. [*A-Z]|#{1,4} |[A-Z][a-z']{0,20}+ [^\n\d]{50})"
)
_CHUNK_BOUNDARY = re.compile(
    rf"\n(?<=[^\s,:?\\|=*]\n)(?:(?<=[a-z]{{4}}[.!]\n)\n{{0,4}}+|\n{{0,4}}+(?={_NEW_ITEM}))", re.ASCII
)
# These affect detection anywhere in the text, so a text that contains one is not split.
_DOCUMENT_WIDE_KEYWORDS = (
    "private key",
    "begin:vcard",
    "value:",  # Its label is on another line.
    "zip",
    "postal",
    "postcode",
    "post code",
    "of birth",
    "birthdate",
    "dob",
    "生年月日",
)


_MIN_LARGE_TEXT_LENGTH = 16_000
_MIN_BLOCK_LENGTH = 2000
_BLOCKS_PER_SAMPLE = 4
# In order of preference: after a paragraph or a row, after a line that is not base64 or a label, after a sentence.
_BLOCK_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (
        r"\n(?<![:?]\n)\r?\n(?![\w+/]{60})|</tr>",
        r"\n(?<![\w+/=]{40}\n)(?<![\w+/=]{40}\r\n)(?<![:?]\n)(?![\w+/]{60}|-----END|[ \t]*+(?:[vV]alue|number):)",
        r"\), ?(?=\()|>(?=<)|[a-z]{4}[.!] |。",
    )
]
_ANY_BOUNDARY = re.compile(r"[ ,;](?<=[^\d\W].)")


def split_text(text: str, key_classifier: KeyClassifier) -> list[Segment] | None:
    """Return the chunks or blocks of `text`, or None if it must be analyzed whole."""
    if len(text) >= _MIN_LARGE_TEXT_LENGTH:
        return list(_split_into_blocks(text, key_classifier))
    if len(text) < _MIN_TEXT_LENGTH or "\n" not in text or is_uncased(text):
        return None
    boundaries = [match.end() for match in _CHUNK_BOUNDARY.finditer(text, 0, len(text) - 1)]
    if not boundaries:
        return None
    lowercase_text = text.lower()
    if any(keyword in lowercase_text for keyword in _DOCUMENT_WIDE_KEYWORDS) or is_source_code(text):
        return None
    spans = zip([0, *boundaries], [*boundaries, len(text)], strict=True)
    return [((CHUNK, text[start:end]), start, end) for start, end in spans]


def _split_into_blocks(text: str, key_classifier: KeyClassifier) -> Iterator[Segment]:
    start = block_count = 0
    table_header = ""
    category = BLOCK
    while start < len(text):
        end = _find_block_end(text, start + _MIN_BLOCK_LENGTH)
        if block_count % _BLOCKS_PER_SAMPLE == 0:
            category = CODE_BLOCK if is_source_code(text[start : start + _MIN_LARGE_TEXT_LENGTH]) else BLOCK
        block = text[start:end]
        yield (ROWS_PREFIX + table_header if table_header else category, block), start, end
        # Parsing only the last line shows cheaply that a table continues.
        last_line = block[block.rfind("\n", 0, -1) + 1 :]
        if not (table_header and find_table_header(table_header + last_line, key_classifier) == table_header):
            table_header = find_table_header(table_header + block, key_classifier)
        start = end
        block_count += 1


def _find_block_end(text: str, min_end: int) -> int:
    for pattern in _BLOCK_BOUNDARIES:
        if boundary := pattern.search(text, min_end, min_end + _MIN_BLOCK_LENGTH):
            return boundary.end()
    boundary = _ANY_BOUNDARY.search(text, min_end + _MIN_BLOCK_LENGTH)  # A long token, such as base64, is never cut.
    return boundary.end() if boundary else len(text)
