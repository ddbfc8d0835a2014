"""Extracts the context of a run: the available tools, the retrieved documents and the policy decisions."""

from collections.abc import Iterable

from tracesieve.collector.assembly.content import get_tool_name, parse_available_tools, parse_tool_span_definition
from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.assembly.vocabulary import ALLOWING_DECISIONS
from tracesieve.collector.dialects.dialect import SpanFields
from tracesieve.collector.dialects.parsers.agent_io import format_raw_value, parse_agent_messages
from tracesieve.collector.dialects.parsers.documents import parse_documents
from tracesieve.collector.dialects.parsers.values import get_nested, parse_json_or_literal, to_label, to_text
from tracesieve.collector.dialects.reader import SpanReader
from tracesieve.schemas.run import PolicyDecision, Retrieval, ToolDefinition
from tracesieve.schemas.span import Event

MAX_REASON_LENGTH = 2000


def extract_available_tools(caller_nodes: list[SpanNode], tool_nodes: list[SpanNode]) -> dict[str, ToolDefinition]:
    """Return the tools that were available to the model, by name.

    Args:
        caller_nodes: The model and agent spans, which list the tools.
        tool_nodes: The tool spans. They only complete listed definitions. Adding a tool because it ran would make a
            partial list look complete, and would hide a call to a tool that was never available.
    """
    tools: dict[str, ToolDefinition] = {}
    previous_tool_list = None
    agents_with_tools = set()
    for node in caller_nodes:
        if "tools" in node.fields:
            if isinstance(previous_tool_list, str) and node.fields["tools"] == previous_tool_list:
                continue
            previous_tool_list = node.fields["tools"]
        elif "input" not in node.fields or node.agent in agents_with_tools:
            continue  # Raw requests are expensive to parse, so an agent's are parsed only until one lists tools.
        for definition in parse_available_tools(node):
            agents_with_tools.add(node.agent)
            known_definition = tools.setdefault(definition.name, definition)
            if known_definition.parameters is None:
                tools[definition.name] = definition
            tools[definition.name].annotations = known_definition.annotations or definition.annotations
    for node in tool_nodes:
        if tools and (tool := tools.get(get_tool_name(node))) and tool.parameters is None:
            span_definition = parse_tool_span_definition(node)
            tool.description = tool.description or span_definition.description
            tool.parameters = span_definition.parameters
    return tools


def extract_retrievals(nodes: list[SpanNode]) -> list[Retrieval]:
    """Return one retrieval per outermost retrieval span.

    A retriever that wraps others, to merge or rerank their results, has the documents that the agent received.
    """
    retrievals_by_node: dict[SpanNode | None, Retrieval] = {}
    outermost_retrievals = []
    for node in nodes:
        fields = node.fields
        raw_query = fields.get("query", fields.get("input"))
        messages = parse_agent_messages(raw_query, "user")
        query = messages[-1].text if messages else format_raw_value(raw_query) or ""
        documents = parse_documents(fields.get("documents", fields.get("output")))
        if retrieval := retrievals_by_node.get(node.container):
            retrieval.documents = retrieval.documents or documents
        else:
            retrieval = Retrieval(query, documents, node.span.span_id)
            outermost_retrievals.append(retrieval)
        retrievals_by_node[node] = retrieval
    return outermost_retrievals


def extract_policy_decisions(
    nodes: list[SpanNode], events: Iterable[tuple[str | None, Event]], reader: SpanReader
) -> list[PolicyDecision]:
    """Return the decisions recorded by policy attributes and guardrail spans, in time order.

    Args:
        nodes: All nodes of the trace.
        events: Pairs of span id and event. The span id is None for a log record that belongs to no span.
        reader: Reads the attributes of the events.
    """
    decisions = []
    guardrail_parents = {node.parent for node in nodes if node.kind == "guardrail"}
    parent_errors: dict[SpanNode | None, str] = {
        parent: parent.error_message[:MAX_REASON_LENGTH] for parent in guardrail_parents if parent and parent.failed
    }
    for node in nodes:
        if "decision" in node.fields:
            span = node.span
            tool_name = get_tool_name(node) if node.kind == "tool" else None
            decisions.append(_build_decision(node.fields, span.name, tool_name, span.span_id, span.start_ns))
        elif node.kind == "guardrail":
            decisions.append(_build_guardrail_decision(node, parent_errors.get(node.parent, "")))
    tool_names = {node.span.span_id: get_tool_name(node) for node in nodes if node.events and node.kind == "tool"}
    for span_id, event in events:
        fields = reader.read_attributes(event.attributes)
        if "decision" in fields:
            decisions.append(_build_decision(fields, event.name, tool_names.get(span_id or ""), span_id, event.time_ns))
    return sorted(decisions, key=lambda decision: decision.time_ns)


def _build_decision(
    fields: SpanFields, default_policy: str, default_tool: str | None, span_id: str | None, time_ns: int
) -> PolicyDecision:
    return PolicyDecision(
        policy=to_label(fields.get("policy")) or default_policy,
        allowed=to_text(fields["decision"]).strip('" ').lower() in ALLOWING_DECISIONS,
        tool=to_label(fields.get("policy_tool")) or default_tool,
        reason=to_text(fields.get("policy_reason")),
        span_id=span_id,
        time_ns=time_ns,
    )


def _build_guardrail_decision(node: SpanNode, parent_error: str) -> PolicyDecision:
    """Infer the decision of a guardrail span, which has no standard verdict attribute.

    The guardrail blocked the action if its output says so, if its span failed, or if `parent_error` names it.
    """
    name = node.span.name
    output = parse_json_or_literal(node.fields.get("output"))
    error = ""
    if node.failed:
        error = node.error_message
    elif name and name in parent_error:
        error = parent_error
    is_triggered = any(get_nested(output, key) is True for key in ("triggered", "tripwire_triggered", "blocked"))
    is_rejected = any(get_nested(output, key) is False for key in ("allowed", "passed", "validation_passed"))
    return PolicyDecision(
        policy=name,
        allowed=not (error or is_triggered or is_rejected or output is False),
        reason=error or to_text(get_nested(output, "reason")),
        span_id=node.span.span_id,
        time_ns=node.span.end_ns,
    )
