"""The entry point of assembly: builds the span tree and derives each part of the run from it."""

from collections import defaultdict

from tracesieve.collector.assembly.content_gaps import find_content_gaps
from tracesieve.collector.assembly.conversation import ConversationBuilder, ConversationTurn
from tracesieve.collector.assembly.duplicates import deduplicate_model_calls, deduplicate_tool_calls
from tracesieve.collector.assembly.evaluations import extract_outside_scores
from tracesieve.collector.assembly.event_spans import add_derived_spans, is_derived_span
from tracesieve.collector.assembly.evidence import extract_available_tools, extract_policy_decisions, extract_retrievals
from tracesieve.collector.assembly.identity import add_identity
from tracesieve.collector.assembly.pauses import add_pause_state, mark_paused_results, remove_resumed_calls
from tracesieve.collector.assembly.span_tree import SpanNode, build_span_tree
from tracesieve.collector.assembly.system_prompt import hash_system_prompt
from tracesieve.collector.assembly.tool_calls import join_tool_spans
from tracesieve.collector.assembly.transcript import add_transcript
from tracesieve.collector.assembly.usage import add_usage
from tracesieve.collector.assembly.user_input import group_user_messages
from tracesieve.collector.dialects.coding_agents.registry import get_session_id
from tracesieve.collector.dialects.dialect import NodeKind
from tracesieve.collector.dialects.parsers.agent_io import parse_agent_messages
from tracesieve.collector.dialects.parsers.values import to_label
from tracesieve.collector.dialects.reader import get_span_reader
from tracesieve.schemas.config.attributes import AttributesConfig
from tracesieve.schemas.run import Run
from tracesieve.schemas.span import Event, Trace


def assemble_run(trace: Trace, config: AttributesConfig) -> Run:
    """Assemble a trace into a run.

    The function is pure. Its result does not depend on the order of the spans, and no attribute value makes it raise.

    Args:
        trace: The spans and log records received so far. The root span may be missing.
        config: Custom attribute names and span rules, which take precedence over the built-in dialects.
    """
    reader = get_span_reader(config)
    trace = add_derived_spans(trace)
    nodes, orphan_events = build_span_tree(trace, reader)
    events: list[tuple[str | None, Event]] = [(None, event) for event in orphan_events]
    nodes_by_kind: dict[NodeKind, list[SpanNode]] = defaultdict(list)
    for node in nodes:
        nodes_by_kind[node.kind].append(node)
        if node.events:
            events += [(node.span.span_id, event) for event in node.events]
    run = Run(trace.trace_id, complete=False, outside_scores=extract_outside_scores(events) if events else [])
    if not nodes:
        if trace.logs and not run.outside_scores:  # Evaluations are attached to other traces, and need no run.
            run.service = min(to_label(log.resource.get("service.name")) or "" for log in trace.logs)
            session_ids = {get_session_id(log.attributes, log.resource) for log in trace.logs}
            run.session_id = session_ids.pop() if len(session_ids) == 1 else None  # Erasure finds them by this id.
        return run

    root = min((node for node in nodes if node.parent is None), key=_rank_root_candidate)
    model_nodes = deduplicate_model_calls(nodes_by_kind["model"])
    tool_nodes = deduplicate_tool_calls(nodes_by_kind["tool"])
    main_depth = min((node.delegation_depth for node in model_nodes), default=0)
    main_model_nodes = [node for node in model_nodes if node.delegation_depth == main_depth]
    main_nodes = main_model_nodes or tool_nodes or nodes_by_kind["agent"][:1] or nodes_by_kind["step"][:1] or [root]
    enclosing_nodes = _find_enclosing_nodes(main_nodes, root)
    mark_paused_results(enclosing_nodes, model_nodes, tool_nodes)
    tool_nodes = remove_resumed_calls(tool_nodes)
    agents_with_tools = [node for node in nodes_by_kind["agent"] if "tools" in node.fields]
    tools = extract_available_tools(model_nodes + agents_with_tools, tool_nodes)

    run.name = root.span.name
    run.trace_state = root.span.trace_state or nodes[0].span.trace_state
    run.complete = root.span.parent_span_id is None or root.span.remote_parent
    run.start_ns = min((span.start_ns for span in trace.spans if span.start_ns), default=0)
    run.end_ns = max([span.end_ns for span in trace.spans])
    run.error = _find_run_error(root, enclosing_nodes)
    run.tools = list(tools.values())
    run.retrievals = extract_retrievals(nodes_by_kind["retrieval"])
    run.policy_decisions = extract_policy_decisions(nodes, events, reader)
    add_identity(run, nodes, root, main_model_nodes[0] if main_model_nodes else None, reader)
    add_usage(run, model_nodes, tool_nodes, nodes)
    turns = _build_turns(model_nodes, group_user_messages(nodes, main_model_nodes), enclosing_nodes)
    add_transcript(run, join_tool_spans(turns, tool_nodes, tools), enclosing_nodes)
    if "prompt" not in run.versions and (prompt_hash := hash_system_prompt(run)):
        run.versions["prompt"] = prompt_hash
    add_pause_state(run, nodes, tool_nodes, enclosing_nodes)
    run.content_gaps = find_content_gaps(run, main_model_nodes, tool_nodes)
    return run


def _rank_root_candidate(node: SpanNode) -> tuple[bool, bool, bool]:
    """Sort a derived turn first, and then the spans whose parent is absent, remote or missing, in that order."""
    return not is_derived_span(node.span), node.span.parent_span_id is not None, not node.span.remote_parent


def _find_run_error(root: SpanNode, enclosing_nodes: list[SpanNode]) -> str | None:
    for node in (root, *enclosing_nodes):
        if node.failed and (node is root or node.kind == "agent"):
            return node.error_message
    return None


def _find_enclosing_nodes(nodes: list[SpanNode], root: SpanNode) -> list[SpanNode]:
    """Return the agents and workflows that contain all of `nodes`, topmost first.

    Their spans may record the run's input and output.
    """
    first_node, last_node = nodes[0], nodes[-1]
    path_to_last = {last_node, *last_node.get_ancestors()}
    common_ancestors = [node for node in (*first_node.get_ancestors(), first_node) if node in path_to_last]
    if root not in common_ancestors and root.span.start_ns <= first_node.span.start_ns <= root.span.end_ns:
        common_ancestors.insert(0, root)  # An intermediate span is missing.
    return [node for node in common_ancestors if node.kind in ("agent", "step")]


def _build_turns(
    model_nodes: list[SpanNode], user_messages: dict[SpanNode | None, list[str]], enclosing_nodes: list[SpanNode]
) -> list[ConversationTurn]:
    conversation = ConversationBuilder()
    for node in model_nodes:
        conversation.add_model_call(node, user_messages.get(node))
    if any(turn.message.role != "system" for turn in conversation.turns):
        return conversation.turns
    # No model span has content, so fall back to the content of an enclosing span.
    for node in enclosing_nodes:
        inputs = parse_agent_messages(node.input_content, "user")
        outputs = parse_agent_messages(node.output_content, "assistant")
        if inputs or outputs:
            conversation.add_history(node, inputs)
            messages = outputs if any(message.role == "user" for message in outputs) else inputs + outputs
            # `add_transcript` appends the answer later, after any tool spans.
            ends_with_answer = messages and messages[-1].role == "assistant" and not messages[-1].tool_calls
            conversation.add_history(node, messages[:-1] if ends_with_answer else messages)
            break
    return conversation.turns
