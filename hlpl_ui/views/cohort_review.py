"""Reviewing a cohort: its checks, its predictors, and what can be saved."""

from typing import Any, get_args

import numpy as np
import pandas as pd
import streamlit as st

from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.scores import SCORES
from hlpl_core.cohort.checks import DOUBTFUL
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.columns.column import Column
from hlpl_core.cohort.columns.score_inputs import derivable
from hlpl_core.cohort.notice import Notice, changed_cells
from hlpl_core.cohort.settings import NO_CONCEPT, KindChoice, Moment
from hlpl_core.wording import listing, number
from hlpl_ui import display
from hlpl_ui.controls import bound, guarded, named
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.text import plain
from hlpl_ui.views import cohort_rows, saving
from hlpl_ui.views.cohort_question import mend_buttons
from hlpl_ui.workspace import Workspace

_BADGES: dict[str, Any] = {
    "stop": ("red", "block"),
    "ask": ("orange", "help"),
    "changed": ("blue", "check"),
    "note": ("gray", "info"),
}
_KINDS: dict[KindChoice, str] = {
    "number": "Number",
    "ordered": "Ordered",
    "category": "Category",
    "optional": "Blank means none",
}
_MATCHES = {NO_CONCEPT: "–"} | {key: concept.label for key, concept in CONCEPTS.items()}
_MOST_NOTICES = 40
_FEW_DOUBTS = 4
_WIDTHS = (2.2, 6, 2.3)


def checks(editor: FileEditor, cohort: Cohort) -> None:
    """The moment of prediction is the model's, so it is not asked of an outside cohort."""
    if editor.place is None:
        _moment(editor, cohort)
    _findings(editor, cohort)


def _moment(editor: FileEditor, cohort: Cohort) -> None:
    settings = cohort.settings
    with st.container(border=True):
        left, right = st.columns(2)
        with left:
            bound(
                st.segmented_control,
                "When will the prediction be made?",
                settings.moment,
                lambda new: editor.change(moment=new),
                **named({moment: moment.capitalize() for moment in get_args(Moment)}),
            )
        with right:
            offered = [variable.name for variable in cohort.variables] + [
                n for n in settings.known_later if n in cohort.columns
            ]
            bound(
                st.multiselect,
                "Which columns are not yet known then?",
                [name for name in settings.known_later if name in offered],
                lambda new: editor.change(known_later=new),
                options=list(dict.fromkeys(offered)),
                placeholder="All are known",
            )
        st.caption(
            "Only you can tell: a value recorded later, such as the response to treatment, makes a model look "
            "better than it is."
        )


def _findings(editor: FileEditor, cohort: Cohort) -> None:
    notes = [notice for notice in cohort.notices if notice.severity == "note"]
    doubts = [notice for notice in cohort.notices if notice.topic == DOUBTFUL]
    rest = [notice for notice in cohort.notices if notice not in notes and notice not in doubts]
    _notices(editor, [notice for notice in rest if notice.severity != "changed"], "check")
    if len(doubts) > _FEW_DOUBTS:
        _doubts(editor, cohort, [notice.column or "" for notice in doubts])
    else:
        _notices(editor, doubts, "doubt")
    _notices(editor, [notice for notice in rest if notice.severity == "changed"], "change")
    cohort_rows.corrections(editor, editor.file, cohort)
    if notes:
        with st.expander(f"Worth knowing: {listing(dict.fromkeys(notice.topic.lower() for notice in notes))}"):
            _notices(editor, notes, "note")
    if any(notice.cells is not None for notice in cohort.notices):
        display.download_table(
            changed_cells(cohort.notices), "changed_cells", "List every changed cell and dropped row"
        )
    if not cohort.notices:
        st.success("The checks found nothing to mend.", icon=":material/check:")


def _doubts(editor: FileEditor, cohort: Cohort, names: list[str]) -> None:
    """Many columns' questions as one."""
    topic, finding, fixes = st.columns(_WIDTHS, vertical_alignment="center")
    topic.badge(DOUBTFUL, icon=":material/help:", color="orange")
    with finding:
        bound(
            st.multiselect,
            f"{len(names)} columns may be outcomes, later values or clerical. They stay out unless you pick them.",
            [],
            lambda new: editor.change(include=new),
            **named({name: f"{name}: {cohort.left_out[name]}" for name in names}),
            placeholder=listing(names, 2),
        )
    fixes.button("Use none of these", on_click=guarded(editor.change, exclude=names))


def _notices(editor: FileEditor, notices: list[Notice], key: str) -> None:
    for place, notice in enumerate(notices[:_MOST_NOTICES]):
        colour, icon = _BADGES[notice.severity]
        topic, finding, fixes = st.columns(_WIDTHS, vertical_alignment="center")
        topic.badge(notice.topic, icon=f":material/{icon}:", color=colour)
        finding.markdown(plain(notice.message))
        with fixes:
            mend_buttons(editor, notice.fixes, f"{key}{place}:{notice.message}")
    if rest := notices[_MOST_NOTICES:]:
        display.table(
            pd.DataFrame([(n.topic, n.message) for n in rest], columns=["Topic", "Finding"]), f"Further {key}s"
        )


def _row(cohort: Cohort, column: Column) -> dict[str, Any]:
    variable = column.variable
    reason = cohort.left_out.get(column.name)
    by_visit = cohort.visits.values.get(column.name) if cohort.visits else None
    values = column.values if by_visit is None else by_visit
    known = values[~np.isnan(values)]
    holds = ""
    if variable and len(known):
        holds = listing(variable.levels, 5) or f"{number(known.min())} to {number(known.max())}"
        holds = holds if by_visit is None else f"By visit: {holds}"
    return {
        "Use": reason is None,
        "Column": column.name,
        "Values, or why it is left out": f"Out: {reason}" if reason else holds,
        "Missing": 1 - len(known) / len(values),
        "Kind": _KINDS["optional" if variable.optional else variable.kind] if variable else None,
        "Label": variable.label if variable else "",
        "Matched to": _MATCHES[variable.concept or NO_CONCEPT] if variable else None,
        "Unit": variable.unit if variable else "",
    }


def predictors(editor: FileEditor, cohort: Cohort) -> None:
    rows = pd.DataFrame([_row(cohort, column) for column in cohort.columns.values()])
    # The editor remembers its edits, so each state of the settings gets an editor of its own.
    key = f"predictors:{editor.place}:{editor.workspace.revision}"

    def apply_edits() -> None:
        changes: dict[str, Any] = {"include": [], "exclude": [], "columns": {}}
        for place, edits in st.session_state[key]["edited_rows"].items():
            row = rows.iloc[int(place)]
            edits = {title: value for title, value in edits.items() if value != row[title]}
            if "Use" in edits:
                changes["include" if edits["Use"] else "exclude"].append(row["Column"])
            column = {
                name: edits[title] or None for title, name in (("Label", "label"), ("Unit", "unit")) if title in edits
            }
            for title, name, names in (("Kind", "kind", _KINDS), ("Matched to", "concept", _MATCHES)):
                if title in edits:
                    column[name] = next((value for value, shown in names.items() if shown == edits[title]), None)
            if column:
                changes["columns"][row["Column"]] = column
        editor.change(**changes)

    display.note(
        f"{len(cohort.variables)} of {len(rows)} columns are predictors. Tick, untick or double-click a cell "
        "to change it."
    )
    config = st.column_config
    st.data_editor(
        rows,
        key=key,
        on_change=guarded(apply_edits),
        hide_index=True,
        height=min(560, 38 + 35 * len(rows)),
        disabled=("Column", "Values, or why it is left out", "Missing"),
        placeholder="",
        alt="Columns of the file",
        column_config={
            "Use": config.CheckboxColumn(width=62, pinned=True),
            "Column": config.TextColumn(width=205),
            "Values, or why it is left out": config.TextColumn(width=215),
            "Missing": config.ProgressColumn(min_value=0, max_value=1, format="percent", step=0.01, width=92),
            "Kind": config.SelectboxColumn(options=list(_KINDS.values()), width=86),
            "Label": config.TextColumn(width=150),
            "Matched to": config.SelectboxColumn(options=list(_MATCHES.values()), width=130),
            "Unit": config.TextColumn(width=70),
        },
    )
    if offered := list(dict.fromkeys([*cohort.settings.derived, *derivable(cohort.score_inputs)])):
        bound(
            st.multiselect,
            "Add published scores as predictors",
            list(cohort.settings.derived),
            lambda new: editor.change(derived=new),
            **named({key: SCORES[key].name for key in offered}),
            placeholder="None",
            help="Offered where the columns that a score needs are present, with confirmed units.",
        )


def downloads(workspace: Workspace, cohort: Cohort) -> None:
    display.heading("The whole study")
    saving.save(workspace, "page")
    display.heading("Its parts")
    st.write(
        "The settings rerun this study to the same numbers, and apply to next year's export or another hospital's file."
    )
    files = " ".join(["FILE"] * max(len(cohort.members), 1))
    st.code(f"hlpl train {files} --settings hlpl_settings.toml --out model.hlpl", "bash")
    with st.container(horizontal=True):
        display.download("Settings", workspace.document.settings_text, "hlpl_settings.toml", "text/plain")
        display.download_table(cohort.to_frame(), "cleaned_cohort", "Cleaned cohort", "secondary")
