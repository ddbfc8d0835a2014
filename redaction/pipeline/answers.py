"""Redact a reply such as `Sure, it's 0648` by the question in the message before it."""

from collections.abc import Callable, Sequence

from tracesieve.redaction.core.field_categories import ANSWER_PREFIX, BARE_NAME, FREE_TEXT
from tracesieve.redaction.pipeline.pseudonyms import Pseudonymizer
from tracesieve.redaction.pipeline.scan_result import ScanInput, ScanResult
from tracesieve.redaction.recognizers.questions import detect_question, find_answer

# An index term that marks a question. A document has all the terms of its parts, so one lookup finds its questions.
QUESTION_TERM = b"?"


class AnswerResolver:
    """Rescans the messages that follow a question. `scan_input` scans one input, with caching."""

    def __init__(self, scan_input: Callable[[ScanInput], ScanResult], pseudonymizer: Pseudonymizer) -> None:
        self._scan_input = scan_input
        self._pseudonymizer = pseudonymizer

    def resolve_answers(self, results: Sequence[ScanResult]) -> list[ScanResult]:
        """Return `results`, which are in the order of the conversation, with each answer redacted."""
        resolved = list(results)
        for index in [index for index, result in enumerate(results) if QUESTION_TERM in result.terms]:
            question = _find_message(results[index], -1)
            if not question or QUESTION_TERM not in question.terms:
                continue
            for answer_index in range(index + 1, len(results)):
                if answer := _find_message(results[answer_index], 1):
                    is_free_text = answer.scan_input[0] in (FREE_TEXT, BARE_NAME)
                    category = is_free_text and detect_question(question.scan_input[1])
                    if category and find_answer(answer.redacted_text, category):
                        resolved[answer_index] = self._rescan_answer(results[answer_index], ANSWER_PREFIX + category)
                    break
        return resolved

    def _rescan_answer(self, result: ScanResult, category: str) -> ScanResult:
        """Rescan the first message in `result`. The new category keeps the result apart from the original in caches."""
        scan_input = (category, result.scan_input[1])
        if not result.children:
            return self._scan_input(scan_input)
        children = list(result.children)
        index = next(index for index, child in enumerate(children) if _find_message(child, 1))
        children[index] = self._rescan_answer(children[index], category)
        answer = result.replace_children(children, self._pseudonymizer)
        answer.scan_input = scan_input
        return answer


def _find_message(result: ScanResult, step: int) -> ScanResult | None:
    """Return the first (`step` 1) or last (`step` -1) text in `result` that is not a key, a role or a similar word."""
    if not result.terms:
        return None
    if result.children:
        return next(filter(None, (_find_message(child, step) for child in result.children[::step])), None)
    text = result.scan_input[1]
    is_keyword = text.isascii() and text.replace("_", "").isalpha() and not text.istitle()
    return None if is_keyword else result
