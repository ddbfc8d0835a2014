"""Tells the light distribution, `tracesieve-sdk`, from the full one, and says what to install for a missing part."""

import importlib.util
import traceback

# The modules that import the dependencies of each extra of the light distribution.
_EXTRA_BY_MODULE_PREFIX = {
    "tracesieve.cli.commands.redact": "redaction",
    "tracesieve.redaction": "redaction",
    "tracesieve.replay.adapters.tool_server": "command",
}


def is_light_distribution() -> bool:
    return importlib.util.find_spec("tracesieve.server") is None


def get_version() -> str:
    from importlib.metadata import version  # Slow to import.

    return version("tracesieve-sdk" if is_light_distribution() else "tracesieve")


def format_missing_extra(subject: str, extra: str) -> str:
    """Return the message for a `subject`, such as a command, that needs `extra` of the light distribution."""
    return f'{subject} needs tracesieve-sdk[{extra}]. In a clone of tracesieve, run: pip install "./sdk[{extra}]"'


def describe_missing_module(error: ModuleNotFoundError) -> str:
    """Return what to install so that the import that raised `error` succeeds."""
    importers = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    for prefix, extra in _EXTRA_BY_MODULE_PREFIX.items():
        if any(importer.startswith(prefix) for importer in importers):
            return format_missing_extra("this command", extra)
    return (
        f"this command needs the full tracesieve package, because tracesieve-sdk lacks the module {error.name}. "
        "In a separate environment and a clone of tracesieve, run: pip install ."
    )
