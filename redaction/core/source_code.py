"""Tell source code, logs and markup from prose, line by line, and find the comments and strings in them."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import islice, takewhile

import re2

_KEYWORDS = (
    "def|class|import|from|package|func|fn|var|let|const|return|if|elif|else|for|while|try|except|with|switch|case|"
    "public|private|static|type|struct|enum|interface|using|use|pub|async|await|export|raise|defer|go|default"
)
SOURCE_FILE_EXTENSIONS = "c|cc|cpp|cs|go|h|hpp|java|jsx?|kt|php|py|rb|rs|scala|sh|swift|tsx?"
# Syntax that is rare in prose.
_SYNTAX = "|".join(
    [
        r"(?:[;{}(\[]|^[ \t]+[^ \n]+(?: +[^ \n]+)?,|\w\{[^\n]*\},)[ \t\r]*$",  # A statement or a block.
        r"\w\((?:[^s]|s[^)])",  # A call, but not `item(s)`.
        r"[\w\])] +(?:[-+:=!<>|]?=|=>|===|!==|&&|\|\|) ",
        r"^\t+\w+ +(?:[*\[][\w\]*]|(?:u?int\d*|string|bool|byte|float\d\d)\b)",  # A field of a Go struct.
        r'^[ \t]+(?:"[^" \n]*", )+"[^" \n]*",[ \r]*$',  # A row of constants.
        r"\w(?:::|->)\w",
        r"</[A-Za-z]|<[a-z][\w:-]* [\w:-]+=",
        rf"^[ \t]*(?:{_KEYWORDS})(?:[ \t][^\n]*)?:[ \t\r]*$",
        r"^[ \t]*(?:(?:from [\w.]+ )?import |package |return )[^ \n]+[ \r]*$",
        r"^[ \t]*(?:from [\w.]+ import |assert [^\n]*(?: in | is |[\"'_.]\w))",
        r"^[ \t]*(?:@\w|#include|#define|//|/\*|\* @)",
        r"^(?:[^ \n]+ +){0,4}[^ \n]*\d\d:\d\d?:\d\d|^\W?(?:DEBUG|INFO|WARN|ERROR)|^\d{6} \d{6} ",  # A log record.
    ]
)
# Syntax that shows a text to be code or a log, if frequent. Such a line can have a name outside its literals.
_WEAK_SYNTAX = "|".join(
    [
        r'^[ \t]+(?:\{ ?"[^"\n]*", |# |>>> )|[",;)] +// |\) -> ',
        # Declarations with no semicolon, as in TypeScript, Kotlin, Swift, Scala, Go and Python.
        r"""^[ \t]+(?:(?:readonly )?['"]?[\w$-]+['"]?\?: |\| ['"{])|^\t+\w+ +[a-z]\w*\.[A-Z]""",
        r"\w: (?:[\w.]+(?:\[\]|[<\[][A-Za-z][\w, ]*[<>\[\]])|[^ \n]+ \| (?:undefined|null|None))",
        r"^[ \t]*(?:[a-z]+ ){0,3}(?:val|var|let|const) \w+: |^(?:export|import) (?:type )?[*{]",
        r'; (?:then|do)[ \r]*$|["=]\$[({]\w|^[ \t]*(?:fi|esac|set -\w+)\b[ a-z\r]*$|^\++ [a-z/][^ \n]* -',  # Shell.
        r"^[ \t]*(?:end|(?:module|class) [A-Z]\w+|def [a-z_.]+|require [^ \n]+)\r?$| do \|\w",  # Ruby.
        # A compiler's diagnostic, or a result of `grep -n`.
        rf'^[ \t]*(?:\[\w+\] +)?[^ \n]+\.(?:{SOURCE_FILE_EXTENSIONS})(?:[:(]\[?|", line )\d',
        r"^\[ *\d+\.\d{6}\] |^\d{10}\.\d{3,6}\s|-\d\d\.\d\d\.\d\d\.\d{6} ",  # Uptime, Unix time or a DB2 timestamp.
        # Uptime in a JVM's log, a memory address, and the path of a source file.
        rf"^\[?\d+[.,]\d{{3}}(?:s\]|: \[)|\b0x[0-9a-f]{{8,16}}\b|/\w+/[\w+-]+\.(?:{SOURCE_FILE_EXTENSIONS})\b",
        # A package manager's output.
        r"[ .:_](?:x86_64|amd64|aarch64|arm64|i686|noarch)\b|\.(?:deb|rpm|whl)\b|\.(?:fc|el)\d",
        r"\(\d[^ \n]*-\d[^ \n]*\) \.\.\.",
        # A terminal session, a package's version, and a system directory.
        r"\x1b\[\d|^\$ [a-z]|^(?:Get|Hit|Ign)(?::\d| http)|[a-z][-@]v?\d+\.\d+\.\d|[ ='\"]/(?:usr|opt|etc|Library)/",
        # The progress of a build or of tests, and a stack frame.
        r"^(?:\[ *\d+(?:/\d+|%)\]|--) (?:Building|Check|Detecting|Found|Installing|Linking|Looking|Performing) ",
        r"^\[ *\d+/\d+\] [a-z][\w+]*-|^checking .*\.\.\. |^ +\[(?:exec|java\w*|junit)\] |^#\d+ (?:\d+\.\d+ |DONE)",
        r"^ *(?:Compiling|Downloading|Collecting) [a-z][^ \n]*(?: [v(]\d|\r?$)|^Requirement already |^npm [A-Za-z]{3}",
        r"^ *(?:=== RUN|--- PASS|--- FAIL|(?:PASS|FAIL|ok)[ \t]+\S+/)| \.\.\. ok|^\s+at \S+ ?\(\S+:\d",
    ]
)
_CODE_LINE_SET = re2.Set.SearchSet()  # A set only reports whether it matches, which is much faster than a search.
_SYNTAX_INDEX = _CODE_LINE_SET.Add(f"(?m){_SYNTAX}")
_CODE_LINE_SET.Add(f"(?m){_WEAK_SYNTAX}")
_CODE_LINE_SET.Compile()
# A shebang, a nested schema, or the top-level keys of Kubernetes manifests, Compose files and CI workflows.
_CONFIGURATION_SET = re2.Set.SearchSet()
_CONFIGURATION_SET.Add(
    r"(?m)\A#! ?/|^openapi: |^apiVersion: [\w./\"']*v\d|^(?:services|jobs):\r?\n +[\w-]+:\r?$|^ +(?:- )?uses: \S+@"
    r"|^ {8,}type: object\r?$"
)
_CONFIGURATION_SET.Compile()
# A block comment or a docstring, whose lines are otherwise like those of a list or an indented paragraph.
_DOCUMENTATION_SET = re2.Set.SearchSet()
_DOCUMENTATION_SET.Add(r'/\*\*?\r?\n[ \t]+\*|(?:\)|-> [^\n]+):\r?\n +r?"""|\n +(?:Parameters|Returns)\r?\n +-----')
_DOCUMENTATION_SET.Compile()
_DOCUMENTATION_LINE = re.compile(rb"\n(?:[ \t]++\*|    \s*+\S)")
_LICENCE_NAME = re.compile(r"Public Licen[cs]e|Licen[cs]ed under|Free Software|SPDX-License")
_MAX_NOTICE_LENGTH = 1000
_COMMENT_START = re.compile(r"[ \t]*+(?://|/\*)|[ \t]++\*(?!\S)")
_NOTICE_LINE = re.compile(rf"{_COMMENT_START.pattern}|[ \t]*+(?:\#|--|;;)")
_DECLARATION_START = re.compile(r"[ \t]*+(?:func|def|fn|public|private|protected) [^(\n]*+\(")
# Other configuration differs from a tool's result in YAML by its comments.
_COMMENT_LINE = re.compile(r"\n *+# ")
_NESTED_KEY_OR_COMMENT = re.compile(r"\n(?: ++(?:- )?[a-z][\w./-]*+:(?!\S)| *+#(?!#))")
_MIN_CONFIGURATION_LINE_COUNT = 8
_MIN_CONFIGURATION_LINE_SHARE = 0.5
# A tool's result in YAML often holds prose, so these lines do not make their text code.
_YAML_LINE = re.compile(r"(?:[ \t]++|- )++[a-z][\w./-]*+:(?: \S++(?<![;,({]))?\s*+")
_LITERAL = re.compile(
    r"""(?://|\#|/\*|<!--|--(?= ))(?<![:\w&]\#)(?<!://)[^\n]*+|"[^"\n]*+"?|'(?<![\w&<]')(?:[^'\n]|(?<=\w)'(?=\w))*+'?|"""
    r"""`[^`\n]*+`|>(?<![-= ]>)[^<>\n]++"""
)
_SENTENCE_WORDS = re.compile(r" (?:[^\W\d_]{1,20}+,? ){4}")  # A literal prefix makes the search much faster.
# The line number that a file viewer adds. A colon must not be that of a time.
_LINE_NUMBER = re.compile(r" {0,8}+\d{1,6}+(?:[\t→|]|:(?!\d) ?)")
_NUMBERED_LINE_START = re.compile(rf"\n{_LINE_NUMBER.pattern}")
# A log record or a command substitution, in which a value needs no quotes.
_LOG_OR_SHELL = re.compile(r"\d\d:\d\d|\d{6} \d{6}|\b(?:DEBUG|INFO|WARN|ERROR)|\$\(")
_SETTING = re.compile(r"[^(=]*+= ?[^\s;,(){]++\s*+")  # As in an INI file.
_SEGMENT_BEFORE = re.compile(r"(?<=[a-z\d][-_.])")  # After a slash, it can be a password, as in `user/password@host`.
_SEGMENT_AFTER = re.compile(r"[-_./][a-z\d]")
_MIN_CODE_LINE_COUNT = 3
_MIN_CODE_LINE_SHARE = 0.25
_MIN_DOCUMENTATION_LINE_SHARE = 0.4
_MAX_SAMPLE_LENGTH = 6000
_MAX_LINE_START_DISTANCE = 200


class TextKind(Enum):
    PROSE = auto()
    COMMENT = auto()
    """A comment, a string or a log message in a text that is mostly code. Most unusual words there are identifiers."""
    CODE = auto()
    FOREIGN = auto()
    """A passage that is left to the tagger of another language. `TextKindMap` itself does not return this."""


def is_yaml_line(line: str) -> bool:
    return bool(_YAML_LINE.fullmatch(line))


def _has_sentence(line: str) -> bool:
    return bool(_SENTENCE_WORDS.search(" " + line.lstrip(" ")))


def is_source_code(text: str) -> bool:
    """Return whether enough lines of `text` have the syntax of code, logs or markup."""
    if text.count("\n", 0, _MAX_SAMPLE_LENGTH) + 1 < _MIN_CODE_LINE_COUNT:
        return False
    return _has_code_lines(text[:_MAX_SAMPLE_LENGTH])


@lru_cache(maxsize=256)  # Several steps ask about each text of a batch.
def _has_code_lines(text: str) -> bool:
    text = _NUMBERED_LINE_START.sub("\n", text)
    sample = text.encode(errors="replace")
    if _CONFIGURATION_SET.Match(sample):
        return True
    if "# " in text and _COMMENT_LINE.search(text):
        line_count = len(_NESTED_KEY_OR_COMMENT.findall(text))
        if line_count >= max(_MIN_CONFIGURATION_LINE_COUNT, _MIN_CONFIGURATION_LINE_SHARE * text.count("\n")):
            return True
    if not _CODE_LINE_SET.Match(sample):
        return False
    if _DOCUMENTATION_SET.Match(sample) and _is_mostly_documentation(sample):
        return True
    lines = list(filter(bytes.strip, sample.splitlines()))
    min_count = max(_MIN_CODE_LINE_COUNT, math.ceil(_MIN_CODE_LINE_SHARE * len(lines)))
    return any(islice(filter(_CODE_LINE_SET.Match, lines), min_count - 1, None))


def _is_mostly_documentation(sample: bytes) -> bool:
    return len(_DOCUMENTATION_LINE.findall(sample)) >= _MIN_DOCUMENTATION_LINE_SHARE * sample.count(b"\n")


def is_in_licence_notice(text: str, offset: int) -> bool:
    """Return whether `offset` is in an unbroken sequence of comment lines that has named a licence before it."""
    *lines, current_line = text[max(0, offset - _MAX_NOTICE_LENGTH) : offset].split("\n")
    comment_lines = takewhile(_NOTICE_LINE.match, [current_line, *reversed(lines)])
    return any(map(_LICENCE_NAME.search, comment_lines))


def is_in_statement(text: str, offset: int) -> bool:
    """Return whether `offset` is in a program's statement and outside its literals, where a word is an identifier."""
    window_start = max(0, offset - _MAX_LINE_START_DISTANCE)
    _, line_break, prefix = text[window_start:offset].rpartition("\n")
    line = prefix + text[offset : offset + _MAX_LINE_START_DISTANCE].partition("\n")[0]
    if (window_start and not line_break) or TextKindMap(line, True).get_kind(len(prefix)) is not TextKind.CODE:
        return False
    return not (_LOG_OR_SHELL.search(_LITERAL.sub("", line)) or _SETTING.fullmatch(line)) and is_source_code(text)


def is_name_segment(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is a part of a longer name, as in `acme-db`, `org.acme` and `acme/server`."""
    return bool(_SEGMENT_BEFORE.match(text, start) or _SEGMENT_AFTER.match(text, end))


class TextKindMap:
    """Gives the kind of text at any offset. Lines are classified on demand, because few contain a possible name.

    Args:
        text: Normalized text.
        is_code: Whether the document that `text` is part of is mostly code, or None to decide from `text`.
    """

    def __init__(self, text: str, is_code: bool | None) -> None:
        self._text = text
        self._is_code = is_code
        self._has_markup = "</" in text
        self._line_start = self._line_end = -1
        self._offsets: list[int] = []
        self._kinds: list[TextKind] = []

    @property
    def is_code(self) -> bool:
        if self._is_code is None:
            self._is_code = is_source_code(self._text)
        return self._is_code

    def may_be_prose(self, offset: int) -> bool:
        """Return False if `get_kind` would not return `PROSE`. This test is much faster."""
        if self._has_markup or not self.is_code:
            return True
        # Without a bound, asking about each word of one long line would take quadratic time.
        line_break = self._text.rfind("\n", max(0, offset - _MAX_LINE_START_DISTANCE), offset)
        return line_break < 0 or self._text[line_break + 1].isupper()

    def get_kind(self, offset: int) -> TextKind:
        if not self._line_start <= offset <= self._line_end:
            self._line_start = self._text.rfind("\n", 0, offset) + 1
            line_end = self._text.find("\n", offset)
            self._line_end = len(self._text) if line_end < 0 else line_end
            number = _LINE_NUMBER.match(self._text, self._line_start, self._line_end)
            content_start = number.end() if number else self._line_start
            parts = list(self._split_line(self._text[content_start : self._line_end]))
            self._offsets, self._kinds = [content_start + start for start, _ in parts], [kind for _, kind in parts]
        return self._kinds[max(0, bisect_right(self._offsets, offset) - 1)]

    def _split_line(self, line: str) -> Iterator[tuple[int, TextKind]]:
        """Yield the offset at which each part of `line` starts, and its kind."""
        literal_kind = TextKind.COMMENT if self.is_code else TextKind.PROSE
        if is_yaml_line(line) or (self.is_code and _COMMENT_START.match(line)):
            yield 0, TextKind.COMMENT
            return
        indexes = _CODE_LINE_SET.Match(line.encode(errors="replace"))
        has_syntax = indexes and _SYNTAX_INDEX in indexes
        if not has_syntax or (_has_sentence(_LITERAL.sub("", line)) and not _DECLARATION_START.match(line)):
            # An unindented sentence is the text around the code, and not a line of a block comment.
            is_paragraph = not indexes and line[:1].isupper() and _has_sentence(line)
            yield 0, TextKind.PROSE if is_paragraph else literal_kind
            return
        yield 0, TextKind.CODE
        for literal in _LITERAL.finditer(line):
            yield literal.start(), TextKind.PROSE if literal[0][0] == ">" and "</" in line else literal_kind
            yield literal.end(), TextKind.CODE
