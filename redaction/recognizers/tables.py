"""Recognize the cells of tables by their column's header, and of rows without a header by their other cells."""

import re
from collections.abc import Iterator
from functools import partial

from tracesieve.redaction.core.field_categories import (
    NON_SENSITIVE,
    POSSIBLE_PERSON,
    KeyClassifier,
    classify_sibling_label,
)
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.names.lexicon import POPULAR, lookup_word
from tracesieve.redaction.recognizers.base import Recognizer
from tracesieve.redaction.recognizers.code_values import is_not_call
from tracesieve.redaction.recognizers.field_values import detect_value_type, guess_record_cell_type
from tracesieve.redaction.recognizers.person_records import classify_columns
from tracesieve.redaction.recognizers.prefilters import compile_prefilter
from tracesieve.redaction.recognizers.table_formats import (
    BLANK_LINE,
    TABLE_FORMATS,
    TUPLE,
    Cell,
    Row,
    TableFormat,
    split_delimited_row,
    split_tuple,
)

_PADDING = " *`'[]\n\t"
_MARKER = re.compile("[\ufdd0-\ufdd2]")
_CONTACT_NUMBER = r"\d{3}-\d\d\d?-\d{4}|\(\d{3}\) \d{3}-\d{4}|\+\d\d?\d? ?\d[\d -]{7,13}"
# A cell that shows that its row is a person's record.
_IDENTIFYING_CELL = re.compile(rf"[\w.+-]{{1,64}}+@[\w-]{{1,63}}+(?:\.[\w-]{{1,63}}+){{1,4}}|{_CONTACT_NUMBER}")
_IDENTIFYING_PART = re.compile(rf"@|{_CONTACT_NUMBER}")
_SHORT_LINE = re.compile(r"^[^\n]{1,800}+$", re.MULTILINE)
_CODE_LINE = re.compile(r"[,(]\s*+\Z|, //")  # The items of a list or the arguments of a call.
# A call with several arguments, or a statement with a list.
_STATEMENT = re.compile(
    r"\w\([^(),]*+(?:[(,]|$)|^\s*+(?:assert\w*+|def|for|from|import|return|yield|(?i:insert into)) [^,]*+, ?\S"
)
_PROSE_OR_CODE = re.compile(r"[,;] $|[(=\[{]|(?m:^\t)|(?<![^\n ]) ")
_RULE_START = re.compile(r"[+|├]?:?[-─]{3}")
_LABEL = re.compile(r"[^\d@.]+")
_MIN_RECORD_CELLS = 3


def build_table_recognizers(key_classifier: KeyClassifier) -> list[Recognizer]:
    """Build a recognizer for each table format. `key_classifier` classifies the headers."""
    return [
        *(
            Recognizer(table.prefilter, partial(_find_cells, table, key_classifier), is_not_call, table.trigger)
            for table in TABLE_FORMATS
        ),
        Recognizer(
            rf"""[,;|\t(] *['"]?(?:[\w.+-]+@[\w.-]+|{_CONTACT_NUMBER})['"]? *(?:[,;|\t)]|(?m:$))""",
            _find_record_cells,
            trigger=r"@|\d-\d{4}|\+\d",
        ),
    ]


def find_table_header(text: str, key_classifier: KeyClassifier) -> str:
    """Return the header of the sensitive table that continues to the end of `text`, or "" if there is none."""
    encoded_text = text.encode(errors="replace")
    for table in (table for table in TABLE_FORMATS if compile_prefilter(table.prefilter)(encoded_text)):
        for header, _, rows in _iter_tables(table, key_classifier, text):
            if len(text[rows[-1][1] :].strip(" \r\n,").removeprefix("</tr>")) < 2:
                is_double_spaced = len(rows) > 1 and BLANK_LINE.match(text, rows[-2][1] - 1)
                return header[0] + "\n" if is_double_spaced and header[0].endswith("\n") else header[0]
    return ""


def find_row_entities(key_classifier: KeyClassifier, header: str, rows: str) -> list[EntityMatch]:
    """Return the values in `rows`, which continue the table whose `header` was returned by `find_table_header`."""
    unspaced_header = header[:-1] if header.endswith("\n\n") else header
    tables = [table for table in TABLE_FORMATS if table.header.fullmatch(unspaced_header)]
    return sorted(
        entity for table in tables for entity in _find_cells(table, key_classifier, header + rows, len(header))
    )


def _iter_tables(
    table: TableFormat, key_classifier: KeyClassifier, text: str
) -> Iterator[tuple[re.Match[str], list[str], list[Row]]]:
    """Yield the header, the column categories and the rows of each table in `text` that has a sensitive column."""
    offset = 0
    while header := table.header.search(text, offset):
        offset = header.end()
        header_cells = table.read_headers(header)
        row_iterator = _select_rows(text, table.iter_rows(header), len(header_cells), table.allows_ragged_rows)
        if not (first_row := next(row_iterator, None)):
            continue
        headers = [text[start:end].strip(_PADDING) for start, end in header_cells]
        if not _is_header(header, headers):
            continue
        categories = classify_columns(headers, key_classifier)
        if NON_SENSITIVE.issuperset(categories) or _is_vertical(text, first_row[0], categories, key_classifier):
            continue
        if BLANK_LINE.search(text, offset - 1, first_row[0][0][0]) and _has_label(text, first_row[0], key_classifier):
            continue  # An empty table precedes another.
        rows = [first_row, *row_iterator]
        offset = rows[-1][1]
        yield header, categories, rows


def _select_rows(text: str, rows: Iterator[Row], column_count: int, allows_ragged_rows: bool) -> Iterator[Row]:
    """Yield `rows` up to the end of their table. A ragged row, or one after a subheading, must look like data."""
    follows_subheading = False
    for cells, end in rows:
        if len(cells) == 1 and column_count > 1 and allows_ragged_rows and not follows_subheading:
            follows_subheading = True
            continue
        is_regular = len(cells) == column_count and not follows_subheading
        if not (is_regular or (allows_ragged_rows and _is_data_row(text, cells))):
            return
        follows_subheading = False
        yield cells, end


def _is_data_row(text: str, cells: list[Cell]) -> bool:
    """Return False for another header, for code, and for prose, which has a space after each comma."""
    if len(cells) < 2 or _PROSE_OR_CODE.search(text, max(0, cells[0][0] - 1), cells[1][0]):
        return False
    values = [_strip_cell(text, cell)[1] for cell in cells]
    return any(value[:1].isdigit() or "@" in value or lookup_word(value).given_name == POPULAR for value in values)


def _is_header(header: re.Match[str], headers: list[str]) -> bool:
    if _CODE_LINE.search(header[0]) and header[0][0] in " \t":
        return False
    if header.groupdict().get("delimiter") == "," and _STATEMENT.search(header[1]):
        return False
    min_count = 1 if _RULE_START.match(header.string, header.end()) else 2
    return sum(map(bool, headers)) >= min_count and not any(name.lstrip("- ")[:1].isdigit() for name in headers)


def _has_label(text: str, cells: list[Cell], key_classifier: KeyClassifier) -> bool:
    values = [_strip_cell(text, cell)[1] for cell in cells]
    return any(classify_sibling_label(value, key_classifier) for value in values if _LABEL.fullmatch(value))


def _is_vertical(text: str, cells: list[Cell], categories: list[str], key_classifier: KeyClassifier) -> bool:
    """Return whether the row `cells` is a label and its value, in which case the row before it is no header."""
    values = list(filter(None, (_strip_cell(text, cell)[1] for cell in cells)))
    if len(values) != 2 or not _LABEL.fullmatch(values[0]):
        return False
    category = classify_sibling_label(values[0], key_classifier)
    is_password = category == "SECRET" and category in categories  # `password` is a frequent one.
    is_name = "PERSON" in categories and values[0].istitle() and lookup_word(values[0]).is_listed_name  # `Pin`
    return bool(category) and not (is_password or is_name)


def _find_cells(table: TableFormat, key_classifier: KeyClassifier, text: str, origin: int = 0) -> Iterator[EntityMatch]:
    """Yield the sensitive cells of `text`, with offsets relative to `origin`."""
    for _, categories, rows in _iter_tables(table, key_classifier, text):
        columns = [(index, category) for index, category in enumerate(categories) if category not in NON_SENSITIVE]
        for cells, _ in rows:
            for index, category in columns:
                if index >= len(cells):  # A ragged row.
                    break
                start, value = _strip_cell(text, cells[index])
                if not _MARKER.search(value) and (entity_type := detect_value_type(category, value)):
                    yield EntityMatch(start - origin, start - origin + len(value), entity_type, "its column's heading")


def _find_record_cells(text: str) -> list[EntityMatch]:
    """Return the personal cells of each row that has an e-mail address, a phone number or an SSN as a cell."""
    entities = []
    rows = [split_tuple(match) for match in TUPLE.finditer(text) if _IDENTIFYING_PART.search(match[1])]
    for line in _SHORT_LINE.finditer(text) if not rows else ():
        if not _IDENTIFYING_PART.search(line[0]):
            continue
        delimiter = max("|\t;,", key=line[0].count)
        rows.append(split_delimited_row(text, *line.span(), delimiter))
    for cells in rows:
        values = [_strip_cell(text, cell) for cell in cells]
        if len(values) < _MIN_RECORD_CELLS or not any(_IDENTIFYING_CELL.fullmatch(value) for _, value in values):
            continue
        for start, value in values:
            category = guess_record_cell_type(value) or POSSIBLE_PERSON
            if not _MARKER.search(value) and (entity_type := detect_value_type(category, value)) not in (
                None,
                "USER_ID",
            ):
                entities.append(EntityMatch(start, start + len(value), str(entity_type), "the other cells of its row"))
    return entities


def _strip_cell(text: str, cell: Cell) -> tuple[int, str]:
    """Return the offset and the text of the cell's content."""
    content = text[cell[0] : cell[1]].lstrip(_PADDING)
    return cell[1] - len(content), content.rstrip(_PADDING)
