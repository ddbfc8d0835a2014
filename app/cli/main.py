"""Builds and runs the command-line interface. `COMMAND_GROUPS` lists every command.

Command modules import their dependencies inside each command function, so that `--help` starts quickly.
"""

import sys
from typing import Annotated, NoReturn

import typer

from tracesieve.cli.commands import (
    alerts,
    backup,
    calibrate,
    demo,
    doctor,
    erase,
    eval,
    export,
    fixture,
    gate,
    import_files,
    init,
    issues,
    judge,
    policy,
    rates,
    redact,
    review,
    score,
    serve,
    suite,
    token,
    topics,
    traces,
)
from tracesieve.cli.output import configure_stdout
from tracesieve.common.distribution import describe_missing_module, get_version, is_light_distribution
from tracesieve.common.errors import UserError
from tracesieve.common.text import escape_control_characters

USAGE_ERROR_EXIT_CODE = 2
COMMAND_GROUPS = (
    alerts.commands,
    backup.commands,
    calibrate.commands,
    demo.commands,
    doctor.commands,
    erase.commands,
    eval.commands,
    export.commands,
    fixture.commands,
    gate.commands,
    import_files.commands,
    init.commands,
    issues.commands,
    judge.commands,
    policy.commands,
    rates.commands,
    redact.commands,
    review.commands,
    score.commands,
    serve.commands,
    suite.commands,
    token.commands,
    topics.commands,
    traces.commands,
)


def build_cli() -> typer.Typer:
    cli = typer.Typer(
        help="Redact, score and replay the OpenTelemetry traces of AI agents.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # Typer's tracebacks print local variables, which can hold unredacted text.
    )
    cli.callback()(_declare_global_options)
    for commands in COMMAND_GROUPS:
        cli.add_typer(commands)
    return cli


def main() -> None:
    configure_stdout()
    run_command()


def run_command() -> None:
    """Run the command in `sys.argv`. A `UserError` is printed without a traceback and exits with status 2."""
    try:
        build_cli()(prog_name="tracesieve")
    except UserError as error:
        _exit_with_usage_error(str(error))
    except ModuleNotFoundError as error:
        if not is_light_distribution():
            raise
        _exit_with_usage_error(describe_missing_module(error))


def _exit_with_usage_error(message: str) -> NoReturn:
    print(escape_control_characters(f"error: {message}"), file=sys.stderr)
    sys.exit(USAGE_ERROR_EXIT_CODE)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"tracesieve {get_version()}")
        raise typer.Exit


def _declare_global_options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")] = False,
) -> None:
    """Typer reads the options that precede the command name from this signature."""
