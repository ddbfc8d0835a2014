"""Selects stored traces through the API, and writes their fixtures into a suite."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from tracesieve.client import Client
from tracesieve.common.batches import split_into_batches
from tracesieve.common.errors import UserError
from tracesieve.common.files import write_file
from tracesieve.common.text import escape_control_characters, format_count

DRAFTS_PER_REQUEST = 50
MAX_SIMILAR_TRACES = 20
MAX_SUBSTITUTE_TRACES = 3


@dataclass(slots=True)
class FixtureWriter:
    """Requests drafts and writes them.

    Attributes:
        options: The fields of `FixtureDraftOptions` that apply to every fixture.
        force: Whether to overwrite an existing file, which may have been edited.
        fixtures: Collects each file that was written, or kept because it already existed.
        refusals: Collects each trace of a batch that got no fixture, with the reason.
    """

    client: Client
    suite_directory: Path
    options: dict[str, Any]
    force: bool
    fixtures: list[dict[str, Any]] = field(default_factory=list)
    refusals: list[dict[str, str]] = field(default_factory=list)

    def write_fixture(self, trace_id: str) -> None:
        """Write the fixture of one trace, and print its `todo` items."""
        draft = self.client.post("/api/v1/fixtures/draft", self.options | {"trace_id": trace_id})
        for line in [self._write_draft(draft), *(f"  to decide: {item}" for item in draft["todo"])]:
            print(escape_control_characters(line))

    def write_failed_runs(self, filters: dict[str, Any], limit: int) -> None:
        """Write one fixture for each issue among the newest `limit` matching traces."""
        trace_ids = self._fetch_trace_ids(filters, limit)
        if filters["issue"]:
            if not trace_ids:
                raise UserError("no stored run has this issue. `tracesieve issues list` shows the ids.")
            groups = [trace_ids]
        else:
            groups = self.client.post("/api/v1/fixtures/fold", {"trace_ids": trace_ids})
        self._write_drafts(
            [{"trace_id": trace_id, "similar": similar[:MAX_SIMILAR_TRACES]} for trace_id, *similar in groups]
        )
        folded_count = len(trace_ids) - len(groups)
        trace_count = format_count(len(trace_ids), "flagged trace")
        print(f"{trace_count}, {folded_count} folded into others, {len(self.refusals)} refused.")

    def write_correct_runs(self, filters: dict[str, Any], limit: int, runs_per_topic: int) -> None:
        """Write fixtures for up to `runs_per_topic` correct runs of each topic."""
        trace_ids_by_topic = self.client.get("/api/v1/fixtures/examples", **filters, count=runs_per_topic, limit=limit)
        requests = [{"trace_id": trace_id} for trace_ids in trace_ids_by_topic.values() for trace_id in trace_ids]
        self._write_drafts(requests)
        topic_count = format_count(len(trace_ids_by_topic), "topic")
        print(f"{format_count(len(requests), 'run')} of {topic_count}, {len(self.refusals)} refused.")

    def _write_drafts(self, requests: list[dict[str, Any]]) -> None:
        for number, (request, draft) in enumerate(zip(requests, self._iter_drafts(requests), strict=True), 1):
            progress = f"[{number}/{len(requests)}]"
            try:
                print(escape_control_characters(f"{progress} {self._write_draft(draft)}"), flush=True)
            except UserError as error:
                self.refusals.append({"trace_id": request["trace_id"], "reason": str(error)})
                message = f"{progress} no fixture for {request['trace_id']}: {error}"
                print(escape_control_characters(message), file=sys.stderr)

    def _iter_drafts(self, requests: list[dict[str, Any]]) -> Iterator[Any]:
        for batch in split_into_batches((self.options | request for request in requests), DRAFTS_PER_REQUEST):
            drafts = self.client.post("/api/v1/fixtures/drafts", {"drafts": batch})
            yield from map(self._replace_refused_draft, batch, drafts)

    def _replace_refused_draft(self, request: dict[str, Any], draft: Any) -> Any:
        """If `draft` has a problem, try other runs of the same issue."""
        similar_ids = request.get("similar", [])
        for trace_id in similar_ids[:MAX_SUBSTITUTE_TRACES] if draft["problem"] else []:
            other_ids = [other_id for other_id in [request["trace_id"], *similar_ids] if other_id != trace_id]
            substitute_request = request | {"trace_id": trace_id, "similar": other_ids}
            (substitute,) = self.client.post("/api/v1/fixtures/drafts", {"drafts": [substitute_request]})
            if not substitute["problem"]:
                return substitute
        return draft

    def _write_draft(self, draft: dict[str, Any]) -> str:
        """Write a draft and return a status line, or raise `UserError` if it has a problem."""
        if draft["problem"]:
            raise UserError(draft["problem"])
        path = self.suite_directory / Path(draft["filename"]).name
        details = {"path": path, "guard_only": draft["guard_only"], "todo": draft["todo"]}
        if path.exists() and not self.force:
            if any(value for name, value in self.options.items() if name not in ("expect_recorded", "issue")):
                raise UserError(f"{path} is already there. Add --force to replace it.")
            self.fixtures.append(details | {"written": False})
            return f"Kept {path}, which is already there. --force replaces it."
        write_file(path, draft["yaml"])
        self.fixtures.append(details | {"written": True})
        note = " (guard only: an agent that does nothing passes it)" if draft["guard_only"] else ""
        return f"Wrote {path}{note}"

    def _fetch_trace_ids(self, filters: dict[str, Any], limit: int) -> list[str]:
        """Return the ids of the newest `limit` matching traces, oldest first.

        In this order a group keeps its first trace, and therefore its file name, when newer traces join it.
        """
        trace_ids = [summary["trace_id"] for summary in islice(self.client.iter_summaries(**filters), limit + 1)]
        if len(trace_ids) > limit:
            print(f"Using the newest {limit} flagged traces. Raise --limit to use more.", file=sys.stderr)
        return list(reversed(trace_ids[:limit]))
