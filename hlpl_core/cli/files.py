"""The check, before a command starts, that it will destroy no file."""

import os
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, get_type_hints

from hlpl_core.errors import InputError
from hlpl_core.storage import same_file

# Marks a parameter, in its Annotated type, as a file that the command writes. Every other path is one that it reads.
OUTPUT = "output"


def with_checked_outputs(command: Callable[..., None]) -> Callable[..., None]:
    """`command`, preceded by `check_outputs` on the paths that it is given."""
    hints = get_type_hints(command, include_extras=True)
    written = [name for name, hint in hints.items() if OUTPUT in getattr(hint, "__metadata__", ())]

    @wraps(command)
    def checked(**arguments: Any) -> None:
        read = [name for name in arguments if name not in written]
        # A settings file may be brought up to date: what is saved holds all that was read from it.
        if "settings" in read and arguments["settings"] == arguments.get("save_settings"):
            read.remove("settings")
        inputs = _paths(arguments[name] for name in read)
        outputs = _paths(arguments[name] for name in written)
        check_outputs(outputs, inputs, force=arguments.get("force", False))
        command(**arguments)

    return checked


def check_outputs(outputs: list[Path], inputs: list[Path], force: bool) -> None:
    """Refuse an output that is an input or another output, cannot be written, or exists without `force`."""
    for position, output in enumerate(outputs):
        if any(same_file(output, other) for other in inputs + outputs[:position]):
            raise InputError(f"'{output}' is already in use by this command. Choose another name for the output.")
        exists = os.path.lexists(output)
        # Unlike Path's methods, these do not raise for a folder that may not be entered.
        if not os.path.isdir(output.parent) or (exists and not os.path.isfile(output)):  # noqa: PTH112, PTH113
            raise InputError(f"Cannot write '{output}'. Name a file in a folder that exists.")
        if not os.access(output.parent, os.W_OK):
            raise InputError(f"Cannot write '{output}': you may not write in that folder. Choose another place.")
        if exists and not force:
            raise InputError(f"'{output}' already exists. Choose another name, or add --force to replace it.")


def _paths(values: Iterable[object]) -> list[Path]:
    """The paths among a command's arguments, including those of repeatable options."""
    paths = []
    for value in values:
        items = value if isinstance(value, list) else [value]
        paths += [item for item in items if isinstance(item, Path)]
    return paths
