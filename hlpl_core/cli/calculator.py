"""`hlpl calculator`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hlpl_core.cli.files import OUTPUT
from hlpl_core.cli.options import Force
from hlpl_core.cli.output import remark


def calculator(
    models: Annotated[
        list[Path],
        Argument(metavar="MODEL...", help="Each a .hlpl file, a model in your library, or one that comes with HLPL."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The page to write, ending in .html."), OUTPUT],
    force: Force = False,
) -> None:
    """Write one offline page that predicts from these models."""
    from hlpl_core.calculator.page import write_calculator

    write_calculator(models, out, overwrite=force)
    remark(f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). It opens in a browser, and needs no network.")
