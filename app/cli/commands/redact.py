"""`tracesieve redact` redacts standard input, and `tracesieve fetch-model` downloads the models.

Neither command needs a server.
"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracesieve.cli.options import DEFAULT_DATA_DIR, AsJson, ConfigFile, DataDir
from tracesieve.cli.output import format_table, is_stdout_closed, print_json, print_lines
from tracesieve.common.errors import UserError
from tracesieve.common.text import escape_control_characters

if TYPE_CHECKING:
    from tracesieve.redaction import Redactor

commands = typer.Typer()

MAX_VALUE_CHARACTERS = 60
MAX_NUL_FRACTION = 0.25


@commands.command("redact")
def redact_input(
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help='Read {"text"} lines, and write {"text", "findings"} lines.')
    ] = False,
    explain: Annotated[
        bool | None,
        typer.Option("--explain/--no-explain", help="Highlight each finding and its reason. Default: on a terminal."),
    ] = None,
    as_json: AsJson = False,
    config_file: ConfigFile = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Redact standard input to standard output."""
    from tracesieve.redaction import RedactionError

    if jsonl and explain:
        raise UserError("--jsonl already lists the findings; omit --explain")
    if jsonl and as_json:
        raise UserError("--json prints one document for the whole input; omit it, or omit --jsonl")
    redactor = _build_redactor(config_file, data_dir)
    if jsonl:
        _redact_json_lines(redactor)
        return
    text = _decode_utf8(sys.stdin.buffer.read(), "standard input")
    try:
        if as_json:
            print_json(_build_record(redactor, text))
        elif explain or (explain is None and sys.stdout.isatty()):
            _print_findings(redactor, text)
        else:
            sys.stdout.buffer.write(redactor.redact(text).encode())
    except RedactionError as error:
        raise UserError(str(error)) from None


@commands.command("fetch-model")
def fetch_model(as_json: AsJson = False, config_file: ConfigFile = None) -> None:
    """Download the embedding models and any `redaction.model`, and print their directories.

    Use it to prepare a machine or image that will have no network access.
    """
    from tracesieve.learning.embedding.loader import fetch_embedding_model
    from tracesieve.redaction.names.model import load_model
    from tracesieve.services.config_loader import load_config

    config = load_config(config_file).config
    directories = []
    if config.redaction.model:
        directories.append(load_model(config.redaction.model, config.redaction.model_revision).directory)
    directories += map(fetch_embedding_model, config.learning.embedding_models)
    if as_json:
        print_json({"directories": directories})
    else:
        print_lines(map(str, directories))


def _build_redactor(config_file: Path | None, data_dir: Path) -> "Redactor":
    """Use the server's pseudonym key if `data_dir` exists or was specified. Otherwise use a per-user key."""
    import platformdirs

    from tracesieve.redaction import Redactor, load_key
    from tracesieve.services.config_loader import load_config

    config = load_config(config_file).config.redaction
    if not config.enabled:
        typer.echo("warning: the config sets redaction.enabled to false, so nothing is replaced", err=True)
    uses_data_dir = data_dir != DEFAULT_DATA_DIR or data_dir.is_dir()
    key_directory = data_dir if uses_data_dir else platformdirs.user_data_path("tracesieve")
    return Redactor(config, load_key(key_directory))


def _decode_utf8(content: bytes, location: str) -> str:
    """Decode `content` strictly, because text in another encoding would pass through unredacted."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{location} is not UTF-8 (at byte {error.start + 1}); convert it with iconv") from None
    # UTF-16 without a BOM can be valid UTF-8, with a NUL after each ASCII character.
    if text.count("\0") > MAX_NUL_FRACTION * len(text):
        raise UserError(f"{location} is UTF-16 or binary, not UTF-8; convert it with iconv")
    return text


def _build_record(redactor: "Redactor", text: str) -> dict[str, object]:
    return {"text": redactor.redact(text), "findings": [finding._asdict() for finding in redactor.find(text)]}


def _redact_json_lines(redactor: "Redactor") -> None:
    """Write one record per non-blank input line. An invalid line gets an error record, to keep them aligned."""
    from tracesieve.redaction import RedactionError

    failure_count = 0
    for line_number, content in enumerate(sys.stdin.buffer, 1):
        location = f"line {line_number}"
        record: dict[str, object]
        try:
            line = _decode_utf8(content, location)
            if not line.strip():
                continue
            record = _build_record(redactor, _parse_text_field(line, location))
        except (UserError, RedactionError) as error:
            message = str(error) if isinstance(error, UserError) else f"{location}: {error}"
            typer.echo(f"error: {message}", err=True)
            record = {"text": None, "findings": [], "error": message}
            failure_count += 1
        typer.echo(json.dumps(record))
        if is_stdout_closed():
            break
    if failure_count:
        raise UserError(f"{failure_count} of the lines could not be redacted")


def _parse_text_field(line: str, location: str) -> str:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else "too deep or too long"
        raise UserError(f"{location} is not JSON ({reason})") from None
    text = record.get("text") if isinstance(record, dict) else None
    if not isinstance(text, str):
        raise UserError(f'{location} is not an object with a string under "text"')
    return text


def _print_findings(redactor: "Redactor", text: str) -> None:
    """Print `text` with each finding highlighted, followed by a table of the findings."""
    segments: list[str] = []
    rows = []
    offset, line_number = 0, 1
    for finding in redactor.find(text):
        preceding_text, value = text[offset : finding.start], text[finding.start : finding.end]
        segments.append(escape_control_characters(preceding_text))
        segments.append(typer.style(f"⟦{escape_control_characters(value)}⟧", fg="red", bold=True))
        line_number += preceding_text.count("\n")
        rows.append((line_number, finding.type, finding.why, value[:MAX_VALUE_CHARACTERS]))
        line_number += value.count("\n")
        offset = finding.end
    segments.append(escape_control_characters(text[offset:]))
    typer.echo("".join(segments).rstrip() + "\n")
    print_lines(format_table(["LINE", "TYPE", "FOUND BY", "VALUE"], rows) if rows else ["Nothing would be replaced."])
