"""Masks the parts of a system prompt that differ between runs, and derives a prompt version from the rest."""

import re
from functools import lru_cache
from itertools import takewhile

import xxhash

from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import Run
from tracesieve.scorers.word_lists import load_word_lists

VALUE_MASK = "<value>"
MAX_PROMPT_LENGTH = 100_000
_MAX_CACHED_LINE_LENGTH = 4000
_MIN_IDENTIFIER_LENGTH = 4
_WORDS = {name: "|".join(words) for name, words in load_word_lists(__file__).items()}
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_VALUE_PATTERN = re.compile(
    "|".join(
        (
            PSEUDONYM_PATTERN.pattern,
            r"\b\d{4}[-/.]\d\d?[-/.]\d\d?(?:T[\d:.]+(?:Z|[+-][\d:]+)?)?|\b\d\d?[-/.]\d\d?[-/.]\d{4}\b|\b\d\d?/\d\d?/\d\d\b",
            r"\b\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm]\b)?",
            rf"\b(?:{_DAY} (?:of )?(?:{_WORDS['months']})|(?:{_WORDS['months']})\.? {_DAY})\b(?:,? \d{{4}})?",
            rf"\b(?:{_WORDS['months']}) \d{{4}}|\b(?:{_WORDS['weekdays']})\b",
            r"(?:\d{4}年)?\d\d?月\d\d?日(?:[(（][月火水木金土日][)）])?|\d\d?時\d\d?分|[月火水木金土日]曜日",
            # An e-mail address, a UUID, or another id: a long number, or a word with at least three digits.
            r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b\d{7,}\b",
            r"(?<![\w-])(?=[\w-]{0,40}[A-Za-z])(?:[A-Za-z_-]{0,40}\d){3}[\w-]{0,64}",
        )
    ),
    re.ASCII,
)
# A short field about the current user or moment, such as "Customer tier: gold".
_FIELD_PATTERN = re.compile(
    rf"""(?P<label>(?:^|(?<=[.,;{{] )|(?<=[。、]))[-*\s"]{{0,8}}(?:the\ )?(?:{_WORDS["field_owners"]})(?:'s)?[ _の]?"""
    rf"""(?:(?:{_WORDS["field_names"]})?"?\ ?[:：=]|(?:{_WORDS["field_names"]})\ is(?=\ ))\ ?)"""
    r"""[^.,;。、\n]{1,40}(?=[.,;。、]|$)""",
    re.IGNORECASE,
)
_MASK_RUN_PATTERN = re.compile(rf"{VALUE_MASK}(?:[ ,・]{{0,2}}{VALUE_MASK})+")


def mask_system_prompt(run: Run) -> list[str]:
    """Return the non-empty lines of the run's opening system messages, with dates and user values masked."""
    return _mask_lines(_get_system_prompt(run))


def hash_system_prompt(run: Run) -> str | None:
    """Return a version that changes when the masked system prompt does, or None if the run has none."""
    return _hash_prompt(_get_system_prompt(run))


def _get_system_prompt(run: Run) -> str:
    main_messages = (message for message in run.messages if not message.delegated)
    messages = takewhile(lambda message: message.role == "system", main_messages)
    prompt = "\n".join(message.text for message in messages)[:MAX_PROMPT_LENGTH]
    for identifier in (run.user_id, run.session_id):
        if identifier and len(identifier) >= _MIN_IDENTIFIER_LENGTH and not identifier.isalpha():
            prompt = prompt.replace(identifier, VALUE_MASK)
    return prompt


def _mask_lines(prompt: str) -> list[str]:
    return [
        _mask_cached_line(line) if len(line) <= _MAX_CACHED_LINE_LENGTH else mask_text(line)
        for line in prompt.splitlines()
        if line and not line.isspace()
    ]


@lru_cache(maxsize=32)
def _hash_prompt(prompt: str) -> str | None:
    lines = _mask_lines(prompt)
    return xxhash.xxh32_hexdigest("\n".join(lines).encode(errors="replace")) if lines else None


def mask_text(line: str) -> str:
    """Replace the dates, times, ids and user values in one line with `VALUE_MASK`."""
    line = _FIELD_PATTERN.sub(rf"\g<label>{VALUE_MASK}", line.strip())
    return _MASK_RUN_PATTERN.sub(VALUE_MASK, _VALUE_PATTERN.sub(VALUE_MASK, line))


# Most lines are the same in every run, even when one of them holds the date.
_mask_cached_line = lru_cache(maxsize=4096)(mask_text)
