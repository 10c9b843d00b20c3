"""Putting the reader's open question to the user, with the cells concerned and what each answer would give."""

from functools import partial

import streamlit as st

from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.patients.inclusion import consequence
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question
from hlpl_ui.controls import guarded
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.text import plain

_SHOWN_ROWS = 5
_SHOWN_COLUMNS = 8
_MOST_PREVIEWED_CELLS = 2_000_000  # beyond this, trying every answer would hold up the question


def mend_buttons(editor: FileEditor, fixes: tuple[Fix, ...], key: str) -> None:
    with st.container(horizontal=True, width="content"):
        for place, fix in enumerate(fixes):
            st.button(plain(fix.label), key=f"mend:{key}:{place}", on_click=guarded(editor.change, **fix.change))


def problem(editor: FileEditor, error: InputError) -> None:
    if not isinstance(error, Question):
        st.error(plain(error.message), icon=":material/error:")
        return
    file = editor.file
    with st.container(border=True):
        st.warning(plain(error.message), icon=":material/help:")
        if columns := [name for name in error.columns if name in file.whole.frame][:_SHOWN_COLUMNS]:
            cells(file.whole, columns, list(error.rows[:_SHOWN_ROWS]))
        for place, answer in enumerate(error.answers):
            with st.container(horizontal=True, vertical_alignment="center"):
                # The key holds the question, so that a second click cannot answer the next one.
                key = f"answer:{error.message}:{place}"
                st.button(plain(answer.label), key=key, on_click=guarded(editor.change, **answer.change))
                if file.whole.frame.size <= _MOST_PREVIEWED_CELLS:
                    would_be = file.whole, file.settings.changed(**{"id": file.id} | answer.change)
                    st.caption(editor.memory.remember((error, place), partial(consequence, *would_be)))


def cells(table: Table, columns: list[str], rows: list[int]) -> None:
    """A few rows as the file has them, the first ones if none is named."""
    frame = table.frame[columns]
    frame = frame[frame.index.isin(rows)] if rows else frame.head(_SHOWN_ROWS)
    shown = frame.map(tidy).replace(" 00:00:00", "", regex=True).rename_axis("Row")
    st.dataframe(shown, alt="Rows of the file", width="content")
