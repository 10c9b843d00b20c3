"""Commands about cohort files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlpl_core.cli import options as opt
from hlpl_core.cli import output
from hlpl_core.cli.cohort_options import open_cohort, with_cohort_options
from hlpl_core.cli.files import OUTPUT
from hlpl_core.errors import InputError
from hlpl_core.storage import with_byte_order_mark, write_whole
from hlpl_core.wording import listing

if TYPE_CHECKING:
    from hlpl_core.cohort.cohort import Cohort

_AS_SETTING = {
    "no-time": "timed = false",
    "day-first": "day_first = true",
    "month-first": "day_first = false",
    "death-time": "death_outcome.time",
    "death-unit": "death_outcome.time_unit",
    "death-event": "death_outcome.event",
    "death-value": "death_outcome.event_value",
    "event-time-decides": "event_time_decides = true",
    "status-decides": "event_time_decides = false",
}
_MARKS = {"stop": "STOP", "ask": "CHECK", "changed": "changed", "note": "note"}


@contextmanager
def answered_in_settings(place: str) -> Iterator[None]:
    """For a command's second cohort, which the cohort options do not reach: advise settings in `place` instead."""
    try:
        yield
    except InputError as error:
        if not error.how:
            raise
        # Each cohort option has a setting of the same name, with underscores. The matching options work as they are.
        how = re.sub(
            r"--(?!match|constant)([a-z-]+)",
            lambda option: _AS_SETTING.get(option[1], option[1].replace("-", "_")),
            error.how,
        )
        raise InputError(error.message, f"{how} This cohort's settings go {place}.") from None


@with_cohort_options
def inspect(
    context: typer.Context,
    file: opt.File,
    settings: opt.Settings = None,
    save_settings: opt.SaveSettings = None,
    cleaned: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the cleaned cohort as CSV."), OUTPUT
    ] = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Show how a cohort file is read, and what the checks find."""
    from hlpl_core.cohort.settings_file import StudySettings, load_settings, settings_text

    cohort = open_cohort(file, settings, context)
    if save_settings:
        saved = load_settings(settings) if settings else StudySettings()
        write_whole(save_settings, settings_text(cohort, saved.protocol, saved.seed, saved.card, saved).encode())
    if cleaned:
        output.emit(cohort.to_frame(), cleaned)
    described = _described(cohort)
    if as_json:
        return output.print_json(described)
    print(f"{cohort.summary}\n{cohort.outcome_account}\n")
    predictors = [
        (
            p["name"],
            p["kind"],
            p["missing"],
            listing(p["levels"]) or ("" if p["median"] is None else f"median {p['median']:g} {p['unit']}"),
            p["matched"] or "",
        )
        for p in described["predictors"]
    ]
    output.print_table("Predictors", ("Column", "Kind", "Missing", "Values", "Matched to"), predictors)
    if cohort.left_out:
        output.print_table("Left out (put one back with --include)", ("Column", "Reason"), cohort.left_out.items())
    if cohort.notices:
        output.print_table(
            "Checks", ("", "Topic", "Finding"), [(_MARKS[n.severity], n.topic, n.message) for n in cohort.notices]
        )
    return None


def _described(cohort: "Cohort") -> dict[str, Any]:
    import numpy as np

    median = cohort.outcome.median_follow_up() if cohort.settings.timed else None
    return {
        "patients": len(cohort),
        "events": cohort.outcome.events,
        "competing_events": 0 if cohort.outcome.competing is None else int(cohort.outcome.competing.sum()),
        "visits": None if cohort.visits is None else cohort.visits.recorded,
        "median_follow_up_months": median and round(median, 2),
        "simulated": cohort.simulated,
        "predictors": [
            {
                "name": variable.name,
                "kind": "optional" if variable.optional else variable.kind,
                "levels": list(variable.levels),
                "missing": int(np.isnan(values).sum()),
                "changes": cohort.visits is not None and variable.name in cohort.visits.values,
                "median": None if variable.levels or np.isnan(values).all() else float(f"{np.nanmedian(values):.6g}"),
                "label": variable.label,
                "unit": variable.unit,
                "matched": variable.concept,
            }
            for variable, values in zip(cohort.variables, cohort.values.T, strict=True)
        ],
        "left_out": [{"name": name, "reason": reason} for name, reason in cohort.left_out.items()],
        "rows_left_out": [{"reason": reason, "rows": rows} for reason, rows in cohort.dropped.items()],
        "checks": [
            {"severity": n.severity, "topic": n.topic, "column": n.column, "message": n.message} for n in cohort.notices
        ],
        "settings": cohort.settings.model_dump(mode="json", exclude_defaults=True),
    }


def demo(
    name: Annotated[
        str, typer.Argument(help="resection (real); or simulated, transplant, competing or visits.")
    ] = "resection",
    out: opt.CsvOut = None,
    patients: Annotated[int, typer.Option(help="Of a simulated cohort.")] = 673,
    fields: Annotated[int, typer.Option(help="Of a simulated cohort.")] = 127,
    seed: Annotated[int, typer.Option(help="Of a simulated cohort.")] = 0,
    force: opt.Force = False,
) -> None:
    """Write a demo cohort as CSV."""
    from hlpl_core.cohort.demos.catalogue import get_demo, simulated_file

    chosen = get_demo(name)
    content = (simulated_file(patients, fields, seed) if name == "simulated" else chosen.file()).content
    output.remark(chosen.credit or "Simulated data: these patients do not exist.")
    if chosen.settings:
        output.remark(f"Read it with {' '.join(f'--{key} {value}' for key, value in chosen.settings.items())}.")
    if out:
        write_whole(out, with_byte_order_mark(content))
    else:
        print(content.decode(), end="")


def template(out: opt.CsvOut = None, force: opt.Force = False) -> None:
    """Write a blank cohort file, with headers that HLPL recognises."""
    from hlpl_core.cohort.template import blank_template

    output.emit(blank_template(), out)
