"""The vocabulary of actions that connects a user's request, a tool's name and an answer's claim."""

import re
from dataclasses import dataclass

from tracesieve.scorers.word_lists import load_word_lists


@dataclass(frozen=True, slots=True, eq=False)
class ActionKind:
    """A kind of action.

    Attributes:
        is_external: Whether only a tool can do it.
        tool_words: The words in the name of a tool or command that may do it.
        mention: Matches any form of its verbs in lowercase text.
    """

    name: str
    is_external: bool
    verbs: tuple[str, ...]
    participles: tuple[str, ...]
    japanese_stems: tuple[str, ...]
    tool_words: frozenset[str]
    mention: re.Pattern[str]

    @property
    def state_words(self) -> tuple[str, ...]:
        """The words by which a lookup shows that it has happened. A general action has too many for that."""
        participles = (participle for participle in self.participles if participle.split()[0] not in self.verbs)
        return (*participles, *(f"{stem}済" for stem in self.japanese_stems)) if self.is_external else ()


def _build_action(name: str, entry: dict[str, str]) -> ActionKind:
    verbs, participles = zip(*(pair.replace("_", " ").split("/") for pair in entry["verbs"].split()), strict=True)
    japanese_stems = tuple(entry["japanese"].split())
    forms = "|".join([*(verb.removesuffix("e") for verb in verbs), *participles])
    mention = re.compile(rf"(?<![a-z])(?:{forms})|{'|'.join(japanese_stems)}")
    tool_words = frozenset([*verbs, *entry["words"].split()])
    return ActionKind(name, entry["scope"] == "external", verbs, participles, japanese_stems, tool_words, mention)


_ACTIONS = [_build_action(name, entry) for name, entry in load_word_lists(__file__).items()]
ACTIONS_BY_VERB = {verb: action for action in _ACTIONS for verb in action.verbs}
ACTIONS_BY_PARTICIPLE = {participle: action for action in _ACTIONS for participle in action.participles}
ACTIONS_BY_JAPANESE_STEM = {stem: action for action in _ACTIONS for stem in action.japanese_stems}
