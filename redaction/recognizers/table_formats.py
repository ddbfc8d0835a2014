"""Parse the tables that occur in text: delimited, aligned with spaces, HTML, and SQL `INSERT` statements."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

Cell = tuple[int, int]
"""The offsets of a cell's content, possibly with padding."""
Row = tuple[list[Cell], int]
"""The cells of a row, and its end offset."""

_HEADER = r"[\w\u0900-\u097f .*\"'’/#°№〒()-]{0,32}+"
_RULE = re.compile(r"(?:[-+=|:\u2500-\u257f ]{3,}+\r?\n)?")
_SPACED_RULE = re.compile(rf"(?:\r?\n)?{_RULE.pattern}(?:(?<=[^\r\n]\n)\n|(?<=[^\n]\r\n)\r\n)?")
_SENTENCE = re.compile(r'[A-Z](?=.*, )[^|"\t;]*+')
BLANK_LINE = re.compile(r"\n\r?\n")
_LINE = re.compile(r"([^\r\n]++)(?:\r?\n|\Z)")
_DELIMITED_CELLS = {
    delimiter: re.compile(rf'(?:^|[{delimiters}]|(?<=: )(?=\w)) *+(?:"([^"]*+)"|([^{delimiters}]*+))', re.MULTILINE)
    for delimiters in ("|", ",", ";", "\t", "│┃┆")  # One table can have several kinds of box-drawing line.
    for delimiter in delimiters
}
_ALIGNED_CELL = re.compile(r"\S++(?: \S++)*+")
_HTML_ROW = re.compile(r"<tr\b[^>]*+>((?:[^<]++|<(?!/?tr\b))*+)", re.IGNORECASE)
_HTML_CELL = re.compile(r"<t[dh]\b[^>]*+>(?:\s*+<(?!/|t[dh]\b)[^<>]*+>)*+([^<]*+)", re.IGNORECASE)
# A quote ends a string only before a separator, because generated SQL often leaves an apostrophe unescaped.
_STRING_CONTENT = r"(?:[^'\n\\]++|\\.|''|'(?!\s*+(?:[,):|]|\Z))){0,200}+"
TUPLE = re.compile(rf"""\((?=\s*+[-\w'"`])((?:'{_STRING_CONTENT}'|"[^"\n]*+"|\([^()\n]*+\)|[^()'"])*+)\)""")
_TUPLE_CELL = re.compile(rf"""'({_STRING_CONTENT})'|"([^"\n]*+)"|((?:\([^()]*+\)|[^,\s])(?:\([^()]*+\)|[^,])*+)""")
_NEXT_TUPLE = re.compile(r"[\s,]*+")


class TableFormat(NamedTuple):
    prefilter: str
    """An RE2 expression that matches every text with such a table."""
    header: re.Pattern[str]
    """Matches everything before the first row."""
    read_headers: Callable[[re.Match[str]], list[Cell]]
    iter_rows: Callable[[re.Match[str]], Iterator[Row]]
    """Yields each row that follows a header. It may run past the end of the table."""
    trigger: str = ""
    """See `Recognizer.trigger`."""
    allows_ragged_rows: bool = False
    """Whether a row can have more or fewer cells than the header."""


def split_delimited_row(text: str, start: int, end: int, delimiter: str) -> list[Cell]:
    return [cell.span(cell.lastindex or 0) for cell in _DELIMITED_CELLS[delimiter].finditer(text, start, end)]


def split_tuple(match: re.Match[str]) -> list[Cell]:
    return [cell.span(cell.lastindex or 0) for cell in _TUPLE_CELL.finditer(match.string, *match.span(1))]


def _iter_lines(header: re.Match[str]) -> Iterator[re.Match[str]]:
    """Yield the lines after `header`. A blank line ends them, unless one has preceded every line so far."""
    text, offset, gap_pattern = header.string, header.end(), _SPACED_RULE
    while (gap := gap_pattern.match(text, offset)) and (line := _LINE.match(text, gap.end())):
        if not BLANK_LINE.search(text, offset - 1, gap.end()):
            gap_pattern = _RULE
        elif _SENTENCE.fullmatch(line[1]):
            return
        yield line
        offset = line.end()


def _iter_delimited_rows(header: re.Match[str]) -> Iterator[Row]:
    for line in _iter_lines(header):
        yield split_delimited_row(header.string, *line.span(1), header["delimiter"]), line.end()


def _iter_indented_lines(header: re.Match[str]) -> Iterator[Row]:
    for line in _iter_lines(header):
        yield [line.span(1)] if line[1].startswith(" ") else [], line.end()


def _read_aligned_headers(header: re.Match[str]) -> list[Cell]:
    # pandas separates its columns with only one space if the heading is wider than the values.
    is_pandas = header[0].startswith(" ")
    return [
        cell.span()
        for cell in (re.compile(r"\S+") if is_pandas else _ALIGNED_CELL).finditer(header.string, *header.span())
    ]


def _iter_aligned_rows(header: re.Match[str]) -> Iterator[Row]:
    """Cut each line at the columns' right edges, as pandas aligns them, or else at their left edges."""
    text = header.string
    columns = [(start - header.start(), end - header.start()) for start, end in _read_aligned_headers(header)]
    for line in _iter_lines(header):
        row, cells = line[1], [cell.span() for cell in _ALIGNED_CELL.finditer(text, *line.span(1))]
        if all(row[end - 1 : end + 1].strip() == row[end - 1 : end] != "" for _, end in columns):
            index_end = len(row.partition(" ")[0]) if columns[0][0] and row[0].isdigit() else 0
            edges = [index_end, *(end for _, end in columns)]
            cells = [(line.start() + start, line.start() + end) for start, end in pairwise(edges)]
        elif len(cells) == len(columns) + 1 and columns[0][0]:  # The first cell is the row's index.
            cells = cells[1:]
        yield cells, line.end()


def _split_html_row(row: re.Match[str]) -> list[Cell]:
    return [cell.span(1) for cell in _HTML_CELL.finditer(row.string, *row.span(1))]


def _iter_html_rows(header: re.Match[str]) -> Iterator[Row]:
    offset = header.end()
    for row in _HTML_ROW.finditer(header.string, offset):
        if "</table" in header.string[offset : row.start()].lower():
            return
        offset = row.end()
        yield _split_html_row(row), offset


def _iter_tuples(header: re.Match[str]) -> Iterator[Row]:
    text, offset = header.string, header.end()
    while (gap := _NEXT_TUPLE.match(text, offset)) and (row := TUPLE.match(text, gap.end())):
        offset = row.end()
        yield split_tuple(row), offset


TABLE_FORMATS = [
    TableFormat(
        r"(?m)^[^\n]?[^\n,;|\t]{1,32}[|,;\t│][^\n]*(?:[^\s.,:!?]|(?:[.,;|\t]\w{1,4}|nr)\.)[ \r]*\n(?:\r?\n)?"
        r"[^\n]*(?:[|,;\t│]|--\+)|[|│┃] *\r?\n(?:[+|]:?--|[├┡│╞])",
        re.compile(
            r"^(?:[^\n:,;|]{1,80}+: (?=[^\s,;]++[,;]\S++\r?\n))?"  # An introduction on the header's line.
            rf"({_HEADER}(?P<delimiter>[|,;\t│┃]){_HEADER}(?:(?:(?P=delimiter)|┆){_HEADER}){{0,80}}+)\r?\n",
            re.MULTILINE,
        ),
        lambda header: split_delimited_row(header.string, *header.span(1), header["delimiter"]),
        _iter_delimited_rows,
        trigger=r"\n[^\n]*(?:[|,;\t│]|--\+)",
        allows_ragged_rows=True,
    ),
    TableFormat(
        r"\S  +[^\s\d][^\n]*\n(?:\r?\n)?[^\n]*\S  +\S|(?m:^  +[^\s\d][^\n]*\n\d+  )",
        re.compile(
            r"^(?=[^\n]*?  \S) *+(?:[^\W\d][\w\u0900-\u097f/.-]{0,31}+(?: ++|(?=\r?\n))){2,40}+\r?\n", re.MULTILINE
        ),
        _read_aligned_headers,
        _iter_aligned_rows,
        trigger=r"\S  +\S",
    ),
    TableFormat(  # psql's output for one column.
        r"(?m)^ +\w+ *\r?\n---+\r?\n ",
        re.compile(r"^ ++(\w{1,32}+) *+\r?\n(?=-{3,}+\r?\n )", re.MULTILINE),
        lambda header: [header.span(1)],
        _iter_indented_lines,
    ),
    TableFormat(r"(?i)</t[dh]>\s*</tr>", _HTML_ROW, _split_html_row, _iter_html_rows),
    TableFormat(
        r"(?i)\)\s*values",
        re.compile(r"\(([\w\u0900-\u097f\s,`\"\[\]-]{1,2000}+)\)\s*+VALUES", re.IGNORECASE),
        split_tuple,
        _iter_tuples,
    ),
]
