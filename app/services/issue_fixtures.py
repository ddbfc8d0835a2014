"""Makes fixtures from an issue, and records which fixtures each issue has."""

import io
import zipfile
from pathlib import PurePosixPath

from tracesieve.common.errors import UserError
from tracesieve.schemas.fixture_draft import FixtureDraftOptions
from tracesieve.schemas.issue import IssueFixture
from tracesieve.services.container import Services
from tracesieve.services.fixtures import build_draft
from tracesieve.services.issue_examples import list_varied_examples
from tracesieve.services.traces import get_summaries

FIXTURES_PER_ISSUE = 3
_MAX_ATTEMPTS = 6


def record_fixture(services: Services, trace_id: str, filename: str) -> None:
    """Record that the fixture `filename` was made from a run, under the run's most severe issue."""
    for summary in get_summaries(services, [trace_id.strip().lower()]).values():
        if summary.findings:
            _save_record(services, summary.findings[0].issue, summary.trace_id, filename)


def build_fixture_archive(services: Services, issue_id: str) -> bytes:
    """Return a ZIP file with fixtures from up to `FIXTURES_PER_ISSUE` varied runs of the issue, and record them.

    Raises:
        UserError: None of the runs yields a fixture without a person's edits.
    """
    buffer = io.BytesIO()
    problem = "its runs have expired or are under audit."
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for example in list_varied_examples(services, issue_id, _MAX_ATTEMPTS):
            try:
                draft = build_draft(services, example.trace_id, FixtureDraftOptions())
            except UserError as error:
                problem = str(error)
                continue
            if draft.problem:
                problem = draft.problem
                continue
            path = PurePosixPath(draft.filename)
            filename = (
                f"{path.stem}-{example.trace_id[:8]}{path.suffix}" if path.name in archive.namelist() else path.name
            )
            archive.writestr(filename, draft.yaml)
            _save_record(services, issue_id, example.trace_id, filename)
            if len(archive.namelist()) == FIXTURES_PER_ISSUE:
                break
        if not archive.namelist():
            raise UserError(f"no run of this issue makes a fixture without edits: {problem}")
    return buffer.getvalue()


def _save_record(services: Services, issue_id: str, trace_id: str, filename: str) -> None:
    store = services.store
    store.issues.save_fixture(issue_id, IssueFixture(trace_id, filename, store.database.get_time_ns()))
