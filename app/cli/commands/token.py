"""`tracesieve token`: creates, lists and revokes access tokens."""

import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from tracesieve.cli.options import DEFAULT_URL, AsJson, Url
from tracesieve.cli.output import format_table, print_json, print_lines

commands = typer.Typer()
token_commands = typer.Typer(help="Create, list and revoke access tokens.", no_args_is_help=True)
commands.add_typer(token_commands, name="token")

TOKENS_PATH = "/api/v1/admin/tokens"
TokenName = Annotated[str, typer.Argument(help="The person or service that owns the token.")]


class TokenRole(StrEnum):
    INGEST = "ingest"
    REVIEW = "review"
    ADMIN = "admin"


@token_commands.command("create")
def create_token(
    name: TokenName,
    role: Annotated[TokenRole, typer.Option(help="ingest sends traces, review reads and decides, admin does all.")],
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Create and print a token. Once any token exists, every request needs one."""
    from tracesieve.client import Client

    response = Client(url).post(TOKENS_PATH, {"name": name, "role": role})
    if as_json:
        print_json(response)
    else:
        print(response["token"])
    print("This token is not shown again. Commands read theirs from TRACESIEVE_TOKEN.", file=sys.stderr)


@token_commands.command("list")
def list_tokens(as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """List each token's role, state and name."""
    from tracesieve.client import Client

    response = Client(url).get(TOKENS_PATH)
    if as_json:
        print_json(response)
        return
    rows = [(token["role"], _format_state(token), token["name"]) for token in response["tokens"]]
    print_lines(format_table(["ROLE", "STATE", "NAME"], rows) if rows else ["There are no tokens."])


@token_commands.command("revoke")
def revoke_token(name: TokenName, as_json: AsJson = False, url: Url = DEFAULT_URL) -> None:
    """Revoke a token and the browser sessions that were started with it."""
    from tracesieve.client import Client

    response = Client(url).post(f"{TOKENS_PATH}/revoke", {"name": name})
    if as_json:
        print_json(response)
    else:
        print(f"Revoked {response['revoked']}.")


def _format_state(token: dict[str, Any]) -> str:
    from tracesieve.presentation.formatting import format_timestamp

    if token["revoked_ns"]:
        return f"revoked {format_timestamp(token['revoked_ns'], '%Y-%m-%d')}"
    if token["created_ns"]:
        return f"made {format_timestamp(token['created_ns'], '%Y-%m-%d')}"
    return ""  # A token from an environment variable has no creation time.
