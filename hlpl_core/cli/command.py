"""What every command does before its own work."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from hlpl_core.cli.files import with_checked_outputs
from hlpl_core.errors import InputError

ORDER_GIVEN = "order given"  # in a context's `meta`: the names of the options, as they came on the command line


class StrictCommand(TyperCommand):
    """Refuses an option that takes one value and is given twice. Left alone, the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))  # a copy, since the parser empties it
        ctx.meta[ORDER_GIVEN] = [option.name for option in given]
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(
                    f"{option.opts[0]} takes one value, and was given {times} times. Run the command once for each."
                )
        return super().parse_args(ctx, args)


def add_commands(app: typer.Typer, *commands: Callable[..., None]) -> None:
    """Add functions to `app` as commands, each with the checks of its options and its outputs."""
    for command in commands:
        app.command(cls=StrictCommand)(with_checked_outputs(command))
