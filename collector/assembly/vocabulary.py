"""Loads the word lists in `vocabulary.yaml`."""

from tracesieve.scorers.word_lists import load_word_lists

_WORD_LISTS = load_word_lists(__file__)

PASSING_LABELS = frozenset[str](_WORD_LISTS["passing_labels"])
FAILING_LABELS = frozenset[str](_WORD_LISTS["failing_labels"])
ALLOWING_DECISIONS = frozenset[str](_WORD_LISTS["allowing_decisions"])
PAUSE_EXCEPTIONS = tuple[str, ...](_WORD_LISTS["pause_exceptions"])
PAUSE_STATUSES = frozenset[str](_WORD_LISTS["pause_statuses"])
PAUSE_TOOLS = frozenset[str](_WORD_LISTS["pause_tools"])
TOOL_EXECUTING_SCOPES = tuple[str, ...](_WORD_LISTS["tool_executing_scopes"])
COMPACTION_PREFIXES = tuple[str, ...](_WORD_LISTS["compaction_prefixes"])
OBSERVATION_PREFIXES = tuple[str, ...](_WORD_LISTS["observation_prefixes"])
CONTEXT_ELEMENTS = tuple[str, ...](_WORD_LISTS["context_elements"])
