"""Shaping one variable: labels, merged levels, bands, the order and reference, and codes for unknown."""

import re
from typing import Any

import numpy as np
import streamlit as st

from hlpl_core.cohort.cells import level_key, read_levels, tidy, to_number
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import level_counts
from hlpl_core.cohort.settings import ColumnSettings
from hlpl_core.cohort.variable import Variable
from hlpl_core.document.open_file import OpenFile
from hlpl_core.errors import InputError
from hlpl_core.wording import listing, number
from hlpl_ui import display
from hlpl_ui.controls import bound, guarded, named
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.text import plain

_MOST_LABELLED = 30
_SHAPING = {"labels", "missing", "cuts", "quantiles", "levels", "reference", "kind"}
_BANDS = {0: "No", 2: "At the median", 3: "Thirds", 4: "Quarters"}


def show(editor: FileEditor, file: OpenFile, cohort: Cohort) -> None:
    usable = {name: column.variable for name, column in cohort.columns.items() if column.variable}
    names = sorted(usable, key=lambda name: name in cohort.left_out)
    if not names:
        return display.note("No column can be shaped.")
    name = st.selectbox(
        "Variable",
        **named({name: usable[name].label for name in names}),
        key="shaped",
        width=380,
        persist_state="session",
    )
    variable = usable[name]
    values = cohort.columns[name].values
    own = file.settings.column(name)
    by_visit = cohort.visits is not None and name in cohort.visits.values
    display.note(
        _reading(variable, values) + (" That is at baseline; every visit is shaped alike." if by_visit else "")
    )

    def change(**changes: Any) -> None:
        editor.change(columns={name: changes})

    def declare_codes(text: str) -> None:
        change(missing=[code for code in map(str.strip, text.split(";")) if code])

    # Without its header, a column's cells are given as they are written, which is how labels find them.
    written = read_levels(file.whole.frame[name].rename(None)).labels if name in file.whole.frame else []
    with st.grid(3, min_column_width=220):
        if name in file.whole.frame:
            bound(st.text_input, "Codes that mean unknown", "; ".join(own.missing), declare_codes, placeholder="9; 999")
        if variable.cuts or not variable.levels:
            _bands(own, change)
        if variable.levels:
            first = variable.reference or variable.levels[0]
            bound(st.selectbox, "Reference level", first, lambda new: change(reference=new), options=variable.levels)
    if variable.levels and not variable.cuts:
        _order(variable, change)
    if name in file.whole.frame and len(written) <= _MOST_LABELLED and not variable.cuts:
        _labels(name, written, own, change)
    if own.model_dump(include=_SHAPING, exclude_defaults=True):
        as_read = ColumnSettings().model_dump(include=_SHAPING)
        st.button("Read it as it is in the file", on_click=guarded(change, **as_read), type="tertiary")
    return None


def _reading(variable: Variable, values: np.ndarray) -> str:
    unknown = f" Unknown: {np.isnan(values).sum():,}." if np.isnan(values).any() else ""
    if variable.levels:
        counts = zip(variable.levels, level_counts(variable, values), strict=True)
        return f"Now read as: {listing((f'{level} ({size:,})' for level, size in counts), 12)}.{unknown}"
    if np.isnan(values).all():
        return "No value is known."
    low, middle, high = map(number, np.nanquantile(values, [0, 0.5, 1]))
    span = f"{low} to {high} {variable.unit}".strip()
    return f"Now read as a number, from {span}, with a median of {middle}.{unknown}"


def _bands(own: ColumnSettings, change: Any) -> None:
    def cut(text: str) -> None:
        parts = [part for part in re.split(r"[;\s]+|,\s", text.strip()) if part]
        cuts = [to_number(part, None) for part in parts]
        if np.isnan(cuts).any():
            raise InputError(f"'{text}' is not a list of numbers. Write them as 20; 400, with a point for decimals.")
        change(cuts=cuts, quantiles=None, reference=None)

    typed = "; ".join(map(tidy, own.cuts))
    bound(
        st.text_input, "Cut into bands at", typed, cut, placeholder="20; 400", help="A band includes its upper limit."
    )
    bound(
        st.selectbox,
        "Or into equal groups",
        own.quantiles or 0,
        lambda new: change(quantiles=new or None, cuts=(), reference=None),
        **named(_BANDS | ({own.quantiles: f"{own.quantiles} groups"} if own.quantiles not in (None, *_BANDS) else {})),
    )


def _order(variable: Variable, change: Any) -> None:
    with st.expander("Order of the levels"), st.form(f"order:{variable.name}", border=False):
        key = f"order of {variable.name}"
        st.multiselect("From least to most; any not picked follow", variable.levels, key=key)

        def use() -> None:
            order = st.session_state[key]
            change(levels=order + [level for level in variable.levels if level not in order])

        st.form_submit_button("Use this order", on_click=guarded(use))


def _labels(name: str, written: list[str], own: ColumnSettings, change: Any) -> None:
    display.heading("Labels")
    st.caption("Give a value a label, such as Female for 1. Values with the same label are merged into one level.")
    now = {level_key(value): label for value, label in own.labels.items()}
    written = sorted(written, key=lambda value: (np.nan_to_num(to_number(value, "."), nan=np.inf), value))
    keys = {value: f"label:{name}:{value}:{now.get(level_key(value))}" for value in written}

    def use() -> None:
        typed = {value: st.session_state[key].strip() for value, key in keys.items()}
        change(labels={value: label for value, label in typed.items() if label}, levels=None, reference=None)

    with st.form(f"labels:{name}", border=False):
        with st.grid(4, min_column_width=170):
            for value, key in keys.items():
                st.text_input(f"Label for {plain(value)}", now.get(level_key(value), ""), key=key, placeholder=value)
        st.form_submit_button("Use these labels", on_click=guarded(use))
