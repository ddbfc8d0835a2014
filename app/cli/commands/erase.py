"""`tracesieve erase`: permanently deletes the traces of a person, a session or one trace."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Url
from tracesieve.cli.output import format_row_counts, print_json
from tracesieve.common.errors import UserError
from tracesieve.common.text import format_count

if TYPE_CHECKING:
    from tracesieve.client import Client

commands = typer.Typer()

ERASE_PATH = "/api/v1/admin/erase"
PREVIEW_PATH = "/api/v1/admin/erase/preview"
MAX_LISTED_TRACES = 10


@commands.command("erase")
def erase_traces(
    person: Annotated[str | None, typer.Option(help="An e-mail address, phone number or customer id.")] = None,
    session: Annotated[str | None, typer.Option(help="A session id.")] = None,
    trace: Annotated[str | None, typer.Option(help="A trace id.")] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="With --person, match only the traces that contain the value.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking for confirmation.")] = False,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Permanently delete a person's traces, a session or a trace.

    It lists the matching traces and asks for confirmation. Exits 1 if any data remains.
    """
    from tracesieve.client import Client

    subjects = {"person": person, "session": session, "trace": trace}
    queries = [{"subject": subject, "value": value} for subject, value in subjects.items() if value is not None]
    if len(queries) != 1:
        raise UserError("give one of --person, --session and --trace")
    report = _run_erasure(Client(url), {**queries[0], "exact": exact}, is_confirmed=yes)
    if as_json:
        print_json(report)
    raise typer.Exit(1 if any(map(_has_remaining_data, report["erasures"])) else 0)


def _run_erasure(client: "Client", query: dict[str, Any], is_confirmed: bool) -> dict[str, Any]:
    """Return the `preview` of `query` and the results of the `erasures`, of which the first may be a resumed one."""
    erasures = []
    preview = client.post_without_timeout(PREVIEW_PATH, json=query)
    if unfinished_ids := preview["unfinished_trace_ids"]:  # That erasure has already been confirmed.
        print(f"Finishing an interrupted erasure of {format_count(len(unfinished_ids), 'trace')}.")
        erasures.append(_erase_trace_ids(client, unfinished_ids, None))
        if _has_remaining_data(erasures[0]):
            return {"preview": preview, "erasures": erasures}
        preview = client.post_without_timeout(PREVIEW_PATH, json=query)
    if preview["trace_ids"]:
        _print_preview(preview)
        if is_confirmed or (sys.stdin.isatty() and typer.confirm("Erase them permanently?")):
            erasures.append(_erase_trace_ids(client, preview["trace_ids"], query))
        else:
            print("Nothing was erased. Add --yes to erase them.")
    elif preview["refusal"] and not unfinished_ids:
        raise UserError(preview["refusal"])
    else:
        print("Nothing else matches." if unfinished_ids else "Nothing matches.")
    return {"preview": preview, "erasures": erasures}


def _erase_trace_ids(client: "Client", trace_ids: list[str], query: dict[str, Any] | None) -> dict[str, Any]:
    """Erase `trace_ids`, and print and return the result, with the `matching_count` of `query` afterwards."""
    result: dict[str, Any] = client.post_without_timeout(ERASE_PATH, json={"trace_ids": trace_ids})
    result["matching_count"] = len(client.post_without_timeout(PREVIEW_PATH, json=query)["trace_ids"]) if query else 0
    _print_result(result)
    return result


def _has_new_data(result: dict[str, Any]) -> bool:
    return bool(result["matching_count"]) or any(result["rows_left"].values())


def _has_remaining_data(result: dict[str, Any]) -> bool:
    return bool(_has_new_data(result) or result["parts_left"] or result["broken_parts"])


def _print_result(result: dict[str, Any]) -> None:
    remaining_rows, part_count = result["rows_left"], result["parts_left"]
    parts = "" if part_count is None else f"; {part_count:,} old parts on disk"
    print(f"Erased. Left of those traces: {format_row_counts(remaining_rows)}{parts}.")
    print(f"Matching traces now: {result['matching_count']:,}")
    if part_count is None:
        print("The removal of old parts from disk was not verified, because the ClickHouse user may not list parts.")
    elif part_count:
        print("ClickHouse deletes an old part once no query is reading it.")
    if result["broken_parts"]:
        print("Damaged parts on disk may still contain these traces. `tracesieve repair` deletes them.")
    if _has_new_data(result):
        print("More data arrived during the erasure. Stop the sender, and erase again.")


def _print_preview(preview: dict[str, Any]) -> None:
    trace_ids = preview["trace_ids"]
    print(f"Matching traces: {len(trace_ids):,} ({format_row_counts(preview['rows'])})")
    for trace_id in trace_ids[:MAX_LISTED_TRACES]:
        print(f"  {trace_id}")
    if len(trace_ids) > MAX_LISTED_TRACES:
        print(f"  and {len(trace_ids) - MAX_LISTED_TRACES:,} more")
    if preview["linked_count"] or preview["session_turn_count"]:
        print(
            f"Of these, {preview['linked_count']:,} have another identifier of the person, and "
            f"{preview['session_turn_count']:,} are other turns of their sessions. --exact omits both."
        )
    for identifier in preview["shared_identifiers"]:
        print(f"{identifier!r} belongs to several people, so its links were not followed.")
    for session_id, trace_count in preview["shared_sessions"].items():
        print(
            f"The session {session_id!r} has {trace_count:,} more, which would stay. --session erases a whole session."
        )
