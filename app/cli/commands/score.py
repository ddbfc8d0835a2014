"""`tracesieve score`: lists the active scorers, dry-runs a scorer on stored traces, or backfills scores."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Family, Service, TimeWindow, Url, Version
from tracesieve.cli.output import format_table, print_json, print_lines
from tracesieve.common.batches import split_into_batches
from tracesieve.common.errors import UserError

if TYPE_CHECKING:
    from tracesieve.client import Client

commands = typer.Typer()

DEFAULT_DRY_RUN_LIMIT = 100
DRY_RUN_BATCH_SIZE = 20
BACKFILL_BATCH_SIZE = 500
MAX_LISTED_SCORES = 20
SCORER_COLUMNS = ("name", "kind", "stage", "severity", "version")
VERDICTS = ("pass", "fail", "not_applicable", "error")


@commands.command("score")
def score_traces(
    scorer: Annotated[
        str | None,
        typer.Argument(help="An active scorer, a built-in type, or your own MODULE:FUNCTION, which runs locally."),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An option, in YAML: 'tools=[refund]'.")
    ] = None,
    backfill: Annotated[
        bool, typer.Option("--backfill", help="Rescore the traces with all active scorers, and store the scores.")
    ] = False,
    explicit_trace_ids: Annotated[
        list[str] | None, typer.Option("--trace", help="Only this trace. May be repeated.")
    ] = None,
    service: Service = None,
    family: Family = None,
    version: Version = None,
    time_window: TimeWindow = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Only the newest N. Default: 100 for a dry run, all for a backfill.")
    ] = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Dry-run a scorer on stored traces, or backfill scores.

    A dry run stores nothing. With no scorer, it lists the active scorers.
    """
    from tracesieve.client import Client

    client = Client(url)
    if explicit_trace_ids:
        trace_ids: Iterator[str] = iter(explicit_trace_ids)
    else:
        trace_ids = _iter_scorable_trace_ids(client, service=service, family=family, version=version, last=time_window)
    response: dict[str, Any]
    if backfill:
        if settings or (scorer and not _is_active_scorer(client, scorer)):
            raise UserError("only active scorers can be backfilled. Add this one to the config first.")
        response = _backfill_scores(client, islice(trace_ids, limit))
        lines = [", ".join(f"{count} {name.replace('_', ' ')}" for name, count in response.items())]
    elif scorer:
        spec = {**_parse_settings(settings or []), "type": scorer}
        if limit is None and not explicit_trace_ids:
            limit = DEFAULT_DRY_RUN_LIMIT
        run_scorer = _run_scorer_locally if ":" in scorer else _run_scorer_on_server
        response = {"results": list(run_scorer(client, spec, islice(trace_ids, limit)))}
        lines = _format_dry_run(response["results"])
    else:
        response = client.get("/api/v1/scorers")
        rows = [[row[column] for column in SCORER_COLUMNS] for row in response["scorers"]]
        lines = format_table([column.upper() for column in SCORER_COLUMNS], rows)
        lines = [*lines, *(f"Warning: {tool['message']}" for tool in response["unknown_tools"])]
    if as_json:
        print_json(response)
    else:
        print_lines(lines)


def _iter_scorable_trace_ids(client: "Client", **filters: str | None) -> Iterator[str]:
    for summary in client.iter_summaries(agent=True, **filters):
        if summary["state"] != "open" and not summary["expired"]:
            yield summary["trace_id"]


def _is_active_scorer(client: "Client", name: str) -> bool:
    return any(scorer["name"] == name for scorer in client.get("/api/v1/scorers")["scorers"])


def _parse_settings(settings: list[str]) -> dict[str, Any]:
    """Parse the `KEY=VALUE` arguments of `--set`, where each value is YAML."""
    from pydantic import RootModel

    from tracesieve.common.yaml_loader import parse_yaml

    options: dict[str, Any] = {}
    for setting in settings:
        key, separator, value = setting.partition("=")
        if not separator:
            raise UserError(f"--set takes KEY=VALUE, as in --set 'tools=[refund]', not '{setting}'.")
        options |= parse_yaml(f"{key}: {value}".encode(), RootModel[dict[str, Any]], f"--set {key}").root
    return options


def _backfill_scores(client: "Client", trace_ids: Iterator[str]) -> dict[str, int]:
    totals = Counter(checked=0)
    for batch in split_into_batches(trace_ids, BACKFILL_BATCH_SIZE):
        totals.update(client.post("/api/v1/scorers/backfill", {"trace_ids": batch}))
    return dict(totals)


def _run_scorer_on_server(client: "Client", spec: dict[str, Any], trace_ids: Iterator[str]) -> Iterator[dict[str, Any]]:
    """Yield the dry-run result for each trace. At least one request is sent, so that `spec` is always validated."""
    while True:
        batch = list(islice(trace_ids, DRY_RUN_BATCH_SIZE))
        yield from client.post("/api/v1/scorers/try", {"scorer": spec, "trace_ids": batch})["results"]
        if len(batch) < DRY_RUN_BATCH_SIZE:
            return


def _run_scorer_locally(client: "Client", spec: dict[str, Any], trace_ids: Iterator[str]) -> Iterator[dict[str, Any]]:
    """Download each redacted run and score it in this process. The server imports only code that its config names."""
    import msgspec

    from tracesieve.common.yaml_loader import parse_yaml
    from tracesieve.schemas.config.scorers import ScorerSpec, ToolsConfig
    from tracesieve.scorers import Run, ScorerConfigError, build_scorers

    tools = ToolsConfig(writes=client.get("/api/v1/scorers")["writes"])
    scorer_spec = parse_yaml(json.dumps(spec).encode(), ScorerSpec, "--set")
    try:
        scorers = build_scorers([scorer_spec], tools=tools, defaults=False)
    except ScorerConfigError as error:
        raise UserError(error.format_with_key()) from None
    for trace_id in trace_ids:
        run = msgspec.convert(client.get(f"/api/v1/traces/{trace_id}"), Run)
        score = next(iter(scorers.run_checks(run)), None)
        skip_reason = None if score else scorers.explain_selection(run, sampled_for_judging=False)[0].reason
        yield {"trace_id": trace_id, "score": msgspec.to_builtins(score), "skipped": skip_reason}


def _format_dry_run(results: list[dict[str, Any]]) -> list[str]:
    """List the failures and errors, or the score of a single trace, followed by the totals."""
    from tracesieve.stats.intervals import compute_rate

    lines = []
    verdict_counts: Counter[str] = Counter()
    skip_reason_counts: Counter[str] = Counter()
    for result in results:
        score = result["score"]
        if not score:
            skip_reason_counts[result["skipped"]] += 1
            continue
        verdict_counts[score["verdict"]] += 1
        if score["verdict"] in ("fail", "error") or len(results) == 1:
            lines.append(f"{result['trace_id']}  {score['verdict']:5}  {score['reason']}")
    if len(lines) > MAX_LISTED_SCORES:
        lines[MAX_LISTED_SCORES:] = [f"... and {len(lines) - MAX_LISTED_SCORES} more. --json lists them all."]
    lines += [f"{count} skipped: {reason}" for reason, count in skip_reason_counts.items()]
    totals = ", ".join(f"{verdict_counts[verdict]} {verdict.replace('_', ' ')}" for verdict in VERDICTS)
    lines.append(f"{len(results)} traces: {totals}. Nothing was stored.")
    if graded_count := verdict_counts["pass"] + verdict_counts["fail"]:
        lines.append(f"Failing: {compute_rate(verdict_counts['fail'], graded_count)}.")
    return lines
