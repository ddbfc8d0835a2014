"""Scores that were posted for a session, which wait for the session's runs that have not arrived yet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import xxhash

from tracesieve.schemas.score import Score
from tracesieve.store.deletion import split_into_chunks
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository

SESSION_SCORE_KIND = "session_score"
MAX_RUNS_PER_SESSION = 500


@dataclass(slots=True)
class SessionScore:
    """A redacted score for the runs of `session_id` that started before `posted_ns`."""

    session_id: str
    score: Score
    posted_ns: int


@dataclass(slots=True)
class SessionRun:
    trace_id: str
    session_id: str
    start_ns: int
    settled_ns: int


class SessionScoreRepository(ErasableRepository):
    erasable_kinds = (SESSION_SCORE_KIND,)

    def list_scores(self) -> list[SessionScore]:
        return list(self._documents.list_documents(SESSION_SCORE_KIND, SessionScore).values())

    def save_scores(self, scores: Iterable[SessionScore]) -> None:
        """Save `scores`. Each replaces the earlier score with the same session and scorer."""
        self._documents.write_documents(
            DocumentWrite(SESSION_SCORE_KIND, f"{_hash_session_id(item.session_id)}/{item.score.scorer}", item)
            for item in scores
        )

    def list_session_runs(self, session_ids: Sequence[str], scored_since_ns: int = 0) -> list[SessionRun]:
        """Return the newest `MAX_RUNS_PER_SESSION` agent runs of each session, scored from `scored_since_ns` on."""
        sql = f"""SELECT trace_id, session_id, start_ns, settled_ns FROM runs FINAL
            WHERE scored_ns >= {{since:UInt64}} AND session_id IN {{ids:Array(String)}} AND is_agent_run
            ORDER BY start_ns DESC LIMIT {MAX_RUNS_PER_SESSION} BY session_id"""
        return [
            run
            for chunk in split_into_chunks(session_ids)
            for run in self._database.query_rows(SessionRun, sql, ids=chunk, since=scored_since_ns)
        ]

    def delete_scores_before(self, cutoff_ns: int) -> None:
        """Delete from disk the scores that were saved before `cutoff_ns`."""
        self._delete_scores("written_ns < {cutoff:UInt64}", cutoff=cutoff_ns)

    def erase_traces(self, trace_ids: Sequence[str]) -> None:
        """Also delete from disk the scores of the sessions of `trace_ids`."""
        super().erase_traces(trace_ids)
        sql = "SELECT DISTINCT session_id FROM runs WHERE trace_id IN {ids:Array(String)}"
        for chunk in split_into_chunks(trace_ids):
            hashes = [_hash_session_id(row["session_id"]) for row in self._database.query_rows(dict, sql, ids=chunk)]
            self._delete_scores("splitByChar('/', key)[1] IN {hashes:Array(String)}", hashes=hashes)

    def _delete_scores(self, condition: str, /, **parameters: object) -> None:
        self.delete_matching_rows(f"kind = '{SESSION_SCORE_KIND}' AND {condition}", **parameters)


def _hash_session_id(session_id: str) -> str:
    """A deletion's parameters are saved in a mutation file, so keys hold a hash of the redacted id."""
    return xxhash.xxh3_64_hexdigest(session_id.encode())
