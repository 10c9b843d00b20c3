"""The `hlpl` command. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import io
import os
import sys
import warnings

import typer

from hlpl_core.cli import calculator, cohorts, equations, genes, hospitals, models, scores, serve
from hlpl_core.cli.command import add_commands
from hlpl_core.cli.interrupts import stopping_on_ctrl_c
from hlpl_core.errors import InputError

app = typer.Typer(
    help="Validated, explained survival models for liver cancer. For research and teaching; not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
add_commands(
    app,
    serve.app,
    cohorts.inspect,
    models.train,
    models.predict,
    models.validate,
    hospitals.add_results,
    hospitals.recalibrate,
    equations.equation,
    calculator.calculator,
    scores.scores,
    cohorts.demo,
    cohorts.template,
)
app.add_typer(genes.app, name="genes")


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Without Python's line of source code."""
    print(f"Warning: {message}", file=sys.stderr)


def main() -> None:
    atexit.register(gc.freeze)  # else Python spends half a second walking the libraries' objects before it exits
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with stopping_on_ctrl_c(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        if os.environ.get("HLPL_DEBUG"):
            raise
        print(f"HLPL failed unexpectedly ({type(error).__name__}). Set HLPL_DEBUG=1 to see where.", file=sys.stderr)
        sys.exit(1)
