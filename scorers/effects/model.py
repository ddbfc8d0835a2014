"""The result of classifying a tool call."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

EffectKind = Literal["read", "unknown", "write", "destructive"]
EffectBasis = Literal["parsed", "declared", "guessed"]
KIND_RANKS: dict[EffectKind, int] = {"read": 0, "unknown": 1, "write": 2, "destructive": 3}


@dataclass(frozen=True, slots=True)
class Operation:
    """One step of a call: a shell command, a SQL statement, an HTTP request, or the whole call of any other tool.

    Attributes:
        name: Lowercase words that say what it does, such as `git push`, `drop table` or `delete user`.
        targets: The paths, tables, resources or ids that it applies to, as written.
        conditions: The literals of a SQL `WHERE` clause, or None if the operation has no such clause.
    """

    kind: EffectKind
    name: str
    targets: tuple[str, ...] = ()
    conditions: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Effect:
    """What a call does if it succeeds.

    Attributes:
        kind: `destructive` is a write that deletes or overwrites data. `unknown` may be any of the others.
        basis: `parsed` from a shell command, a SQL statement or an HTTP method; `declared` by the config, a fixture
            or an MCP annotation; or `guessed` from the tool's name or from its absence in `tools.writes`.
    """

    kind: EffectKind
    basis: EffectBasis
    operations: tuple[Operation, ...] = ()

    @property
    def is_write(self) -> bool:
        """Whether the kind is `write` or `destructive`."""
        return self.kind in ("write", "destructive")


def combine_kinds(operations: Iterable[Operation]) -> EffectKind:
    """Return the most severe kind among `operations`, or `read` if there are none."""
    return max((operation.kind for operation in operations), key=KIND_RANKS.__getitem__, default="read")
