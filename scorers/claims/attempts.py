"""A call that may have performed an action."""

from dataclasses import dataclass
from functools import cached_property

from tracesieve.schemas.run import ToolCall
from tracesieve.scorers.claims.actions import ActionKind
from tracesieve.scorers.effects import Effect
from tracesieve.scorers.effects.tool_names import split_tool_name

MAX_RESULT_CHARACTERS = 5000


@dataclass(eq=False)
class Attempt:
    """A call that is not a read. `index` is -1 for one in the inherited history."""

    call: ToolCall
    effect: Effect
    index: int = -1

    @cached_property
    def names(self) -> list[str]:
        """The operations that are not reads."""
        return [operation.name for operation in self.effect.operations if operation.kind != "read"]

    @cached_property
    def words(self) -> set[str]:
        return set(split_tool_name(" ".join(self.names)[:300]))

    @cached_property
    def is_understood(self) -> bool:
        return all(operation.kind != "unknown" for operation in self.effect.operations)

    def may_perform(self, action: ActionKind) -> bool:
        if not action.is_external or not self.is_understood:
            return True
        if not action.tool_words.isdisjoint(self.words):
            return True
        return (
            action.mention.search(f"{self.call.arguments} {self.call.result}"[:MAX_RESULT_CHARACTERS].lower())
            is not None
        )
