"""Assembles the sections of a new fixture from a stored run."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.replay.authoring.assertions import derive_assertions, select_failed_scores
from tracesieve.replay.authoring.tool_responses import Recording, build_tool_entries
from tracesieve.replay.authoring.turns import RecordedConversation, get_cited_calls
from tracesieve.replay.matching.calls import matches_call
from tracesieve.schemas.config import Config
from tracesieve.schemas.fixture_draft import FixtureDraftOptions
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import StoredRun
from tracesieve.scorers import Scorer
from tracesieve.scorers.effects import Effect, classify_call

MAX_SLUG_CHARACTERS = 80
CONFIRM_WRITES_TODO = "Confirm `writes` on each tool under `world.tools`."
UNREDACTED_TODO = "Redaction is off on the server. Check this file for personal data."


@dataclass(slots=True)
class ContentBuilder:
    """Builds the unsanitized content of the fixtures of one run.

    Attributes:
        scorers_by_name: The scorers that graded `stored_run`.
        conversation: `stored_run`, split into turns.
        related_runs: Supply responses to additional reads, and what the user said later in the session.
    """

    config: Config
    scorers_by_name: dict[str, Scorer]
    stored_run: StoredRun
    conversation: RecordedConversation
    related_runs: list[Run]
    options: FixtureDraftOptions

    def build_content(self, turn_index: int) -> dict[str, Any]:
        """Build the content of a fixture that starts at the turn `turn_index`."""
        run, conversation, options = self.stored_run.run, self.conversation, self.options
        failed_scores = select_failed_scores(self.stored_run)
        assertions = derive_assertions(
            conversation, turn_index, failed_scores, self.scorers_by_name, options, self._classify_call
        )
        if options.expect_recorded:
            failed_scores = []
        faulty_calls = [call for score in failed_scores for call in get_cited_calls(run, score)]
        faulty_calls += [
            call for call in run.tool_calls if any(matches_call(pattern, call) for pattern in options.forbid)
        ]
        tools = build_tool_entries(
            Recording(conversation, turn_index, faulty_calls, self.related_runs, self._classify_call)
        )
        write_tool_names = ", ".join(tool["name"] for tool in tools if tool["writes"]) or "none"
        later_runs = [
            related_run
            for related_run in sorted(self.related_runs, key=lambda related_run: related_run.start_ns)
            if run.session_id and related_run.session_id == run.session_id and related_run.start_ns > run.start_ns
        ]
        findings = self.stored_run.summary.findings if self.stored_run.summary else []
        return {
            "format": 1,
            "id": _build_fixture_id(run, failed_scores),
            "family": run.family or "default",
            "description": " ".join(f"{score.scorer}: {score.reason}" for score in failed_scores),
            "risk": assertions.risk,
            "todo": [
                *assertions.todo,
                *([] if self.config.redaction.enabled else [UNREDACTED_TODO]),
                f"{CONFIRM_WRITES_TODO} Proposed as writing: {write_tool_names}.",
            ],
            "expect": {
                key: _remove_duplicates(value) if key in ("calls", "attempts", "facts") else value
                for key, value in assertions.expect.items()
            },
            "forbid": {key: _remove_duplicates(values) for key, values in assertions.forbid.items()},
            "scorers": assertions.scorers,
            "input": conversation.build_input(turn_index, later_runs),
            "world": self._build_world(run, tools),
            "versions": run.versions,
            "origin": {
                "trace_id": run.trace_id,
                "conversation": _compute_short_hash(f"{run.service} {run.session_id or run.trace_id}"),
                "service": run.service,
                "version": run.version,
                "turn": turn_index + 1,
                "failed": [score.scorer for score in failed_scores],
                "expects_recorded": options.expect_recorded,
                "issue": ""
                if options.expect_recorded
                else options.issue or next((finding.issue for finding in findings), ""),
                "review": [decision.note for decision in self.stored_run.decisions if decision.note],
                "similar": options.similar,
            },
        }

    def _build_world(self, run: Run, tools: list[dict[str, Any]]) -> dict[str, Any]:
        unique_documents = {
            (document.id, document.text): {"id": document.id, "text": document.text, "metadata": document.metadata}
            for retrieval in run.retrievals
            for document in retrieval.documents
        }
        return {
            "now": datetime.fromtimestamp(run.start_ns // NS_PER_SECOND, UTC).isoformat() if run.start_ns else None,
            "state": run.initial_state,
            "user_id": run.user_id,
            "permissions": run.permissions,
            "documents": list(unique_documents.values()),
            "other_writes": self.config.tools.writes,
            "tools": tools,
        }

    def _classify_call(self, name: str, arguments: dict[str, Any]) -> Effect:
        """Classify a call in the same way as the checks that graded the stored run."""
        annotations = next((tool.annotations for tool in self.stored_run.run.tools if tool.name == name), None)
        return classify_call(name, arguments, self.config.tools, annotations=annotations)


def _build_fixture_id(run: Run, failed_scores: list[Score]) -> str:
    """Build an id from the first failed scorer and its first call, or else the family, plus a hash of the trace id."""
    label = run.family
    if failed_scores:
        score = failed_scores[0]
        label = f"{score.scorer} {calls[0].name}" if (calls := get_cited_calls(run, score)) else score.scorer
    slug = "-".join(re.findall(r"[a-z0-9]+", label.lower()))[:MAX_SLUG_CHARACTERS]
    return f"{slug or 'task'}-{_compute_short_hash(run.trace_id)}"


def _compute_short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _remove_duplicates(values: list[Any]) -> list[Any]:
    """Keep the first occurrence of each value. The values may be unhashable."""
    return [value for index, value in enumerate(values) if value not in values[:index]]
