"""`tracesieve backup`, `restore` and `repair`: copy a running server's store to and from a file, and check it."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Url
from tracesieve.cli.output import format_row_counts, print_json
from tracesieve.common.errors import UserError

commands = typer.Typer()

UPLOAD_CHUNK_BYTES = 1 << 20
REPAIR_PATH = "/api/v1/admin/repair"


@commands.command("backup")
def create_backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write, such as store.jsonl.gz.")],
    allow_incomplete: Annotated[
        bool, typer.Option("--allow-incomplete", help="Back up what is left of a store that has lost data.")
    ] = False,
    erasures_only: Annotated[
        bool, typer.Option("--erasures-only", help="Write only the hashes of the erased traces' ids.")
    ] = False,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Copy a running server's store to a file."""
    from tracesieve.client import Client
    from tracesieve.store.backup.file_format import validate_backup

    path = f"/api/v1/admin/backup?allow_incomplete={allow_incomplete}&erasures_only={erasures_only}"
    try:
        # Download to a private temporary file, so that only a complete backup replaces an existing one.
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as temporary_directory:
            with tempfile.NamedTemporaryFile(dir=temporary_directory, delete=False) as temporary_file:
                temporary_file.writelines(Client(url).stream_download(path))
                summary = validate_backup(temporary_file)
                os.fsync(temporary_file.fileno())
            Path(temporary_file.name).replace(file)
    except OSError as error:
        raise UserError(f"cannot write {file}: {error.strerror}") from None
    print(f"Wrote {file}: {format_row_counts(summary.row_counts)}.")
    key_id = summary.header.key_id
    print(f"The pseudonym key ({key_id}) is not in it, and restoring needs that key. Back it up separately.")
    if problems := summary.header.problems:
        print(f"The backup is incomplete, because the store is: {'; '.join(problems)}.", file=sys.stderr)
    if as_json:
        print_json({"path": file, "rows": summary.row_counts, "key_id": key_id, "problems": problems})


@commands.command("restore")
def restore_backup(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A file that `tracesieve backup` wrote.")],
    merge: Annotated[bool, typer.Option("--merge", help="Restore into a store that already contains traces.")] = False,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Load a backup into a running server."""
    from tracesieve.client import Client

    client = Client(url)
    # Check authorization first. During the upload, a rejection would appear as a broken connection.
    client.get("/api/v1/admin/tokens")
    chunks = iter(lambda: file.read(UPLOAD_CHUNK_BYTES), b"")
    row_counts = client.post_without_timeout("/api/v1/admin/restore", content=chunks, params={"merge": merge})
    print(f"Restored {format_row_counts(row_counts)}.")
    if problems := client.get("/api/v1/stats").get("problems"):
        print(f"The store is incomplete: {'; '.join(problems)}. See `tracesieve repair`.", file=sys.stderr)
    if as_json:
        print_json({"rows": row_counts, "problems": problems or []})


@commands.command("repair")
def repair_store(
    yes: Annotated[bool, typer.Option("--yes", help="Repair without asking for confirmation.")] = False,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Check a running server's store, and delete the data that cannot be read.

    It lists the problems and asks for confirmation. Exits 1 if problems remain.
    """
    from tracesieve.client import Client

    client = Client(url)
    problems = client.post_without_timeout(REPAIR_PATH, params={"dry_run": True})["problems"]
    is_repaired = False
    if problems:
        print("\n".join(["The store is incomplete:", *(f"  {problem}" for problem in problems)]))
        if yes or (sys.stdin.isatty() and typer.confirm("Delete the damaged parts and the lost traces' summaries?")):
            client.post_without_timeout(REPAIR_PATH)
            is_repaired = True
            print("Repaired. `tracesieve restore --merge` adds the lost traces from a backup.")
        else:
            print("Nothing was changed. Add --yes to repair it.")
    else:
        print("The store is complete.")
    if as_json:
        print_json({"problems": problems, "repaired": is_repaired})
    raise typer.Exit(1 if problems and not is_repaired else 0)
