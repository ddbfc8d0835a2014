"""Splits a JSON conversation history into its messages.

Each model call repeats the conversation so far. After splitting, each message is redacted and stored only once.
"""

from dataclasses import dataclass

import msgspec

from tracesieve.store.serialization import LIST_PLACEHOLDER

# Only arrays under these keys are split. Any other array stays in its object, because redaction uses the enclosing
# keys to classify values.
HISTORY_KEYS = ("messages", "contents", "input", "chat_history", "history")
MAX_SEARCH_DEPTH = 3
_SEPARATORS = (", ", ",")
_ARRAY_DECODER = msgspec.json.Decoder(list[msgspec.Raw])
_OBJECT_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])


@dataclass(slots=True)
class SplitHistory:
    """The parts from which a history's text can be rebuilt exactly.

    Attributes:
        messages: The JSON text of each message.
        separator: The text between two messages.
        frame: The JSON object that encloses the array, with `LIST_PLACEHOLDER` instead of the array. It is None if the
            history is a top-level array.
    """

    messages: list[str]
    separator: str
    frame: str | None = None


def split_history(text: str) -> SplitHistory | None:
    """Split `text`, or return None if it is not a history or could not be rebuilt exactly from its parts."""
    try:
        if text.startswith("[{"):
            return _split_array(text)
        if text.startswith("{") and "[{" in text and LIST_PLACEHOLDER not in text:
            return _split_object(text)
    except (msgspec.DecodeError, RecursionError):
        pass
    return None


def split_appended_messages(text: str, previous_text: str, previous_separator: str | None) -> SplitHistory | None:
    """Split only the messages that `text` appends to an earlier history. Comparing is much cheaper than parsing.

    Args:
        text: The history to split.
        previous_text: An earlier history that is a top-level array.
        previous_separator: The separator in `previous_text`, or None if it has only one message.

    Returns:
        The appended messages, or None if `text` does not extend `previous_text` with a consistent separator.
    """
    if len(text) <= len(previous_text) or not text.startswith(previous_text[:-1]):
        return None
    suffix = text[len(previous_text) - 1 :]
    separator = suffix[: suffix.find("{")]
    if separator not in _SEPARATORS or previous_separator not in (None, separator):
        return None
    appended = split_history("[" + suffix[len(separator) :])
    if appended is None or (len(appended.messages) > 1 and appended.separator != separator):
        return None
    appended.separator = separator
    return appended


def _split_array(text: str) -> SplitHistory | None:
    messages = [str(item, "utf-8") for item in _ARRAY_DECODER.decode(text)]
    if len(messages) == 1:  # Only whitespace can make the lengths differ.
        return SplitHistory(messages, _SEPARATORS[0]) if len(messages[0]) + 2 == len(text) else None
    if all(message[0] == "{" for message in messages):
        for separator in _SEPARATORS:
            if f"[{separator.join(messages)}]" == text:
                return SplitHistory(messages, separator)
    return None


def _split_object(text: str) -> SplitHistory | None:
    array_text = _find_history_array(text, MAX_SEARCH_DEPTH)
    if not array_text:
        return None
    history = _split_array(array_text)
    # If the same array occurred twice, the position of the placeholder would be ambiguous.
    if history is None or text.count(array_text) != 1:
        return None
    return SplitHistory(history.messages, history.separator, text.replace(array_text, LIST_PLACEHOLDER))


def _find_history_array(object_text: str | msgspec.Raw, remaining_depth: int) -> str | None:
    members = _OBJECT_DECODER.decode(object_text)
    for key in HISTORY_KEYS:
        if key in members:
            value = str(members[key], "utf-8")
            if value.startswith("[[{"):  # A batch of conversations. Only the first one is split.
                return str(_ARRAY_DECODER.decode(value)[0], "utf-8")
            if value.startswith("[{"):
                return value
    if remaining_depth > 1:
        for member in members.values():
            is_object = memoryview(member)[0] == ord("{")
            if is_object and (array_text := _find_history_array(member, remaining_depth - 1)):
                return array_text
    return None
