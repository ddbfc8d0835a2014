"""Checks on retrieved documents and on the citations in the final answer."""

import re
from typing import Annotated

from pydantic import Field, PositiveInt

from tracesieve.common.json_values import parse_json_text
from tracesieve.common.matching import matches_glob
from tracesieve.schemas.run import Document, Run
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.regexes import Regex, compile_re2
from tracesieve.scorers.result import Result, failed, format_name_list, not_applicable, passed
from tracesieve.scorers.run_accessors import get_final_reply_span_ids

DOCUMENT_NAME_KEYS = ("id", "source", "url", "uri", "title", "name", "filename", "file_name", "file_path", "path")
# Excludes the text of a Markdown link, and a subscript such as `items[0]`.
_BRACKETED_TEXT = re.compile(
    r"(?<![A-Za-z_)]\b)\[\^?([^\[\]\n]{1,200})\](?!\()|\[\^?([1-9]\d?)\](?!\()|【([^【】\n]{1,200})】"
)
_CITATION_LABEL = re.compile(r"^(?:source|doc|document|ref)s?(?:: *| +)", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?=\S*(?:\d|\w[./_-]\w))[\w./:#-]+")
_MARKDOWN_CODE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`", re.DOTALL)


@scorer(stage="retrieval", severity="high")
def check_expected_documents(
    run: Run,
    *,
    documents: Annotated[list[str], Field(min_length=1)],
    min_recall: Annotated[float, Field(gt=0, le=1)] = 1,
    top_k: PositiveInt | None = None,
) -> Result:
    """Check that the expected documents were retrieved.

    Args:
        documents: The expected documents. Each is an id, source, URL, path, title or glob pattern.
        min_recall: The minimum fraction of `documents` that must be retrieved.
        top_k: How many documents of each retrieval to count. By default all are counted.
    """
    retrieved_names = {
        name
        for retrieval in run.retrievals
        for document in retrieval.documents[:top_k]
        for name in _get_document_names(document)
    }
    missing_documents = [
        expected
        for expected in documents
        if expected not in retrieved_names and not any(matches_glob(name, [expected]) for name in retrieved_names)
    ]
    retrieved_count = len(documents) - len(missing_documents)
    recall = retrieved_count / len(documents)
    if recall < min_recall:
        span_ids = [retrieval.span_id for retrieval in run.retrievals]
        return failed(f"Did not retrieve {format_name_list(missing_documents)}.", span_ids=span_ids, value=recall)
    return passed(f"Retrieved {retrieved_count} of {len(documents)} expected documents.", value=recall)


@scorer(stage="final_answer")
def check_citations(run: Run, *, required: bool = False, pattern: Regex | None = None) -> Result:
    """Check that each citation in the final answer, such as `[kb-12]` or `[2]`, refers to a retrieved document.

    Args:
        required: Whether an answer without citations fails.
        pattern: An RE2 pattern that finds citations. Its first group, or else the whole match, names the document. By
            default, citations are bracketed references, or the `citations` or `sources` list of a JSON answer.
    """
    if not (run.retrievals or required or pattern) or not run.output:
        return not_applicable("The run has no retrieval, or no answer.")
    valid_names = _build_citable_names(run)
    if pattern:
        matches = compile_re2(pattern).finditer(run.output)
        citations = [match.group(1 if match.groups() else 0) or "" for match in matches]
    else:
        citations = _extract_citations(run.output, valid_names)
    span_ids = [*(retrieval.span_id for retrieval in run.retrievals), *get_final_reply_span_ids(run)]
    if invalid_citations := [citation for citation in citations if not _is_valid_citation(citation, valid_names)]:
        return failed(f"Cites {format_name_list(invalid_citations)}, which was not retrieved.", span_ids=span_ids)
    if citations:
        return passed("Every citation points at a retrieved document.")
    return failed("The answer cites nothing.", span_ids=span_ids) if required else not_applicable("Nothing is cited.")


def _get_document_names(document: Document) -> list[str]:
    names = (document.id, *map(document.metadata.get, DOCUMENT_NAME_KEYS))
    return [str(name) for name in names if name not in (None, "")]


def _build_citable_names(run: Run) -> set[str]:
    """Return the casefolded names, base names and 1-based numbers of the retrieved documents."""
    documents = [document for retrieval in run.retrievals for document in retrieval.documents]
    names = {name.casefold() for document in documents for name in _get_document_names(document)}
    base_names = {name.rpartition("/")[2] for name in names}
    numbers = {str(number) for number in range(1, len(documents) + 1)}
    return names | base_names | numbers


def _is_valid_citation(citation: str, valid_names: set[str]) -> bool:
    name = citation.casefold()
    return name in valid_names or name.partition("#")[0] in valid_names


def _extract_citations(answer: str, valid_names: set[str]) -> list[str]:
    json_answer = parse_json_text(answer)
    if isinstance(json_answer, dict):
        entries = json_answer.get("citations") or json_answer.get("sources")
        return [str(entry) for entry in entries if isinstance(entry, str | int)] if isinstance(entries, list) else []
    citations = []
    for groups in _BRACKETED_TEXT.findall(_MARKDOWN_CODE.sub("", answer)):
        content = "".join(groups).strip()
        # A document's name may itself contain a separator.
        candidates = [content] if content.casefold() in valid_names else re.split(r"[,;]", content)
        for candidate in map(str.strip, candidates):
            if candidate.casefold() in valid_names:
                citations.append(candidate)
                continue
            name, label_count = _CITATION_LABEL.subn("", candidate)
            if label_count or _IDENTIFIER.fullmatch(name):
                citations.append(name)
    return citations
