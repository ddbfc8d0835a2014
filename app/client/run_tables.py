"""Converts runs to a pandas DataFrame, a Parquet file or a JSON lines file."""

import importlib
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import msgspec

from tracesieve.common.batches import split_into_batches
from tracesieve.common.distribution import format_missing_extra
from tracesieve.common.errors import UserError
from tracesieve.common.files import open_atomic_writer
from tracesieve.schemas.scored_run import ScoredRun
from tracesieve.schemas.summary import TraceSummary

if TYPE_CHECKING:
    from pandas import DataFrame

RUNS_PER_ROW_GROUP = 500
DATAFRAME_COLUMNS = (
    *("trace_id", "service", "family", "version", "session_id", "user_id", "title", "topic", "input", "output"),
    *("duration_seconds", "llm_calls", "input_tokens", "output_tokens", "cost", "tools", "failed_tools"),
    *("state", "error", "flagged", "reviewed", "failure_probability"),
)
_ARROW_TYPE_NAMES: dict[Any, str] = {
    annotation: arrow_type
    for python_type, arrow_type in ((str, "string"), (int, "int64"), (float, "float64"), (bool, "bool"))
    for annotation in (python_type, python_type | None)
}


def build_dataframe(summaries: Iterable[TraceSummary]) -> "DataFrame":
    """Return a row for each summary, with its start time in UTC and each scorer's verdict and numeric value."""
    pandas = _import_table_library("pandas")
    rows = [
        {name: getattr(summary, name) for name in DATAFRAME_COLUMNS}
        | {"start_time": pandas.Timestamp(summary.start_ns, tz="UTC")}
        | {f"verdict.{score.scorer}": score.verdict for score in summary.scores}
        | {f"value.{score.scorer}": score.value for score in summary.scores if score.value is not None}
        for summary in summaries
    ]
    return cast("DataFrame", pandas.DataFrame(rows, columns=None if rows else [*DATAFRAME_COLUMNS, "start_time"]))


def write_runs(path: Path, runs: Iterator[ScoredRun]) -> int:
    """Stream `runs` to `path`, in the format that its suffix names, and return their number."""
    with open_atomic_writer(path) as file:
        if path.suffix.lower() == ".parquet":
            return _write_parquet(file, runs)
        return sum(1 for run in runs if file.write(msgspec.json.encode(run) + b"\n"))


def _write_parquet(file: BinaryIO, runs: Iterator[ScoredRun]) -> int:
    """Each field is a column. A nested one is JSON text, because tool arguments have no fixed schema."""
    pyarrow, parquet = _import_table_library("pyarrow"), _import_table_library("pyarrow.parquet")
    scalar_types = {field.name: _ARROW_TYPE_NAMES.get(field.type) for field in fields(ScoredRun)}
    schema = pyarrow.schema([(name, type_name or "string") for name, type_name in scalar_types.items()])
    run_count = 0
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in split_into_batches(runs, RUNS_PER_ROW_GROUP):
            columns = {
                name: [getattr(run, name) if type_name else msgspec.json.encode(getattr(run, name)) for run in batch]
                for name, type_name in scalar_types.items()
            }
            writer.write_table(pyarrow.table(columns, schema))
            run_count += len(batch)
    return run_count


def _import_table_library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise UserError(format_missing_extra(f"the use of {name}", "dataframe")) from None
