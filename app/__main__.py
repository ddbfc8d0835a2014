"""The entry point of the `tracesieve` command."""

import sys


def main() -> None:
    # Container images often set PYTHONDONTWRITEBYTECODE, and uv installs no bytecode. Compiling every module at each
    # start would make a restart take longer than an exporter's retry window.
    sys.dont_write_bytecode = False
    from tracesieve.cli.main import main as run_cli

    run_cli()


if __name__ == "__main__":
    main()
