"""Derives the identity of a run: its service, versions, task family, session and user."""

import hashlib
import re
from typing import Any

from tracesieve.collector.assembly.content import parse_available_tools
from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.dialects.dialect import FieldName, SpanFields
from tracesieve.collector.dialects.parsers.tools import get_parameter_names
from tracesieve.collector.dialects.parsers.values import parse_json, to_label, to_text
from tracesieve.collector.dialects.reader import SpanReader
from tracesieve.schemas.run import Run
from tracesieve.schemas.span import Attributes

MAX_ATTRIBUTE_LENGTH = 256
MAX_FAMILY_NAME_LENGTH = 100
MAX_FAMILY_NAME_SPACES = 3
_VERSION_FIELDS: dict[str, FieldName] = {
    "agent": "agent_version",
    "model": "model_version",
    "prompt": "prompt_version",
    "tools": "tools_version",
    "policy": "policy_version",
}
# The parts of a span name that differ between runs.
_VARIABLE_PART_PATTERN = re.compile(
    r"<[A-Z_]+_\w+>"  # pseudonym
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-\w{12}"  # UUID
    r"|[0-9a-f]{8,}"  # hexadecimal id
    r"|\d{3,}|(?<=[/ #])\d+\b"  # number
)


def add_identity(
    run: Run, nodes: list[SpanNode], root: SpanNode, first_call: SpanNode | None, reader: SpanReader
) -> None:
    """Set the service, versions, family, session, user, initial state and attributes of `run`.

    If spans disagree, the root takes precedence, followed by the earliest span that is not delegated.

    Args:
        run: The run to update.
        nodes: All nodes of the trace, in order of start time.
        root: The topmost node.
        first_call: The first model call of the main conversation, which supplies the default versions.
        reader: Reads the resource attributes.
    """
    # A trace may start in a gateway, but the run belongs to the service that runs the agent.
    resource = next((node for node in nodes if node.kind != "other"), root).span.resource
    fields = reader.read_attributes(resource)
    attributes = dict(resource)
    nodes_by_precedence = sorted(nodes, key=lambda node: node.delegation_depth > 0)
    for node in (*reversed(nodes_by_precedence), root):
        fields.update(node.fields)
        attributes.update(node.span.attributes)
    run.service = to_label(resource.get("service.name")) or ""
    run.version = to_label(fields.get("version")) or to_label(
        resource.get("service.version") or fields.get("agent_version")
    )
    run.family = to_label(fields.get("family")) or _infer_family(nodes, fields, root) or run.service
    run.versions = _build_versions(fields, first_call)
    run.session_id = to_label(fields.get("session_id"))
    run.user_id = to_label(fields.get("user_id"))
    run.permissions = _parse_permissions(parse_json(fields.get("permissions")))
    run.initial_state = parse_json(fields.get("initial_state"))
    run.attributes = _select_short_attributes(attributes)


def _infer_family(nodes: list[SpanNode], fields: SpanFields, root: SpanNode) -> str | None:
    """Return the name of the agent, the workflow or the root span, in that order of preference."""
    for node in nodes:
        is_named_main_agent = "agent" in node.fields and node.agent and not node.delegation_depth
        if is_named_main_agent and node.agent != node.fields.get("workflow"):
            return node.agent
    main_agent_names = (node.agent for node in nodes if node.agent and not node.delegation_depth)
    name = to_label(fields.get("workflow")) or next(main_agent_names, None)
    is_entry_span = not root.span.parent_span_id or root.span.remote_parent
    if name is None and is_entry_span and root.kind not in ("model", "tool"):
        # The span of an unnamed agent may be named after its model, and a new model must not start a new family.
        name = root.span.name.partition("?")[0].removesuffix(f" {to_label(root.fields.get('model'))}")
    if name is None or len(name) > MAX_FAMILY_NAME_LENGTH or name.count(" ") > MAX_FAMILY_NAME_SPACES:
        return None  # Free text, such as the user's question, is not a family name.
    return _VARIABLE_PART_PATTERN.sub("*", name)


def _build_versions(fields: SpanFields, first_call: SpanNode | None) -> dict[str, str]:
    """Return the explicit versions, with defaults from `first_call`.

    Later calls are ignored, because whether they happen and which model serves them varies between runs.
    """
    versions = {}
    if first_call:
        if model := to_label(first_call.fields.get("model") or first_call.fields.get("response_model")):
            versions["model"] = model
        if tools_hash := _hash_available_tools(first_call):
            versions["tools"] = tools_hash
    for key, field_name in _VERSION_FIELDS.items():
        if field_name in fields and (version := to_label(fields[field_name])):
            versions[key] = version
    return versions


def _hash_available_tools(call: SpanNode) -> str | None:
    """Hash the tool names and parameter names. Return None if the tool list is empty or may be incomplete."""
    agent = call.container
    source = agent if agent and "tools" in agent.fields and "tools" not in call.fields else call
    if source.span.dropped_attributes or not (tools := parse_available_tools(source)):
        return None
    # Descriptions are excluded, because they may contain the current date or user data.
    signatures = sorted((tool.name, sorted(get_parameter_names(tool))) for tool in tools)
    return hashlib.sha256(ascii(signatures).encode()).hexdigest()[:8]


def _parse_permissions(value: Any) -> list[str] | None:
    if isinstance(value, list):
        return [to_text(item) for item in value]
    return value.replace(",", " ").split() if isinstance(value, str) else None


def _select_short_attributes(attributes: Attributes) -> Attributes:
    return {
        key: value
        for key, value in attributes.items()
        if not isinstance(value, (str, list, dict)) or len(to_text(value)) <= MAX_ATTRIBUTE_LENGTH
    }
