"""Merges the turns of a session into one observation, because they are not statistically independent."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import xxhash
from msgspec import Struct, field

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.monitor.detection.observations import Observation

_MIN_IDLE_TIMEOUT_SECONDS = 3
_MAX_IDLE_TIMEOUT_SECONDS = 1800
_MAX_SESSION_AGE_TIMEOUTS = 20
_GAP_QUANTILE = 0.95
_MAX_GAP_SAMPLES = 200
_MAX_OPEN_SESSIONS = 2000
_MAX_KNOWN_SESSIONS = 4000
_MAX_TURNS = 100


class TurnResult(NamedTuple):
    counts_immediately: bool
    is_first_turn: bool


class _OpenSession(Struct):
    observation: Observation
    opened_at: int = field(name="opened")
    updated_at: int = field(name="last_fed")


class SessionTracker(Struct):
    """The sessions of one family, keyed by a hash of their id. All times are in seconds.

    A session ends after an idle timeout of twice the 95th percentile of the gaps between turns. If every session has
    only one run, the timeout is therefore at its minimum.

    Attributes:
        open_sessions: The sessions that have not been counted yet, oldest first.
        known_sessions: The turn count and the last arrival time of each recent session.
        turn_gaps: The latest gaps between consecutive turns.
        assumed_timeout_seconds: The idle timeout that was in effect for the sessions counted so far.
    """

    open_sessions: dict[int, _OpenSession] = field(default_factory=dict, name="open")
    known_sessions: dict[int, tuple[int, int]] = field(default_factory=dict, name="seen")
    turn_gaps: list[int] = field(default_factory=list, name="gaps")
    assumed_timeout_seconds: int = field(default=_MIN_IDLE_TIMEOUT_SECONDS, name="longest_quiet")

    @property
    def has_multi_turn_sessions(self) -> bool:
        """Whether a count of observations is a count of sessions, as opposed to one of runs."""
        return any(turn_count > 1 for turn_count, _ in self.known_sessions.values())

    def add_turn(self, observation: Observation, now_seconds: int) -> TurnResult:
        """Merge `observation` into its session, unless it has none and must be counted immediately."""
        if observation.session_id is None:
            return TurnResult(counts_immediately=True, is_first_turn=True)
        key = _hash_session(observation)
        arrived_at = observation.received_ns // NS_PER_SECOND
        turn_count, previous_arrived_at = self.known_sessions.pop(key, (0, arrived_at))
        self.known_sessions[key] = turn_count + 1, arrived_at
        if turn_count >= _MAX_TURNS:  # An id that never changes does not identify a conversation.
            return TurnResult(counts_immediately=True, is_first_turn=True)
        if not observation.late:
            self.turn_gaps.append(arrived_at - previous_arrived_at)
        if session := self.open_sessions.get(key):
            session.observation.merge_turn(observation)
            session.updated_at = now_seconds
        elif turn_count == 0:
            observation.session_id = None  # It may identify a person, and the open session is saved.
            self.open_sessions[key] = _OpenSession(observation, now_seconds, now_seconds)
        return TurnResult(counts_immediately=False, is_first_turn=turn_count == 0)

    def regroup_turns(self, turns: Iterable[Observation]) -> list[Observation]:
        """Merge recounted `turns` into sessions. Update the sessions that are still open, and return the others."""
        observations: list[Observation] = []
        sessions: dict[int, Observation] = {}
        turn_counts: Counter[int] = Counter()
        for turn in turns:
            key = _hash_session(replace(turn, late=False))
            turn_counts[key] += 1
            if turn.session_id is None or turn_counts[key] > _MAX_TURNS:
                observations.append(turn)
            elif key in sessions:
                sessions[key].merge_turn(turn)
            else:
                sessions[key] = turn
                if key not in self.open_sessions:
                    observations.append(turn)
        for key in sessions.keys() & self.open_sessions.keys():
            self.open_sessions[key].observation.values |= sessions[key].values
            self.open_sessions[key].observation.sources |= sessions[key].sources
        return observations

    def detect_timeout_increase(self) -> bool:
        """Return True once when the idle timeout has more than doubled, so earlier sessions were ended too soon."""
        timeout_seconds = self._compute_idle_timeout()
        if timeout_seconds <= 2 * self.assumed_timeout_seconds:
            return False
        self.assumed_timeout_seconds = timeout_seconds
        return True

    def pop_finished_sessions(self, now_seconds: int) -> list[Observation]:
        """Remove and return finished sessions, in the order in which they began.

        In order of completion, a new version's short sessions would come first and bias its comparison.
        """
        timeout_seconds = self._compute_idle_timeout()
        finished_keys: list[int] = []
        for key, session in self.open_sessions.items():
            is_idle = now_seconds - session.updated_at >= timeout_seconds
            is_too_old = now_seconds - session.opened_at >= _MAX_SESSION_AGE_TIMEOUTS * timeout_seconds
            is_over_limit = len(self.open_sessions) - len(finished_keys) > _MAX_OPEN_SESSIONS
            if not (is_idle or is_too_old or is_over_limit):
                break
            finished_keys.append(key)
        if len(self.known_sessions) > 1.25 * _MAX_KNOWN_SESSIONS:  # The slack amortizes the cost of eviction.
            for key in list(self.known_sessions)[:-_MAX_KNOWN_SESSIONS]:
                del self.known_sessions[key]
        return [self.open_sessions.pop(key).observation for key in finished_keys]

    def _compute_idle_timeout(self) -> int:
        del self.turn_gaps[:-_MAX_GAP_SAMPLES]
        gap_seconds = sorted(self.turn_gaps)[int(_GAP_QUANTILE * len(self.turn_gaps))] if self.turn_gaps else 0
        return min(_MAX_IDLE_TIMEOUT_SECONDS, max(_MIN_IDLE_TIMEOUT_SECONDS, 2 * gap_seconds))


def _hash_session(observation: Observation) -> int:
    # The late verdicts of each scorer form a separate session.
    late_metrics = list(observation.values) if observation.late else None
    return xxhash.xxh3_64_intdigest(repr((observation.session_id, observation.version, late_metrics)).encode())
