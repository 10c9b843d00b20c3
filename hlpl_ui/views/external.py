"""Validating a model on a second file."""

from functools import partial

import streamlit as st

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.errors import InputError
from hlpl_core.model.file import model_bytes
from hlpl_core.model.model import Model
from hlpl_core.report.sections.validation import case_mix
from hlpl_core.study.external import Validation, validate
from hlpl_core.study.matching import propose_columns
from hlpl_ui import display
from hlpl_ui.controls import bound, named
from hlpl_ui.text import plain
from hlpl_ui.views import cohort_file, cohort_question, performance
from hlpl_ui.workspace import Workspace

_CONSTANT = "\0constant"


def current(workspace: Workspace, model: Model) -> Validation | None:
    """Raises `InputError` while a question about the second cohort is open."""
    if (cohort := workspace.second_desk.cohort) is None:
        return None
    names = {variable.name for variable in model.variables}
    matched = {name: own for name, own in workspace.matched_columns.items() if name in names}
    constants = {name: workspace.constants.get(name) for name, own in matched.items() if own == _CONSTANT}
    columns = {name: own if own in cohort.columns else "" for name, own in matched.items()}
    constants = {name: value for name, value in constants.items() if value is not None}
    key = (model, cohort, *columns.items(), *constants.items())
    return workspace.bulky.remember(key, lambda: validate(model, cohort, columns, constants))


def show(workspace: Workspace, model: Model) -> None:
    desk = workspace.second_desk
    if (file := desk.file) is None:
        display.finding("Upload a cohort that the model has never seen, from another hospital or a later period.")
        cohort_file.cohort_uploader(desk, workspace.applied.external)
        return
    result, problem = None, file.problem
    try:
        result = current(workspace, model)
    except InputError as error:
        problem = error
    with st.container():
        if problem:
            cohort_question.problem(desk, problem)
    with st.expander(
        plain(f"{file.upload.name}: {file.cohort.summary}" if file.cohort else file.upload.name),
        expanded=file.cohort is None,
    ):
        cohort_file.outcome_form(desk, file)
        cohort_file.file_form(desk, file)
        cohort_file.cohort_uploader(desk)
    if file.cohort:
        with st.expander("Columns, units and case mix", expanded=result is None):
            _matching(workspace, model, file.cohort)
            if result:
                display.blocks(case_mix(result), file.cohort.simulated)
    if result:
        performance.show(workspace, result, [])
        with st.container(border=True):
            st.write(
                "**Recalibrate.** A new model that ranks patients the same way, with risks at this population's "
                "level. It records its origin."
            )
            recalibrated = result.recalibrated()
            display.download(
                "Save the recalibrated model",
                lambda: model_bytes(recalibrated),
                "recalibrated_model.hlpl",
                "application/zip",
            )


def _matching(workspace: Workspace, model: Model, cohort: Cohort) -> None:
    proposed = propose_columns(model, cohort)
    chosen = proposed | workspace.matched_columns
    options = {_CONSTANT: "(The same for every patient)"} | {
        name: name for name, c in cohort.columns.items() if c.variable
    }
    with st.grid(3, min_column_width=220):
        for variable in sorted((model.variables[p] for p in model.used_variables), key=lambda v: v.name in proposed):
            name = variable.name
            with st.container():
                now = chosen.get(name) if chosen.get(name) in options else None
                save = partial(workspace.matched_columns.__setitem__, name)
                bound(
                    st.selectbox,
                    plain(variable.title),
                    now,
                    save,
                    f"match:{name}",
                    **named(options),
                    index=None,
                    placeholder="Not found",
                )
                if now == _CONSTANT:
                    value, save = workspace.constants.get(name), partial(workspace.constants.__setitem__, name)
                    if variable.levels:
                        bound(
                            st.selectbox,
                            "Its value",
                            value,
                            save,
                            f"constant:{name}",
                            options=variable.levels,
                            index=None,
                        )
                    else:
                        bound(st.number_input, "Its value", value, save, f"constant:{name}", format="%g")
