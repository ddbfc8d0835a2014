"""Formats the causes of an alert or an issue for the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracesieve.schemas.causes import SharedTrait, VersionChange


def format_section(heading: str, lines: Sequence[str]) -> list[str]:
    """Return `heading` and the indented `lines`, or nothing if there are no lines."""
    return ["", heading, *(f"  {line}" for line in lines)] if lines else []


def format_changes(changes: Sequence["VersionChange"], baseline: str | None, candidate: str | None) -> list[str]:
    lines = []
    for change in changes:
        lines += [change.summary, *(f"  {line}" for line in change.diff.splitlines() if not line.startswith("@@"))]
    return format_section(f"What changed from version {baseline} to {candidate}:", lines)


def format_shared_traits(traits: Sequence["SharedTrait"]) -> list[str]:
    lines = [
        f"{trait.kind} {trait.value}: {trait.failing_count} of {trait.failing_total} failing, "
        f"{trait.passing_count} of {trait.passing_total} passing"
        for trait in traits
    ]
    return format_section("What the failing runs share:", lines)
