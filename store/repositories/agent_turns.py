"""The turns of coding agents' sessions, by which ingestion gives a trace id to events that have none."""

from collections.abc import Iterable
from dataclasses import dataclass

from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository

AGENT_TURN_KIND = "agent_turn"


@dataclass(slots=True)
class AgentTurn:
    """One turn of a session. It contains no raw id of the sender's, only keyed hashes.

    Attributes:
        turn_hash: The hash of the sender's turn id, if it has one.
        prompt_ns: The time of the event with the user's prompt, once that has arrived.
        has_turn_span: Whether the sender's own span for the turn has arrived.
    """

    trace_id: str
    start_ns: int
    turn_hash: str | None = None
    prompt_ns: int | None = None
    has_turn_span: bool = False


class AgentTurnRepository(ErasableRepository):
    """Each turn is a separate document, so that several processes can add turns to one session."""

    erasable_kinds = (AGENT_TURN_KIND,)

    def list_turns(self, session_hash: str) -> dict[str, AgentTurn]:
        """Return the turns of a session by their keys."""
        return self._documents.list_documents(AGENT_TURN_KIND, AgentTurn, prefix=f"{session_hash}/")

    def save_turns(self, turns: Iterable[tuple[str, AgentTurn]]) -> None:
        """Save pairs of key and turn. A key is the session's hash, a slash, and a suffix."""
        self._documents.write_documents(DocumentWrite(AGENT_TURN_KIND, key, turn) for key, turn in turns)

    def delete_turns_before(self, cutoff_ns: int) -> None:
        """Delete the turns that were last written before `cutoff_ns`."""
        condition = "kind = {kind:String} AND written_ns < {cutoff:UInt64}"
        self.delete_matching_rows(condition, kind=AGENT_TURN_KIND, cutoff=cutoff_ns)
