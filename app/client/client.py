"""`Client`: typed access to a server's runs, scores, decisions and issues."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack
from urllib.parse import quote

import msgspec

from tracesieve.client.inputs import DecisionInput, RunFilters, RunSelection, ScoreInput
from tracesieve.client.run_tables import build_dataframe, write_runs
from tracesieve.client.transport import ApiTransport
from tracesieve.common.batches import split_into_batches
from tracesieve.schemas.issue import Issue, IssueStatus
from tracesieve.schemas.scored_run import ScoredRun
from tracesieve.schemas.summary import TraceSummary

if TYPE_CHECKING:
    from pandas import DataFrame

RUNS_PER_PAGE = 100
SCORES_PER_REQUEST = 1000
DECISIONS_PER_REQUEST = 100


class Client(ApiTransport):
    """A client of a running server. `get` and `post` reach every other endpoint of the API.

    Args:
        url: The server's HTTP address. Default: `TRACESIEVE_URL`, or `http://127.0.0.1:4318`.
        token: The bearer token. Default: `TRACESIEVE_TOKEN`, if it is set.

    Every method raises `UserError` if the server cannot be reached or rejects the request.
    """

    def iter_runs(self, *, limit: int | None = None, **filters: Unpack[RunFilters]) -> Iterator[ScoredRun]:
        """Yield up to `limit` runs that match the trace list's `filters`, fetching pages on demand."""
        page_size = min(limit or RUNS_PER_PAGE, RUNS_PER_PAGE)
        return map(_parse_run, islice(self.iter_items("/api/v1/runs", "runs", page_size, filters), limit))

    def get_run(self, trace_id: str) -> ScoredRun:
        """Return the run of one trace."""
        return _parse_run(self.get(f"/api/v1/runs/{quote(trace_id, safe='')}"))

    def load_dataframe(self, *, limit: int | None = None, **filters: Unpack[RunFilters]) -> "DataFrame":
        """Return a pandas DataFrame with a row for each matching run and a `verdict.NAME` column for each scorer."""
        summaries = islice(self.iter_summaries(**filters), limit)
        return build_dataframe(msgspec.convert(summary, TraceSummary) for summary in summaries)

    def export_runs(self, path: str | Path, *, limit: int | None = None, **filters: Unpack[RunFilters]) -> int:
        """Write the matching runs to `path`, as Parquet if it ends in `.parquet` and else as JSON lines.

        Returns:
            The number of runs that were written.
        """
        return write_runs(Path(path), self.iter_runs(limit=limit, **filters))

    def post_scores(self, scores: Iterable[ScoreInput]) -> int:
        """Attach scores to traces or sessions, and return their number. After an error it is safe to post all again."""
        return self._post_in_batches("scores", scores, SCORES_PER_REQUEST)

    def post_decisions(self, decisions: Iterable[DecisionInput]) -> int:
        """Record review decisions, and return their number. Each replaces its reviewer's earlier one on that run."""
        return self._post_in_batches("decisions", decisions, DECISIONS_PER_REQUEST)

    def list_issues(self, *, status: IssueStatus | None = None, **selection: Unpack[RunSelection]) -> list[Issue]:
        """Return the issues of the selected runs: open ones first, by severity and run count."""
        return msgspec.convert(self.get("/api/v1/issues", status=status, **selection)["issues"], list[Issue])

    def get_issue(self, issue_id: str) -> Issue:
        """Return one issue. `iter_runs(issue=issue_id)` yields its runs."""
        return msgspec.convert(self.get(f"/api/v1/issues/{quote(issue_id, safe='')}", detail=False), Issue)

    def _post_in_batches(self, collection: str, items: Iterable[Any], batch_size: int) -> int:
        item_count = 0
        for batch in split_into_batches(items, batch_size):
            self.post(f"/api/v1/{collection}", {collection: batch})
            item_count += len(batch)
        return item_count


def _parse_run(data: Any) -> ScoredRun:
    """Build a run in which a message and `tool_calls` share each call's object, as in the run that a scorer gets."""
    run = msgspec.convert(data, ScoredRun)
    for call in reversed(run.tool_calls):
        if call.message_index is not None:
            message_calls = run.messages[call.message_index].tool_calls
            if call in message_calls:
                message_calls[message_calls.index(call)] = call
    return run
