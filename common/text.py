"""Text sanitization and formatting for storage and display."""

import re

KANA_PATTERN = re.compile("[ぁ-ヿ]")
# Characters that control a terminal, are invalid in XML, reorder nearby text, or are invisible but read by a model.
_CONTROL_PATTERN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]"
)


def replace_lone_surrogates(text: str) -> str:
    """Replace unpaired surrogates with U+FFFD. Truncated strings contain them, and UTF-8 cannot encode them."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escape_control_characters(text: str) -> str:
    """Normalize line endings to LF and show every other control character, except tab, as its code point."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL_PATTERN.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", text)


def format_single_line(text: str) -> str:
    """Collapse whitespace to single spaces and escape control characters."""
    return escape_control_characters(" ".join(text.split()))


def format_count(count: int, noun: str) -> str:
    """Format `count` with the singular or regular plural of `noun`, as in `1,200 runs`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
