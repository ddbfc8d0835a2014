"""The functions that run in a custom check's worker process, whose context is the check's config `type`."""

import asyncio
import inspect
import traceback
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from tracesieve.schemas.run import Run
from tracesieve.scorers.decorator import CheckFunction
from tracesieve.scorers.registry import resolve_check
from tracesieve.scorers.result import Result, to_result

MAX_RESULT_BYTES = 100_000
MAX_ERROR_CHARACTERS = 2000


@cache
def load_check_function(type_name: str) -> CheckFunction:
    return resolve_check(type_name).function


def run_check(type_name: str, run: Run, options: dict[str, Any]) -> bytes:
    """Return the JSON of the `Result` of the check `type_name` on `run`, with `options` as its keyword arguments."""
    function = load_check_function(type_name)
    call_count = len(run.tool_calls)  # Read first, because the check may mutate the run.
    try:
        value = function(run, **options)
        result = to_result(asyncio.run(value) if inspect.iscoroutine(value) else value)
        encoded_result = msgspec.json.encode(result, enc_hook=_encode_unknown_type)
        call_indexes = msgspec.json.decode(encoded_result, type=Result).calls
        if not all(0 <= index < call_count for index in call_indexes):
            raise ValueError(f"`calls` must be indexes into run.tool_calls, which has {call_count} items")
        if len(encoded_result) > MAX_RESULT_BYTES:
            raise ValueError(f"the result is {len(encoded_result):,} bytes, over the maximum of {MAX_RESULT_BYTES:,}")
        return encoded_result
    except (Exception, SystemExit) as error:
        return msgspec.json.encode(Result("error", _format_error(error)))


def _encode_unknown_type(value: Any) -> Any:
    """Convert a NumPy scalar to its Python value, and anything else to a string."""
    return value.item() if hasattr(value, "item") else str(value)


def _format_error(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    location = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    reason = f"The scorer raised {type(error).__name__}{location}: {error}"[:MAX_ERROR_CHARACTERS]
    return reason.encode(errors="replace").decode()
