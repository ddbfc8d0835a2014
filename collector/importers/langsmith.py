"""LangSmith runs, from its SDK, its API, its command line and its bulk export."""

from typing import Any

from tracesieve.collector.dialects.parsers.values import get_first, parse_json, to_list, to_text
from tracesieve.collector.importers.conversion import (
    SPAN_ID_LENGTH,
    TRACE_ID_LENGTH,
    build_status,
    convert_id,
    convert_parent_id,
    encode_attributes,
    parse_time_ns,
    to_dict,
)
from tracesieve.schemas.span import Scope, Span


def convert_record(record: dict[str, Any]) -> list[Span] | None:
    """Return the spans of a run and its child runs, or None if `record` is not a run."""
    if isinstance(record.get("post"), list):  # A batch in which each run is created, and then updated with its output.
        patches = {_get_run_key(patch): patch for patch in map(to_dict, to_list(record.get("patch")))}
        runs = [run | patches.get(_get_run_key(run), {}) for run in map(to_dict, record["post"])]
        return [span for run in runs for span in convert_record(run) or ()] or None
    if "run_type" not in record:
        return None
    spans = []
    stack = [record]
    while stack:
        run = stack.pop()
        spans.append(_convert_run(run))
        defaults = {"trace_id": _get_trace_id(run), "parent_run_id": get_first(run, "id", "run_id")}
        for child in map(to_dict, to_list(run.get("child_runs"))):
            stack.append(child | {key: child.get(key) or value for key, value in defaults.items()})
    return spans


def _get_run_key(run: dict[str, Any]) -> str:
    """An update may have no `id`, but its `dotted_order` ends with it."""
    return to_text(run.get("id")) or to_text(run.get("dotted_order")).rpartition("Z")[2]


def _get_trace_id(run: dict[str, Any]) -> Any:
    """`dotted_order` and `parent_run_ids` both start with the root run, whose id is the trace id."""
    root_id = to_text(run.get("dotted_order")).partition(".")[0].partition("Z")[2]
    root_id = root_id or next(iter(to_list(run.get("parent_run_ids"))), "")
    return run.get("trace_id") or root_id or (None if run.get("parent_run_id") else get_first(run, "id", "run_id"))


def _convert_run(run: dict[str, Any]) -> Span:
    extra = to_dict(parse_json(run.get("extra")))
    metadata = to_dict(extra.get("metadata") or run.get("metadata") or run.get("custom_metadata"))
    parameters = to_dict(extra.get("invocation_params"))
    attributes = {f"langsmith.metadata.{key}": value for key, value in metadata.items()} | {
        "langsmith.span.kind": run.get("run_type"),
        "langsmith.span.tags": run.get("tags") or None,
        "gen_ai.prompt": run.get("inputs"),
        "gen_ai.completion": run.get("outputs"),
        "gen_ai.tool.call.id": extra.get("tool_call_id"),
    }
    if run.get("run_type") == "llm":  # On other runs, the counts are the sums over their children.
        usage = to_dict(run.get("token_usage")) or run
        attributes |= {
            "gen_ai.request.model": metadata.get("ls_model_name") or get_first(parameters, "model", "model_name"),
            "gen_ai.tool.definitions": parameters.get("tools"),
            "gen_ai.usage.input_tokens": usage.get("prompt_tokens") or None,
            "gen_ai.usage.output_tokens": usage.get("completion_tokens") or None,
            "gen_ai.usage.cost": run.get("total_cost") and str(run["total_cost"]),
        }
    start_ns = parse_time_ns(run.get("start_time"))
    project = run.get("session_name") or metadata.get("LANGSMITH_PROJECT")
    return Span(
        convert_id(_get_trace_id(run), TRACE_ID_LENGTH, "trace_id"),
        convert_id(get_first(run, "id", "run_id"), SPAN_ID_LENGTH, "id"),
        convert_parent_id(run.get("parent_run_id")),
        to_text(run.get("name")),
        start_ns=start_ns,
        end_ns=parse_time_ns(run.get("end_time")) or start_ns,
        attributes=encode_attributes(attributes),
        status=build_status(bool(run.get("error")), run.get("error")),
        scope=Scope("langsmith"),
        resource=encode_attributes({"service.name": project, "service.version": metadata.get("revision_id")}),
    )
