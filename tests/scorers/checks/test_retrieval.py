import pytest

from tests.scorers.factories import (
    make_reply,
    make_run,
    score_run,
)
from tracesieve.schemas.run import Document, Retrieval

RETRIEVALS = [
    Retrieval(documents=[Document("kb-1"), Document(metadata={"source": "docs/returns.md"})], span_id="search")
]
EXPECTED_DOCUMENTS = ["kb-1", "*/returns.md"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Within 30 days [kb-1, 2] [source: returns.md].", "pass"),
        ("Within 30 days [kb-9].", "fail"),
        ("Within 30 days[3].", "fail"),
        ('{"answer": "30 days", "citations": ["kb-9"]}', "fail"),
        ("See [our page-2](https://example.org), `rows[7]` and [Your Name].", "not_applicable"),
    ],
)
def test_citations_default_format_requires_retrieved_document(answer, expected):
    assert score_run("citations", make_run(make_reply(answer), retrievals=RETRIEVALS)).verdict == expected


def test_citations_required_but_absent_fails():
    assert score_run("citations", make_run(make_reply("Yes."), retrievals=RETRIEVALS), required=True).verdict == "fail"


def test_citations_custom_pattern_finds_citation():
    run = make_run(make_reply("Yes (see kb-1)."), retrievals=RETRIEVALS)
    assert score_run("citations", run, pattern=r"see ([\w-]+)").verdict == "pass"


def test_expected_documents_all_retrieved_passes():
    assert (
        score_run("expected_documents", make_run(retrievals=RETRIEVALS), documents=EXPECTED_DOCUMENTS).verdict == "pass"
    )


def test_expected_documents_outside_top_k_fails_with_recall():
    score = score_run("expected_documents", make_run(retrievals=RETRIEVALS), documents=EXPECTED_DOCUMENTS, top_k=1)
    assert (score.verdict, score.value, score.span_ids) == ("fail", 0.5, ["search"])
