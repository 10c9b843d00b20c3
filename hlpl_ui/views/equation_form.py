"""Entering a published equation, and saving it as a model."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
import tomli_w

from hlpl_core.errors import InputError
from hlpl_core.model.file import model_bytes
from hlpl_core.model.model import Model
from hlpl_core.report.sections.model_card import card_blocks
from hlpl_core.study.equations.building import equation_model
from hlpl_core.study.equations.schema import WrittenEquation, parse_equation, read_equation
from hlpl_core.study.equations.table import KEYS, LEVEL, TRANSFORMS, empty_table, numbers_in, terms_of
from hlpl_core.wording import file_stem, unused_name
from hlpl_ui import display
from hlpl_ui.controls import bound, uploader
from hlpl_ui.text import plain
from hlpl_ui.views import calculator
from hlpl_ui.workspace import Workspace

_FILE = "equation file"
_EDITOR = "equation editor"
_START = "equation terms at first"
_TYPED = "equation terms"


def show(workspace: Workspace) -> None:
    display.finding("Enter a paper's Cox equation, and use it as any other model.")
    try:
        written = _from_file(workspace.equation_draft) if _FILE in workspace.equation_draft else _from_form(workspace)
        if written is None:
            return
        cohort = None if written.baseline.survival else workspace.cohort
        key = ("equation", written.model_dump_json(), cohort)
        model = workspace.memory.remember(key, lambda: equation_model(written, cohort))
    except InputError as error:
        st.warning(plain(error.message), icon=":material/help:")
        return
    _result(workspace, written, model)


def _from_file(draft: dict[str, Any]) -> WrittenEquation:
    upload = draft[_FILE]
    with st.container(horizontal=True, vertical_alignment="center"):
        display.sentence(f"From {upload.name}.")
        st.button("Close this file", on_click=draft.pop, args=(_FILE, None), icon=":material/close:")
    return parse_equation(upload.content)


def _text(draft: dict[str, Any], label: str, example: str, **options: Any) -> str:
    typed: str = draft.get(label, "")
    save = partial(draft.__setitem__, label)
    bound(st.text_input, label, typed, save, f"equation {label}", placeholder=example, **options)
    return typed


def _from_form(workspace: Workspace) -> WrittenEquation | None:
    draft = workspace.equation_draft
    text = partial(_text, draft)
    with st.container(border=True):
        with st.grid(3, min_column_width=220):
            source = text("Source", "Author, journal and year")
            event = text("The event", "Such as death")
            time_zero = text("Time counts from", "Such as resection")
        table = _terms(draft)
        with st.grid(3, min_column_width=220):
            months = text("Baseline times, in months", "Such as 12, 24, 36")
            survival = text("Baseline survival at those times", "Such as 0.93, 0.86, 0.80")
            centre = text("Linear predictor of that baseline", "0", help="Often 0, or the mean in the paper's cohort.")
            constant = text("Constant", "0")
            cuts = text("Cut-offs of the risk groups, if any", "Such as 0.94, 1.47")
        where = f"on {workspace.cohort.name}" if workspace.cohort else "on a cohort that you open on the Cohort screen"
        display.note(f"If the paper gives no baseline survival, leave it blank, and it is estimated {where}.")
        with st.popover("Open an equation file", icon=":material/folder_open:"):
            uploader("A .toml file", lambda upload: draft.update({_FILE: upload}), type="toml")
    if not (terms := terms_of(table)):
        return None
    if not source.strip():
        raise InputError("Name the source, which goes on the model's card.")
    baseline = {
        "months": numbers_in(months, "The baseline's times"),
        "survival": numbers_in(survival, "The baseline's survival"),
        "centre": numbers_in(centre or "0", "The baseline's linear predictor", exactly=1)[0],
    }
    return read_equation(
        {
            "source": source,
            "term": terms,
            "constant": numbers_in(constant or "0", "The constant", exactly=1)[0],
            "cuts": numbers_in(cuts, "The list of cut-offs"),
            "baseline": baseline,
            "card": {"event": event, "time_zero": time_zero},
        }
    )


def _terms(draft: dict[str, Any]) -> pd.DataFrame:
    # The editor forgets its edits on another screen or a reload, and then starts again from what was typed.
    if _EDITOR not in st.session_state:
        st.session_state[_START] = draft.get(_TYPED, empty_table()).reset_index(drop=True)
    columns = {
        "variable": st.column_config.SelectboxColumn("Variable", options=sorted(KEYS), width="medium"),
        "own": st.column_config.TextColumn("Or your own"),
        "unit": st.column_config.TextColumn("Unit"),
        "transform": st.column_config.SelectboxColumn("Transform", options=[*TRANSFORMS, LEVEL]),
        "at": st.column_config.TextColumn("Threshold or level"),
        "coefficient": st.column_config.NumberColumn("Coefficient", format="plain"),
    }
    table: pd.DataFrame = st.data_editor(
        st.session_state[_START],
        column_config=columns,
        num_rows="dynamic",
        hide_index=True,
        key=_EDITOR,
        placeholder="",
    )
    draft[_TYPED] = table
    display.note("A row for each term, with its log hazard ratio. Give each level a row, and the reference level a 0.")
    return table


def _result(workspace: Workspace, written: WrittenEquation, model: Model) -> None:
    stem = file_stem(written.source)

    def keep() -> None:
        workspace.opened_models[unused_name("equation", workspace.opened_models)] = model

    kept = model in workspace.opened_models.values()
    with st.container(horizontal=True):
        st.button("Use this model", type="primary", on_click=keep, disabled=kept, icon=":material/check:")
        name = f"{'simulated_' if model.card.simulated else ''}{stem}.hlpl"
        display.download("Save the model", lambda: model_bytes(model), name, "application/zip")
        calculator.offer(model)
        text = tomli_w.dumps(written.model_dump(mode="json", exclude_defaults=True))
        display.download("Save the equation", lambda: text, f"{stem}.toml", "application/toml")
    if kept:
        st.success("You can now choose it on the Patient screen, and under Comparison on the Validate screen.")
    display.blocks(card_blocks(model), model.card.simulated)
