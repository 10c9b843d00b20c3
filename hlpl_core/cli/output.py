"""Writing results. Standard output carries the result alone; remarks and progress go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hlpl_core.storage import csv_bytes, csv_text, whole_file

if TYPE_CHECKING:
    import pandas as pd

    from hlpl_core.model.card import Estimate
    from hlpl_core.report.blocks import Block
    from hlpl_core.study.performance.left_out import LeftOut


def remark(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def metrics_json(metrics: "Mapping[str, Estimate | None]") -> dict[str, Any]:
    """The metrics that could be computed, as `print_json` takes them."""
    return {name: metric.model_dump(exclude={"skipped"}) for name, metric in metrics.items() if metric}


def left_out_json(tests: "LeftOut") -> dict[str, Any]:
    measures = {"c_index": tests.c_index, "observed_expected": tests.observed_expected}
    return {"months": tests.months} | {
        name: {"each": metrics_json(found.each), "prediction": found.prediction}
        | metrics_json({"pooled": found.pooled})
        for name, found in measures.items()
    }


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
    """Each part is written before the next is made.

    A file gets the byte-order mark that Excel needs. Standard output does not, since a program would read it as data.
    """
    rows = 0
    with whole_file(out) if out else nullcontext() as file:
        for place, part in enumerate(parts):
            rows += len(part)
            if file:
                file.write(csv_bytes(part, header=not place))
            if as_json:
                records = part.to_json(orient="records", double_precision=15, indent=2)
                sys.stdout.write(("," if place else "[") + records[1:-1].rstrip())
            elif not file:
                sys.stdout.write(csv_text(part, header=not place))
    if as_json:
        print("\n]")
    if out:
        remark(f"Wrote {rows:,} rows to {out}")


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda share, message: bar.update(task, completed=share, description=message)
