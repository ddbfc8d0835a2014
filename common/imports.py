"""Imports user code that a config file or a command names as `module:name`."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from tracesieve.common.errors import UserError


def import_object(name: str) -> Any:
    """Import `module:name`. The working directory is searched first, as by `python -m`."""
    if (working_directory := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, working_directory)
    try:
        return pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:
        raise UserError(
            f"cannot load {name} ({type(error).__name__}: {error}). "
            "The module must be installed, or in the working directory."
        ) from None


def import_callable(name: str, role: str) -> Callable[..., Any]:
    """Import the callable `module:name`. `role`, such as `agent`, describes it in error messages."""
    module_name, _, attribute = name.partition(":")
    if not attribute or module_name.endswith(".py") or "/" in module_name:
        raise UserError(f"name the {role} as MODULE:NAME, such as my_package.support:{role}, not '{name}'.")
    imported = import_object(name)
    if not callable(imported):
        raise UserError(f"the {role} '{name}' is a {type(imported).__name__}, which cannot be called.")
    return cast(Callable[..., Any], imported)


@contextmanager
def reimport_modules(module_names: Iterable[str]) -> Iterator[None]:
    """Make imports in the block read `module_names` from disk again. If it raises, restore the previous modules."""
    importlib.invalidate_caches()
    previous_modules = {
        name: sys.modules.pop(name)
        for name in module_names
        if name in sys.modules and not name.startswith("tracesieve.")
    }
    try:
        yield
    except BaseException:
        sys.modules.update(previous_modules)
        raise
