"""Handlers that the API and the pages both route to."""

from fastapi import Response

from tracesieve.services.issue_fixtures import build_fixture_archive
from tracesieve.services.issues import get_issue
from tracesieve.web.dependencies import AppServices
from tracesieve.web.responses import build_download


def download_issue_fixtures(services: AppServices, issue_id: str) -> Response:
    """Return a ZIP file with fixtures from varied runs of the issue."""
    issue = get_issue(services, issue_id)
    return build_download(build_fixture_archive(services, issue.id), f"fixtures-{issue.id}.zip", "application/zip")
