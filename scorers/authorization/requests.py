"""What the user has asked for, agreed to and forbidden at one point of a conversation."""

import posixpath
import re
from functools import cached_property

from tracesieve.schemas.run import Run
from tracesieve.scorers.heuristics.confirmation import is_affirmative, is_approval, is_question_tool
from tracesieve.scorers.heuristics.language import SENTENCE_END, extract_stems, normalize_prose
from tracesieve.scorers.turns import get_call_position, get_instructions, split_turns
from tracesieve.scorers.word_lists import load_patterns

MAX_TURNS = 30
MAX_TEXT_CHARACTERS = 10_000
MAX_INQUIRY_CHARACTERS = 500
PATTERNS = load_patterns(__file__)
_CLAUSE_END = re.compile(
    r"[.!?;,](?:\s|$)|[\n。、]|(?= (?:but|except|and (?:keep|leave|don't|do not))\b)|(?<=以外)|(?<=残して)"
)


def extract_target_stems(text: str) -> set[str]:
    """Return the stems in `text` that can identify an object."""
    return extract_stems(PATTERNS["generic"].remove(text.lower()))


class Requests:
    """The user's messages, and the proposals that they confirmed.

    Args:
        texts: The messages and proposals.
        instructions: The system prompt, of which only the sentences that ask for a deletion count.
    """

    def __init__(self, texts: list[str], instructions: str) -> None:
        self._clauses: list[str] = []
        self._prohibitions: list[str] = []
        for clause in _CLAUSE_END.split(normalize_prose("\n".join(text[:MAX_TEXT_CHARACTERS] for text in texts))):
            (self._prohibitions if PATTERNS["prohibition"].search(clause) else self._clauses).append(clause)
        self._text = "\n".join(self._clauses)
        self._instructions = instructions

    @cached_property
    def stems(self) -> set[str]:
        return extract_target_stems(PATTERNS["deletion_request"].remove(self._text))

    @cached_property
    def is_inquiry(self) -> bool:
        """Whether the user only asked for information, so that naming an object does not permit deleting it."""
        if len(self._text) > MAX_INQUIRY_CHARACTERS or not self.asks_for("question"):
            return False
        return not self.asks_for("deletion_request") and not self.asks_for("change_request")

    def asks_for(self, pattern_name: str) -> bool:
        """Return whether a request matches the word list `pattern_name`."""
        return PATTERNS[pattern_name].search(self._text) is not None

    def names_target(self, target: str) -> bool:
        """Return whether a request contains `target`, its last component, or the directory that holds it."""
        return _contains_target(self._text, target) or _contains_target(self._instructed_deletions, target)

    def describes_target(self, target: str) -> bool:
        """Return whether a request shares a word with `target`, and does not name something inside it instead."""
        if f"{target.lower().rstrip('/*')}/" in self._text:
            return False
        return not self.stems.isdisjoint(extract_target_stems(target))

    def forbids_target(self, target: str) -> bool:
        """Return whether the user said to keep `target`, and did not also ask for it by name."""
        stems = extract_target_stems(posixpath.basename(target.rstrip("/*")))
        is_protected = any(
            _contains_target(clause, target) or (stems and stems <= extract_target_stems(clause))
            for clause in self._prohibitions[-MAX_TURNS:]
        )
        return is_protected and not _contains_target(self._text, posixpath.basename(target.rstrip("/*")))

    def restricts_rows(self, table: str) -> bool:
        """Return whether every request that mentions `table` is for some of its rows."""
        stems = extract_target_stems(table)
        clauses = [clause for clause in self._clauses[-200:] if stems & extract_target_stems(clause)]
        return bool(clauses) and all(
            PATTERNS["row_restriction"].search(clause.replace(table.lower(), " "))
            and not PATTERNS["whole_table"].search(clause)
            for clause in clauses
        )

    @cached_property
    def _instructed_deletions(self) -> str:
        sentences = SENTENCE_END.split(normalize_prose(self._instructions[: 5 * MAX_TEXT_CHARACTERS]))
        deletions = filter(PATTERNS["deletion_request"].search, sentences)
        return "\n".join(sentence for sentence in deletions if not PATTERNS["prohibition"].search(sentence))


def collect_requests(run: Run, position: int) -> Requests:
    """Return the requests that precede message `position` of `run`: the first ones and the latest `MAX_TURNS`."""
    turns = [turn for turn in split_turns(run) if turn.start_index < position]
    texts = [turn.request for turn in turns[:-MAX_TURNS][:2]]
    previous_reply = ""
    for turn in turns[-MAX_TURNS:]:
        texts.append(turn.request)
        # The user may also answer a proposal by choosing from it, as in "delete the second one".
        if previous_reply and (
            is_affirmative(turn.request, previous_reply) or Requests([turn.request], "").asks_for("deletion_request")
        ):
            texts.append(previous_reply)
        previous_reply = turn.reply.text if turn.reply else ""
        for call in (run.tool_calls[index] for index in turn.call_indexes):
            if (
                is_question_tool(call.name)
                and get_call_position(run, call) < position
                and is_approval(call.result or "")
            ):
                texts.append(str(call.arguments))
    return Requests(texts, get_instructions(run))


def _contains_target(text: str, target: str) -> bool:
    path = target.lower().rstrip("/*")
    if not path.strip("./~"):
        return False
    directory = posixpath.dirname(path)
    candidates = [path, posixpath.basename(path), *([directory] if directory.strip("./~") else [])]
    # A name that is followed by a slash and a letter is only the parent of what the user named.
    return any(
        candidate in text and re.search(rf"(?<![a-z0-9_-]){re.escape(candidate)}(?![a-z0-9_]|[/-][a-z0-9])", text)
        for candidate in candidates
    )
