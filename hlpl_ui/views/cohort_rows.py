"""Choosing and correcting rows: filters, and the rows that a check names."""

from functools import partial
from typing import Any

import streamlit as st

from hlpl_core.cohort.cells import read_levels, recoded, tidy
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.clues import clues_of
from hlpl_core.cohort.outcomes.death import outcome_columns
from hlpl_core.cohort.settings import Bounds
from hlpl_core.document.open_file import OpenFile
from hlpl_ui.controls import bound, guarded, named
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.text import plain

_MOST_LISTED = 12  # with more distinct numbers than this, a column is filtered by range
_MOST_EDITED = 200
_LEAVE_OUT = "Leave out"


def filters(editor: FileEditor, file: OpenFile) -> None:
    table = file.whole
    settings = file.settings
    active = [name for name in (*settings.where, *settings.between) if name in table.frame]
    waiting = [name for name in st.session_state.get("filters to come", ()) if name in table.frame]

    def choose(names: list[str]) -> None:
        st.session_state["filters to come"] = names
        if set(active) - set(names):
            where = {name: values for name, values in settings.where.items() if name in names}
            between = {name: bounds for name, bounds in settings.between.items() if name in names}
            editor.change(where=where, between=between)

    chosen = list(dict.fromkeys(active + waiting))
    with st.grid(3, min_column_width=220):
        bound(st.multiselect, "Filter rows by", chosen, choose, options=list(table.frame), placeholder="No filter")
        for name in chosen:
            clues = clues_of(table)[name]
            ranged = clues.holds_dates or (len(clues.present) and clues.distinct > _MOST_LISTED)
            if name in settings.between or (ranged and name not in settings.where):
                _range(editor, file, name)
            else:
                _levels(editor, file, name)


def _levels(editor: FileEditor, file: OpenFile, name: str) -> None:
    settings = file.settings
    shaping = file.settings.column(name)
    levels = read_levels(recoded(file.whole.frame[name], shaping.labels, shaping.missing)).labels[:200]

    def keep(values: list[str]) -> None:
        editor.change(where={key: kept for key, kept in (settings.where | {name: values}).items() if kept})

    chosen = [level for level in levels if level in settings.where.get(name, ())]
    bound(st.multiselect, f"Keep rows where {plain(name)} is", chosen, keep, options=levels, placeholder="Anything")


def _range(editor: FileEditor, file: OpenFile, name: str) -> None:
    bounds = file.settings.between.get(name, Bounds()).model_dump(exclude_none=True)

    def keep(kind: str, text: str) -> None:
        limits = {key: limit for key, limit in (bounds | {kind: text.strip()}).items() if limit != ""}
        editor.change(between={key: own for key, own in (file.settings.between | {name: limits}).items() if own})

    kinds = {"min": "from", "max": "up to"} | {kind: kind for kind in ("above", "below") if kind in bounds}
    with st.container(horizontal=True):
        for kind, word in kinds.items():
            bound(
                st.text_input, f"{plain(name)} {word}", tidy(bounds.get(kind)), partial(keep, kind), placeholder="Any"
            )


def corrections(editor: FileEditor, file: OpenFile, cohort: Cohort) -> None:
    """The rows that one check names, to be corrected or left out. The file itself never changes."""
    naming = [notice for notice in cohort.notices if notice.cells is not None]
    if not naming:
        return
    with st.expander("Correct or leave out the rows that a check names"):
        titles = {place: notice.message[:110] for place, notice in enumerate(naming)}
        notice = naming[st.selectbox("Check", **named(titles)) or 0]
        assert notice.cells is not None
        read = cohort.settings
        of_outcome = outcome_columns(read)
        wanted = [read.id, read.visit, notice.column, *(of_outcome if notice.column in (None, *of_outcome) else ())]
        frame = file.whole.frame.loc[notice.cells.index[:_MOST_EDITED]]
        frame = frame[[name for name in dict.fromkeys(wanted) if name in frame]].map(tidy)
        edits = {row: file.settings.rows[str(row)] for row in frame.index if str(row) in file.settings.rows}
        for row, edit in edits.items():
            for name in edit.values.keys() & set(frame):
                frame.loc[row, name] = edit.values[name]
        frame.insert(0, _LEAVE_OUT, [row in edits and edits[row].exclude for row in frame.index], allow_duplicates=True)
        key = f"corrections:{notice.message}:{hash(file.settings.model_dump_json())}"

        def apply() -> None:
            changes: dict[int, dict[str, Any]] = {}
            for place, cells in st.session_state[key]["edited_rows"].items():
                row = frame.index[int(place)]
                typed = {name: value or "" for name, value in cells.items() if name != _LEAVE_OUT}
                changes[row] = {"values": (edits[row].values if row in edits else {}) | typed}
                changes[row] |= {"exclude": cells[_LEAVE_OUT]} if _LEAVE_OUT in cells else {}
            editor.change(rows=changes)

        if read.visit:
            st.caption("Leaving out a patient's baseline row leaves out the patient; any other row, only that visit.")
        st.caption("Double-click a cell to correct it. Your file stays as it is; the changes are kept in the settings.")
        st.data_editor(
            frame.rename_axis("Row"),
            key=key,
            on_change=guarded(apply),
            disabled=["Row", read.id or ""],
            alt="Rows to correct",
        )
