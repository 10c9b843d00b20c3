"""Predictions for every row of a file."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from hlpl_core.bedside.outlook import out_of_100
from hlpl_core.clinical.headers import candidates, readable, split_unit
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.errors import InputError, Question
from hlpl_core.model.model import Model
from hlpl_core.model.notes import ASSUMED
from hlpl_core.model.prediction import batch
from hlpl_core.wording import capitalised, count, duration
from hlpl_ui import display
from hlpl_ui.bedside import Bedside
from hlpl_ui.controls import uploader
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

_MOST_SHOWN = 50
_MOST_INPUTS = 6


def show(workspace: Workspace, bedside: Bedside, model: Model) -> None:
    def take(upload: Upload | None) -> None:
        bedside.batch = upload
        bedside.any_scale = None

    uploader(f"A file with one row for each {'visit' if model.landmarks else 'patient'}", take)
    needed = [
        name
        for v in model.recorded_variables
        for name in [origin.column for origin in v.derived_from.values()] or [v.name]
    ]
    if model.landmarks:
        needed = [model.card.id_column or "patient", model.card.visit_column or "visit", *needed]
    display.download_table(
        pd.DataFrame(columns=list(dict.fromkeys(needed))), "patients", "Blank file with this model's columns"
    )
    if (upload := bedside.batch) is None:
        return
    st.button(f"Remove {plain(upload.name)}", on_click=take, args=(None,), type="tertiary", icon=":material/close:")
    settings = CohortSettings(accept=("other-scale",) if bedside.any_scale is model else ())
    try:
        table = workspace.bulky.remember(
            (model, upload, settings.accept),
            lambda: pd.concat(batch(model, upload, np.array(model.timeline.horizons), settings), ignore_index=True),
        )
    except InputError as error:
        st.error(plain(error.message), icon=":material/error:")
        if isinstance(error, Question) and any("accept" in answer.change for answer in error.answers):
            st.button(error.answers[0].label, on_click=partial(setattr, bedside, "any_scale", model))
        return
    refused = int(table["risk_score"].isna().sum())
    without = f"; {count(refused, 'row')} without one, for the reason given" if refused else ""
    display.sentence(f"{count(len(table) - refused, 'estimate')} from {upload.name}{without}.")
    assumed = table.loc[table["risk_score"].notna(), "note"].map(lambda note: note.partition(ASSUMED)[2])
    usual = assumed.mode()[0] if len(assumed) else ""
    if model.elsewhere:
        display.note("Brackets hold the range in which four hospitals in five would fall.")
    if usual:
        display.note(f"The file does not say, so this is assumed unless a row says otherwise: {usual}")
    # Unlike the scrolling grid, this wraps the notes, which must not be missed.
    st.table(_readable(table.head(_MOST_SHOWN), model, usual), hide_index=True, border="horizontal")
    if len(table) > _MOST_SHOWN:
        display.note(f"These are the first {_MOST_SHOWN:,} rows. The download has them all.")
    name = f"{'simulated_' * model.card.simulated}predictions"
    display.download_table(table, name, "Download all predictions", "secondary")


def _readable(table: pd.DataFrame, model: Model, usual: str) -> pd.DataFrame:
    """Two columns of Markdown, so that a phone shows each note beside its patient."""
    ids = table.columns[: table.columns.get_loc("at" if "last_visit" in table else "row")]
    inputs = table.columns[table.columns.get_loc("note") + 1 :][:_MOST_INPUTS]
    measure = model.card.having_had.partition(" ")[2] if model.ensemble.competing else model.card.state
    rows = table.to_dict("records")
    return pd.DataFrame(
        {
            "Patient": [_who(row, ids, inputs) for row in rows],
            plain(f"{capitalised(measure)}, of 100"): [_result(row, model, usual) for row in rows],
        }
    )


def _who(row: dict[str, Any], ids: pd.Index, inputs: pd.Index) -> str:
    lines = [f"**{plain(row[name])}**" for name in ids if row[name]]
    lines.append(f"From month {row['at']:.3g}" if "last_visit" in row else f"Row {row['row']}")
    if values := " · ".join(_named(name, tidy(row[name])) for name in inputs if tidy(row[name])):
        lines.append(f":gray[{plain(values)}]")
    return "  \n".join(lines)


def _named(header: str, value: str) -> str:
    """'largest_tumour_mm' and 60 as 'Largest tumour 60 mm'."""
    name, unit = split_unit(header)
    known = candidates(header)
    label = known[0][0].label if len(known) == 1 else readable(name)
    return f"{label} {value} {unit if value[-1].isdigit() else ''}".strip()


def _result(row: dict[str, Any], model: Model, usual: str) -> str:
    """`usual` is what was assumed of most rows, which is said once above the table."""
    if pd.isna(row["risk_score"]):
        return f":red[{plain(row['note'])}]"
    note, _, assumed = row["note"].partition(ASSUMED)
    lines = [f":orange[{plain(note.strip())}]"] if note else []
    lines.append(f"**{capitalised(row['risk_group'])} risk**")
    spread = "_elsewhere" if model.elsewhere else ""
    chance = "risk" if model.ensemble.competing else "survival"
    for months in (months for months in model.timeline.horizons if pd.notna(row[f"{chance}_{months:g}"])):
        value, low, high = (row[f"{chance}_{months:g}{end}"] for end in ("", f"{spread}_low", f"{spread}_high"))
        bracket = f" ({out_of_100(low)} to {out_of_100(high)})" if model.uncertainty.known else ""
        lines.append(f"{duration(months)}: **{out_of_100(value)}**{bracket}")
    if assumed != usual:
        lines.append(f":gray[{ASSUMED}{plain(assumed or 'nothing')}]")
    return "  \n".join(lines)
