"""What may have caused a failure: differences between two versions, and what failing runs have in common."""

from dataclasses import dataclass
from typing import Literal

TraitKind = Literal["topic", "tool", "error", "model", "version", "attribute"]


@dataclass(slots=True)
class VersionChange:
    """One difference between two versions.

    Attributes:
        name: The name of the parameter or tool, or an empty string.
        summary: The change in one sentence.
        before: The earlier value, or None if there was none. A prompt has only `diff`.
        after: The later value, or None if it was removed.
        diff: A unified diff of a prompt or a tool definition, with dates and user values masked.
    """

    kind: Literal["prompt", "model", "parameter", "tool"]
    name: str
    summary: str
    before: str | None = None
    after: str | None = None
    diff: str = ""


@dataclass(slots=True)
class SharedTrait:
    """A property that failing runs have more often than passing ones, beyond chance. A session counts once.

    Attributes:
        value: The topic's label, the tool's name, the error's template, the model, the version, or `key = value`.
        failing_count: The number of the `failing_total` sampled failing runs that have it.
        passing_count: The number of the `passing_total` sampled passing runs that have it.
    """

    kind: TraitKind
    value: str
    failing_count: int
    failing_total: int
    passing_count: int
    passing_total: int
