"""Predictions for every row of a file."""

import pandas as pd
import streamlit as st

from hlpl_core.bedside.outlook import out_of_100
from hlpl_core.errors import InputError
from hlpl_core.model.model import Model
from hlpl_core.wording import capitalised, count, duration
from hlpl_ui import display
from hlpl_ui.controls import uploader
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

_MOST_SHOWN = 50


def show(workspace: Workspace, model: Model) -> None:
    bedside = workspace.bedside
    uploader("A file with one row for each patient", lambda upload: setattr(bedside, "batch", upload))
    needed = [
        name for v in model.variables for name in [origin.column for origin in v.derived_from.values()] or [v.name]
    ]
    display.download_table(
        pd.DataFrame(columns=list(dict.fromkeys(needed))), "patients", "Blank file with this model's columns"
    )
    if (upload := bedside.batch) is None:
        return
    try:
        table = workspace.bulky.remember(
            (model, upload), lambda: pd.concat(model.predict_in_parts(upload, ids=True), ignore_index=True)
        )
    except InputError as error:
        st.error(plain(error.message), icon=":material/error:")
        return
    refused = int(table["risk_score"].isna().sum())
    display.sentence(
        f"{count(len(table) - refused, 'estimate')} from {upload.name}"
        + f"; {refused:,} outside the model's rules" * bool(refused)
        + "."
    )
    # Unlike the scrolling grid, this wraps the notes, which must not be missed.
    shown = _readable(table.head(_MOST_SHOWN), model).fillna("–")
    st.table(shown.astype(str).map(plain).rename(columns=plain), hide_index=True, border="horizontal")
    if len(table) > _MOST_SHOWN:
        display.note(f"These are the first {_MOST_SHOWN:,} rows. The download has them all.")
    name = f"{'simulated_' * model.card.simulated}predictions"
    display.download_table(table, name, "Download all predictions", "secondary")


def _readable(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """In whole numbers out of 100, as for one patient."""
    ids = table.iloc[:, : table.columns.get_loc("risk_score")]
    shown = ids.copy() if len(ids.columns) else pd.DataFrame({"Row": table.index + 1})
    for months in model.timeline.horizons:
        estimates = table[[f"survival_{months:g}{end}" for end in ("", "_low", "_high")]].dropna()
        shown[f"{capitalised(model.card.state)} at {duration(months)}, of 100"] = pd.Series(
            {row: "{} ({} to {})".format(*map(out_of_100, shares)) for row, *shares in estimates.itertuples()},
            dtype=object,
        )
    return shown.assign(**{"Risk group": table["risk_group"], "Note": table["note"]})
