"""Writing the calculator: the page, its script and its models, in one file that may load nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from hlpl_core.bedside.outlook import DISCLAIMER
from hlpl_core.calculator.contents import contents
from hlpl_core.calculator.packing import packed
from hlpl_core.errors import InputError
from hlpl_core.model.file import load_model
from hlpl_core.model.model import Model
from hlpl_core.storage import FilePath, write_whole

MOST_BYTES = 2_000_000
# They share one scope, in this order.
_SCRIPTS = (
    *("numbers", "unpacking", "steps", "wording", "record", "visits"),
    *("preparation", "ensemble", "forecast", "shapley", "outlook"),
    *("elements", "form", "figures", "result", "main"),
)


def write_calculator(
    models: Model | FilePath | Sequence[Model | FilePath], path: FilePath, overwrite: bool = False
) -> None:
    """Write one HTML file that predicts from `models` in a browser, offline, as `Model.predict` does.

    Args:
        models: One model or several, each a `Model`, a file, or the name of a bundled model. The first opens first.
        path: The file to write, ending in .html. It holds no patient, and is under 2 MB.
        overwrite: Whether to replace a file that exists.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A browser opens the calculator only if its name ends in .html. Rename '{path}'.")
    if not overwrite and Path(path).exists():
        raise InputError(f"'{path}' already exists. Choose another name, or pass overwrite=True to replace it.")
    given: Sequence[Any] = models if isinstance(models, list | tuple) else [models]
    if not given or not all(isinstance(model, Model | str | Path) for model in given):
        raise InputError("A calculator needs one or more models, such as study.model, 'model.hlpl' or 'tace'.")
    write_whole(path, calculator_bytes([model if isinstance(model, Model) else load_model(model) for model in given]))


def calculator_bytes(models: Sequence[Model]) -> bytes:
    """The same models always give the same bytes."""
    script = '"use strict";\n' + "\n".join(_source(f"{name}.js") for name in _SCRIPTS)
    style = _source("style.css")
    title = models[0].card.title if len(models) == 1 else "HLPL calculator"
    page = jinja2.Template(_source("page.html"), autoescape=True).render(
        title=title + (" (simulated data)" if any(model.card.simulated for model in models) else ""),
        policy=(
            f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; img-src data:; "
            "base-uri 'none'; form-action 'none'"
        ),
        script=Markup(script),
        style=Markup(style),
        contents=packed(contents(models)),
        disclaimer=DISCLAIMER,
        version=version("hlpl"),
    )
    content = page.encode()
    if len(content) >= MOST_BYTES:
        mend = "Put fewer models in each file" if len(models) > 1 else "Train the model without forests, or as cox"
        raise InputError(
            f"Even when packed, this calculator would be {len(content) / 1e6:.1f} MB, and one must be under "
            f"{MOST_BYTES / 1e6:g} MB. {mend}."
        )
    return content


def _source(name: str) -> str:
    return (files("hlpl_core.calculator") / "web" / name).read_text("utf-8")


def _digest(source: str) -> str:
    """By which the Content-Security-Policy lets this text run, and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
