"""An editable tree of a JSON document. Serializing it preserves everything except the edited strings.

It also accepts a Python repr, a truncated document, JSON Lines and server-sent events.
"""

import json
import re
from dataclasses import dataclass, field

from tracesieve.redaction.pipeline.json_tokenizer import JSON_TOKEN, decode_string, has_closing_quote

_DOCUMENT_START = re.compile(r'\s*+(?:[\[{"]|data:|event:)')
_COLON = re.compile(r"\s*+:")


@dataclass(slots=True)
class JsonNode:
    """A scalar, an array or an object.

    Attributes:
        key: The key of an object's member. It is empty for an array's item.
        text: The decoded string, or the source of another scalar.
        is_string: Whether the node is a string. Its `children` are then the documents that it contains, once parsed.
        start: The offset of a string's content in the enclosing document.
        end: The end offset of that content.
        is_serialized: Whether the string is the JSON of a structured field, so only its children may be edited.
        is_edited: Whether `text` differs from the source.
    """

    key: str
    text: str = ""
    is_string: bool = False
    start: int = 0
    end: int = 0
    is_serialized: bool = False
    is_edited: bool = False
    children: list["JsonNode"] = field(default_factory=list)

    def replace_text(self, text: str) -> None:
        """Edit a string. The documents that were parsed from its old text are discarded."""
        self.text, self.is_edited, self.children = text, True, []


def parse_documents(text: str) -> list[JsonNode]:
    """Return the top-level values of `text`, or an empty list if it does not start like a document."""
    if not _DOCUMENT_START.match(text):
        return []
    stack, key = [JsonNode("")], ""
    for match in JSON_TOKEN.finditer(text):
        token = match[0]
        if token in ("]", "}"):
            if len(stack) > 1:
                stack.pop()
        elif token in ("[", "{"):
            stack.append(JsonNode(key))
            stack[-2].children.append(stack[-1])
        elif token[0] in "\"'":
            source = token[1:-1] if has_closing_quote(token) else token[1:]
            value = decode_string(source) if "\\" in source else source
            if _COLON.match(text, match.end()):
                key = value
                continue
            start = match.start() + 1
            stack[-1].children.append(JsonNode(key, value, True, start, start + len(source)))
        elif key:
            stack[-1].children.append(JsonNode(key, token))
        key = ""
    return stack[0].children


def serialize_string(node: JsonNode) -> str | None:
    """Return the text of the string `node` with all edits applied, or None if it has none."""
    parts: list[str] = []
    offset = 0
    pending_nodes = node.children[::-1]
    while pending_nodes:
        child = pending_nodes.pop()
        if not child.is_string:
            pending_nodes += child.children[::-1]
        elif (text := serialize_string(child)) is not None:
            source = json.dumps(text, ensure_ascii=node.text.isascii())[1:-1]
            is_single_quoted = node.text[child.start - 1] == "'"
            parts += (node.text[offset : child.start], source.replace("'", "\\'") if is_single_quoted else source)
            offset = child.end
    return "".join([*parts, node.text[offset:]]) if parts or node.is_edited else None
