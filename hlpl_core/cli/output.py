"""Writing results. Standard output carries the result alone; remarks and progress go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hlpl_core.errors import InputError
from hlpl_core.storage import csv_text, whole_file

if TYPE_CHECKING:
    import pandas as pd

    from hlpl_core.model.card import Estimate
    from hlpl_core.report.blocks import Block


def remark(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_metrics(metrics: "dict[str, Estimate]") -> None:
    print_json({name: metric.model_dump(exclude={"skipped"}) for name, metric in metrics.items()})


def print_blocks(blocks: "Iterable[Block]") -> None:
    """A section's sentences and tables."""
    from hlpl_core.report.blocks import Grid, Text

    for block in blocks:
        if isinstance(block, Text):
            print(f"{block.lead} {block.text}".strip(), end="\n\n")
        elif isinstance(block, Grid) and block.shown:
            print_table(block.title, block.frame.columns, block.frame.to_numpy())


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(
        *(Column(header, overflow="fold") for header in headers), box=box.SIMPLE_HEAD, title=title, title_justify="left"
    )
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 150).print(table)


def emit(table: "pd.DataFrame", out: Path | None, as_json: bool = False) -> None:
    emit_parts([table], out, as_json)


def emit_parts(parts: "Iterable[pd.DataFrame]", out: Path | None, as_json: bool) -> None:
    """Each part is written before the next is made."""
    rows = 0
    with whole_file(out) if out else nullcontext() as file:
        for place, part in enumerate(parts):
            rows += len(part)
            if file:
                file.write(csv_text(part, header=not place).encode())
            if as_json:
                records = part.to_json(orient="records", double_precision=15, indent=2)
                sys.stdout.write(("," if place else "[") + records[1:-1].rstrip())
            elif not file:
                sys.stdout.write(csv_text(part, header=not place))
    if as_json:
        print("\n]")
    if out:
        remark(f"Wrote {rows:,} rows to {out}")


def check_targets(inputs: Iterable[Path | None], *targets: Path | None) -> None:
    """Before any long work: each output must have a folder, and must not be an input or another output."""
    taken = {path.resolve() for path in inputs if path}
    for target in filter(None, targets):
        if target.resolve() in taken:
            raise InputError(f"'{target}' is already in use by this command. Choose another name for the output.")
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"Cannot write '{target}'. Name a file in a folder that exists.")
        taken.add(target.resolve())


def check_outputs(
    inputs: Iterable[Path | None], model: Path | None, force: bool, reports: list[Path] | None, *others: Path | None
) -> None:
    check_targets(inputs, model, *reports or (), *others)
    if model and model.exists() and not force:
        raise InputError(f"'{model}' already exists. Choose another name, or add --force to replace it.")
    for report in reports or ():
        from hlpl_core.report.export import format_of

        format_of(report)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda share, message: bar.update(task, completed=share, description=message)
