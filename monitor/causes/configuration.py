"""Reconstructs a version's prompt, model, parameters and tools from a few of its runs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from tracesieve.collector.assembly.system_prompt import VALUE_MASK, mask_system_prompt, mask_text
from tracesieve.collector.dialects.parsers.values import parse_json
from tracesieve.schemas.run import ToolDefinition
from tracesieve.schemas.summary import StoredRun
from tracesieve.scorers.word_lists import load_word_lists

_NAMES = load_word_lists(__file__)
_PARAMETER_NAMES = {re.sub("[_.]", "", name): name for name in _NAMES["parameters"]}
_MAX_PARAMETER_LENGTH = 200
_WORD_PATTERN = re.compile(r"[^\s,.;:、。]+")


@dataclass(slots=True)
class Configuration:
    """What most of the sampled runs of a version have. None means that the traces do not record it.

    Attributes:
        tools: The lines of each tool's definition, by its name.
    """

    prompt_lines: list[str] | None
    model: str | None
    parameters: dict[str, str]
    tools: dict[str, list[str]] | None


def build_configuration(stored_runs: Sequence[StoredRun]) -> Configuration:
    """Return the configuration that `stored_runs` have in common."""
    runs = [stored_run.run for stored_run in stored_runs]
    models = Counter(model for run in runs if (model := run.versions.get("model")))
    parameter_counts = Counter(item for stored_run in stored_runs for item in _extract_parameters(stored_run).items())
    tool_lists = [run.tools for run in runs if run.tools]
    tool_counts = Counter((tool.name, tuple(_format_tool(tool))) for tools in tool_lists for tool in tools)
    # In reverse order of frequency, so that the most frequent definition of a tool is kept.
    tools = {name: list(lines) for (name, lines), _ in reversed(tool_counts.most_common())}
    return Configuration(
        prompt_lines=_merge_prompts([lines for run in runs if (lines := mask_system_prompt(run))]),
        model=models.most_common(1)[0][0] if models else None,
        parameters={name: value for (name, value), count in parameter_counts.items() if 2 * count > len(runs)},
        tools=tools or None,
    )


def _merge_prompts(prompts: list[list[str]]) -> list[str] | None:
    """Return the most frequent prompt, with the words that most of the others lack masked as user values."""
    if not prompts:
        return None
    lines, count = Counter(map(tuple, prompts)).most_common(1)[0]
    if count == len(prompts):
        return list(lines)
    line_counts = Counter(line for prompt in prompts for line in set(prompt))
    varying_texts = [" ".join(line for line in prompt if line_counts[line] < len(prompts)) for prompt in prompts]
    common_words = set.intersection(*(set(_WORD_PATTERN.findall(text)) for text in varying_texts))
    if not common_words and 2 * count > len(prompts):  # Two different prompts, as opposed to one with values in it.
        return list(lines)
    merged_lines: list[str] = []
    for line in lines:
        if line_counts[line] < len(prompts):
            line = mask_text(_WORD_PATTERN.sub(lambda word: word[0] if word[0] in common_words else VALUE_MASK, line))
        if VALUE_MASK not in line or merged_lines[-1:] != [line]:
            merged_lines.append(line)
    return merged_lines


def _format_tool(tool: ToolDefinition) -> list[str]:
    lines = [mask_text(line) for line in tool.description.splitlines() if line.strip()]
    schema = tool.parameters or {}
    properties, required = schema.get("properties"), schema.get("required")
    for name, definition in sorted(properties.items()) if isinstance(properties, dict) else ():
        label = "required parameter" if isinstance(required, list) and name in required else "parameter"
        lines.append(mask_text(f"{label} {name}: {_format_value(definition)}"))
    return lines


def _extract_parameters(stored_run: StoredRun) -> dict[str, str]:
    """Return the request parameters of the run's first model call, under the same names for every framework."""
    span_id = next((call.span_id for call in stored_run.run.model_calls), None)
    attributes = next((span.attributes for span in stored_run.spans if span.span_id == span_id), {})
    values: dict[str, Any] = {}
    for key, value in attributes.items():
        if key in _NAMES["object_attributes"] and isinstance(parsed_value := parse_json(value), dict):
            values |= parsed_value
        for prefix in _NAMES["attribute_prefixes"]:
            if key.startswith(prefix):
                values[key.removeprefix(prefix)] = value
    return {
        name: _format_value(value)[:_MAX_PARAMETER_LENGTH]
        for key, value in values.items()
        if value is not None and (name := _PARAMETER_NAMES.get(re.sub("[_.]", "", key).lower()))
    }


def _format_value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()
