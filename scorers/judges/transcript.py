"""Renders a run for a judge: only the allowed evidence, blinded to the model and version, and truncated to fit."""

import json
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tracesieve.common.matching import NEVER_MATCHES
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.judges.rubric import EvidenceKind
from tracesieve.scorers.run_accessors import get_user_messages
from tracesieve.scorers.word_lists import load_word_lists

BLINDED_PLACEHOLDER = "[hidden]"
MIN_TRUNCATED_CHARACTERS = 400
MAX_LABEL_CHARACTERS = 200
# The space reserved for the marker inside a truncated entry, and for the line that replaces omitted entries.
_TRUNCATION_MARKER_CHARACTERS = 40
_OMISSION_LINE_CHARACTERS = 100
_EVIDENCE_BY_ROLE = {"system": "system", "tool": "tools"}
_LABEL_BY_ROLE = {"system": "instructions", "tool": "tool result"}
_PATTERNS = {name: re.compile("|".join(items), re.IGNORECASE) for name, items in load_word_lists(__file__).items()}


class TranscriptEntry(NamedTuple):
    """One line of a transcript. `label` names the speaker or the source of `text`."""

    label: str
    text: str


def build_entries(run: Run, evidence: Collection[EvidenceKind]) -> list[TranscriptEntry]:
    """Build the entries for the allowed kinds of `evidence`, with model, version and treatment names hidden."""
    pattern = _compile_blinding_pattern(run)
    return [
        TranscriptEntry(pattern.sub(BLINDED_PLACEHOLDER, label), pattern.sub(BLINDED_PLACEHOLDER, text))
        for label, text in iter_entries(run, evidence)
    ]


def render_transcript(entries: list[TranscriptEntry], max_characters: int) -> tuple[str, bool]:
    """Render each entry as a JSON object on its own line, so that no text can impersonate another speaker.

    To fit `max_characters`, the longest entries are truncated first, and then entries in the middle are omitted.

    Returns:
        The transcript, and whether it was shortened.
    """
    lines = [_format_line(label, text) for label, text in entries]
    if _count_characters(lines) <= max_characters:
        return "\n".join(lines), False
    max_entry_characters = max_characters // 2
    while True:
        lines = [_format_line(label, _truncate_middle(text, max_entry_characters)) for label, text in entries]
        if _count_characters(lines) <= max_characters:
            return "\n".join(lines), True
        if max_entry_characters <= MIN_TRUNCATED_CHARACTERS:
            return "\n".join(_omit_middle_lines(lines, max_characters)), True
        max_entry_characters = max(MIN_TRUNCATED_CHARACTERS, max_entry_characters * 3 // 4)


def iter_entries(run: Run, evidence: Collection[EvidenceKind]) -> Iterator[TranscriptEntry]:
    """Yield the entries for the allowed kinds of `evidence`, with no name hidden."""
    includes_tools = "tools" in evidence
    last_user_index = max((index for index, _ in get_user_messages(run)), default=None)
    if "documents" in evidence:
        for retrieval in run.retrievals:
            for number, document in enumerate(retrieval.documents, 1):
                yield TranscriptEntry(f"document {document.id or number}", document.text)
    if last_user_index is None and run.input:
        yield TranscriptEntry("user", run.input)
    for index, message in enumerate(run.messages):
        if message.delegated and not includes_tools:
            continue
        is_included = _EVIDENCE_BY_ROLE.get(message.role, "conversation") in evidence or index == last_user_index
        is_final_answer = index == len(run.messages) - 1 and message.role == "assistant" and message.text == run.output
        if message.text and is_included and not is_final_answer:
            label = _LABEL_BY_ROLE.get(message.role, message.role)
            yield TranscriptEntry(f"{label}, inside a tool call" if message.delegated else label, message.text)
        if includes_tools:
            yield from map(_build_call_entry, message.tool_calls)
    for call in run.tool_calls:
        if includes_tools and call.message_index is None:  # Application code made the call, so it is in no message.
            yield _build_call_entry(call)
            yield TranscriptEntry("tool result", call.result or call.error_message)
    yield TranscriptEntry("assistant's final answer", run.output or "[none: the run ended without one]")


def _build_call_entry(call: ToolCall) -> TranscriptEntry:
    label = f"failed call to {call.name}" if call.error else f"call to {call.name}"
    return TranscriptEntry(label, json.dumps(call.arguments, ensure_ascii=False))


def _compile_blinding_pattern(run: Run) -> re.Pattern[str]:
    """Compile a pattern for the names that reveal which model, version or experiment treatment produced `run`."""
    model_names = {call.model for call in run.model_calls if call.model}
    model_families = _PATTERNS["model_families"].findall(" ".join(model_names))
    treatments = [str(value) for key, value in run.attributes.items() if _PATTERNS["treatment_keys"].search(key)]
    names = {*model_names, *model_families, run.version, *run.versions.values(), *treatments}
    identifying_names = [name for name in names if name and not _PATTERNS["generic_values"].fullmatch(name)]
    identifying_names.sort(key=lambda name: (-len(name), name))  # A name must be tried before its prefixes.
    alternatives = "|".join(map(re.escape, identifying_names)) or NEVER_MATCHES
    return re.compile(rf"(?<![A-Za-z0-9])(?:{alternatives})(?![A-Za-z0-9])", re.IGNORECASE)


def _format_line(label: str, text: str) -> str:
    return json.dumps({label[:MAX_LABEL_CHARACTERS]: text}, ensure_ascii=False)


def _truncate_middle(text: str, max_characters: int) -> str:
    if len(text) <= max_characters + _TRUNCATION_MARKER_CHARACTERS:
        return text
    half_length = max_characters // 2
    return f"{text[:half_length]}[… {len(text) - 2 * half_length} characters cut …]{text[-half_length:]}"


def _omit_middle_lines(lines: list[str], max_characters: int) -> list[str]:
    """Keep a quarter of the budget for the first lines and the rest for the last. The last line is always kept."""
    head = _take_fitting_lines(lines, max_characters // 4)
    tail_characters = max_characters - _count_characters(head) - _OMISSION_LINE_CHARACTERS
    reversed_remainder = lines[len(head) :][::-1]
    tail = _take_fitting_lines(reversed_remainder, tail_characters)[::-1] or lines[-1:]
    omitted_count = len(lines) - len(head) - len(tail)
    return [*head, _format_line("cut", f"[… {omitted_count} entries cut …]"), *tail]


def _count_characters(lines: list[str]) -> int:
    """Count the characters of `lines`, including one newline for each."""
    return sum(map(len, lines)) + len(lines)


def _take_fitting_lines(lines: list[str], max_characters: int) -> list[str]:
    character_count = 0
    for index, line in enumerate(lines):
        character_count += len(line) + 1
        if character_count > max_characters:
            return lines[:index]
    return lines
